"""Runs inside Slicer, for benchmarks/clicks.py: the seconds from a click until its result is there, and is drawn."""

import json
import sys
from pathlib import Path

import slicer

sys.path.append(str(Path(sys.argv[0]).parent))
from clicking import click_and_wait, open_panel, pause

model, repeats, output, *cases = sys.argv[1:]
slicer.util.mainWindow().resize(1920, 1080)
panel = open_panel()


def timed_click(button):
    pause(1)  # Nobody clicks sooner.
    return click_and_wait(panel, button)


panel.synthesize.ui.model.currentPath = model
buttons = panel.synthesize.ui.applyButton, panel.review.ui.reviewButton
times = {}
for case in cases:
    slicer.mrmlScene.Clear()
    ct, mr = (slicer.util.loadVolume(f"{case}/{name}.nii.gz") for name in ("ct", "mr"))
    panel.synthesize.selector(0).setCurrentNode(mr)
    panel.review.ui.ct.setCurrentNode(ct)
    times[case] = [[timed_click(button) for button in buttons] for _ in range(int(repeats))]
Path(output).write_text(json.dumps(times))
