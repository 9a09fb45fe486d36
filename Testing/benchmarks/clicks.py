"""Synthesize and Review of each test limb: a click in the Slicer application against the same calls in Python.

SLICER=/path/to/Slicer python Testing/benchmarks/clicks.py MODEL
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from measure import DATA, HERE, report, run, timed

import MRtoCTSynthesisLib as api
from MRtoCTSynthesisLib.evaluation.tissues import tissue_masks

REPEATS = 5
model, cases = Path(sys.argv[1]).absolute(), sorted((DATA / "limbs" / "test").resolve().iterdir())


def review(sct, ct):
    comparison = api.compare(sct, ct)
    return comparison.scores(), comparison.residual(), comparison.misclassification(), tissue_masks(sct)


def in_python(case):
    """From images in memory, as in Slicer."""
    mr, ct = (sitk.ReadImage(case / f"{name}.nii.gz") for name in ("mr", "ct"))
    prediction, _, synthesizing = timed(lambda: api.load_model(model).synthesize(mr, uncertainty=True))
    return synthesizing, timed(lambda: review(prediction.image, ct))[2]


def in_slicer():
    module, script = HERE.parents[1] / "MRtoCTSynthesis", HERE.parent / "application" / "timed_clicks.py"
    with tempfile.TemporaryDirectory() as folder:
        times = Path(folder) / "times.json"
        options = "--no-splash", "--testing", "--additional-module-path", module, "--python-script", script
        run(os.environ["SLICER"], *options, model, REPEATS, times, *cases)
        return np.array(list(json.loads(times.read_text()).values()))


clicks = in_slicer()  # (cases, repeats, buttons, stages)
calls = np.median([[in_python(case) for _ in range(REPEATS)] for case in cases], axis=1)
for button, name in enumerate(("Synthesize", "Review")):
    report(f"{name}: median seconds in Python", f"{np.median(calls[:, button]):.2f}")
    for stage, until in enumerate(("finished", "drawn")):
        first, *later = (clicks[..., button, stage] - calls[:, None, button]).ravel()
        longer = f"{first:.2f}; {np.median(later):.2f}, {max(later):.2f}"
        report(f"  longer until {until}: first click; median, worst later", longer)
