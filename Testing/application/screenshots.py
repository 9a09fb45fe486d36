"""Takes the pictures in Resources/Screenshots, in the Slicer application. It needs a screen of 1920 x 1080.

Slicer --no-splash --testing --additional-module-path "$PWD/MRtoCTSynthesis" \
    --python-script Testing/application/screenshots.py
"""

import os
import sys
from pathlib import Path

import ctk
import numpy as np
import qt
import slicer

HERE = Path(sys.argv[0]).resolve().parent
sys.path.append(str(HERE))
from clicking import click_and_wait, open_panel, pause  # noqa: E402

FOLDER = HERE.parents[1] / "Resources" / "Screenshots"
WIDTH = 1440  # Of the pictures of the whole window.

window = slicer.util.mainWindow()
window.showFullScreen()
panel = open_panel()


def save(widget, name):
    pause(1)
    picture = ctk.ctkWidgetsUtils.grabWidget(widget)
    if picture.width() > WIDTH:
        picture = picture.scaledToWidth(WIDTH, qt.Qt.SmoothTransformation)
    assert picture.save(str(FOLDER / f"{name}.png"))


panel.open(panel.train)
save(slicer.util.findChild(window, "ModulePanel"), "train")

panel.samples.ui.site.currentIndex = 1
click_and_wait(panel, panel.samples.ui.loadButton)
click_and_wait(panel, panel.samples.ui.modelButton)
model = Path(panel.synthesize.ui.model.currentPath)
os.chdir(model.parent)  # So that the picture shows no path of this computer.
panel.synthesize.ui.model.currentPath = model.name
click_and_wait(panel, panel.synthesize.ui.applyButton)
save(window, "synthesize")

panel.open(panel.review)
click_and_wait(panel, panel.review.ui.reviewButton)
panel.review.ui.lineButton.click()
height = slicer.app.layoutManager().sliceWidget("MRtoCT1").sliceLogic().GetSliceOffset()
ends = np.array([[150, 0, height], [-150, 0, height]])
slicer.util.updateMarkupsControlPointsFromArray(panel.review.ui.line.currentNode(), ends)
slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
save(window, "review")

panel.open(panel.dose)
panel.dose.ui.target.currentText = "Prostate"
panel.dose.ui.prescription.value = 60
click_and_wait(panel, panel.dose.ui.compareButton)
save(window, "dose")
