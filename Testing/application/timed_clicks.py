"""Runs inside Slicer, for benchmarks/clicks.py: the seconds from a click until its result is drawn."""

import json
import sys
import time
from pathlib import Path

import qt
import slicer

model, repeats, output, *cases = sys.argv[1:]
slicer.util.selectModule("MRtoCTSynthesis")
widget = slicer.util.getModuleWidget("MRtoCTSynthesis")
widget.logic.installPackages()
panel = widget.panel


def timed_click(button):
    start = time.perf_counter()
    button.click()
    while panel.activity.busy:
        slicer.app.processEvents(qt.QEventLoop.WaitForMoreEvents)
    assert not panel.activity.failed, panel.activity.ui.statusLabel.text
    slicer.app.processEvents()
    seconds = time.perf_counter() - start
    slicer.util.forceRenderAllViews()
    time.sleep(0.5)  # Nobody clicks sooner.
    return seconds


panel.synthesize.ui.model.currentPath = model
times = {}
for case in cases:
    slicer.mrmlScene.Clear()
    ct, mr = (slicer.util.loadVolume(f"{case}/{name}.nii.gz") for name in ("ct", "mr"))
    panel.synthesize.selector(0).setCurrentNode(mr)
    panel.review.ui.ct.setCurrentNode(ct)
    times[case] = [
        [timed_click(panel.synthesize.ui.applyButton), timed_click(panel.review.ui.reviewButton)]
        for _ in range(int(repeats))
    ]
Path(output).write_text(json.dumps(times))
