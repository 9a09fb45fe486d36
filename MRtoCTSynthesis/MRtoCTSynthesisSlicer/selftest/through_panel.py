"""The workflow by clicks in the real widget, with checks of what the user then sees."""

import time
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import qt
import slicer

from ..panel.panel import Panel
from ..panel.synthesize import LAST_MODEL_SETTING
from ..task import POLL_SECONDS
from ..views.layouts import VIEWS
from .looking import centre_of, height_in_sight, legends_in, shows_whole_slice_of
from .through_logic import QUICK_TRAINING, TRAINING_SEEDS

# Real scans lie far from the origin, where a view that has jumped to zero shows nothing.
_FAR_AWAY_MM = (140.0, -260.0, 520.0)


def run_through_panel(check: unittest.TestCase, model: Path, say: Callable[[str], None]) -> None:
    """Train a model, save it as `model`, and take a phantom through the sections. The scene is left empty."""
    slicer.util.selectModule("MRtoCTSynthesis")
    widget = slicer.util.getModuleWidget("MRtoCTSynthesis")
    users_model = qt.QSettings().value(LAST_MODEL_SETTING, "")
    clicks = _Clicks(check, widget.panel, widget.logic)
    try:
        say("Training in the panel")
        clicks.train(model)
        say("Synthesizing in the panel")
        clicks.synthesize()
        say("Reviewing in the panel")
        clicks.review()
        say("Comparing doses in the panel")
        clicks.compare_doses()
        clicks.delete_the_ct()
    finally:
        widget.panel.activity.cancel()
        widget.panel.synthesize.remember_model(users_model)
    slicer.mrmlScene.Clear()


class _Clicks:
    def __init__(self, check: unittest.TestCase, panel: Panel, logic: Any) -> None:
        self._check = check
        self._panel = panel
        self._logic = logic
        self._phantom = logic.loadSampleData("head", 0)
        shift = np.eye(4)
        shift[:3, 3] = _FAR_AWAY_MM
        for node in (self._phantom.mr, self._phantom.ct, self._phantom.segmentation):
            node.ApplyTransformMatrix(slicer.util.vtkMatrixFromArray(shift))

    def train(self, model: Path) -> None:
        section = self._panel.train
        self._panel.open(section)
        section.ui.source.currentIndex = 1  # Volumes in the scene.
        section.ui.caseCount.value = len(TRAINING_SEEDS)
        for row, seed in enumerate(TRAINING_SEEDS):
            phantom = self._logic.loadSampleData("head", seed)
            section.cells[row, 0].setCurrentNode(phantom.mr)
            section.cells[row, 1].setCurrentNode(phantom.ct)
        section.ui.aligned.checked = True
        section.ui.advanced.collapsed = False  # The panel at its longest.
        for name, value in QUICK_TRAINING.items():
            section.settings.fields[name][0].value = value
        section.ui.model.currentPath = str(model.with_suffix(""))
        self._click(section.ui.trainButton)
        self._check.assertTrue(model.is_file())
        section.ui.advanced.collapsed = True

    def synthesize(self) -> None:
        section = self._panel.synthesize
        self._panel.open(section)
        section.selector(0).setCurrentNode(self._phantom.mr)
        self._click(section.ui.applyButton)
        section.ui.model.currentPath = ""
        self._check.assertFalse(section.ui.applyButton.enabled)

    def review(self) -> None:
        ui = self._panel.review.ui
        self._panel.open(self._panel.review)
        self._click(ui.reviewButton)
        self._check_views(VIEWS[:3], [[], [], ["Uncertainty (HU)"]])

        ui.ct.setCurrentNode(self._phantom.ct)
        ui.segmentation.setCurrentNode(self._phantom.segmentation)
        self._click(ui.reviewButton)
        self._check_in_sight(ui.summary)
        for index, title in enumerate(("sCT - CT (HU)", "Missed tissue", "Uncertainty (HU)")):
            ui.shownMap.currentIndex = index
            self._check_views(VIEWS, [[], [], [], [title]])

    def compare_doses(self) -> None:
        ui = self._panel.dose.ui
        self._panel.open(self._panel.dose)
        ui.target.currentText = "Lesion"
        ui.prescription.value = 60
        self._click(ui.compareButton)
        self._click(ui.compareButton)  # This time the plot on show is replaced.
        self._check_in_sight(ui.summary)
        titles = ("Dose (Gy)", "Dose (Gy)", "sCT - CT (Gy)", "Gamma")
        lesion = self._phantom.segmentation.GetSegmentCenterRAS("Lesion")
        for view, title in zip(VIEWS, titles, strict=True):
            self._check.assertEqual(legends_in(view), [title])
            self._check.assertLess(np.linalg.norm(centre_of(view) - lesion), 4)

    def delete_the_ct(self) -> None:
        slicer.mrmlScene.RemoveNode(self._phantom.ct)
        self._check.assertIsNone(self._panel.review.ui.ct.currentNode())
        self._check.assertIsNone(self._panel.dose.ui.ct.currentNode())

    def _click(self, button: Any) -> None:
        activity = self._panel.activity
        self._check.assertTrue(button.enabled, button.toolTip)
        button.click()
        while activity.busy:
            slicer.app.processEvents()
            time.sleep(POLL_SECONDS)
        slicer.app.processEvents()
        self._check.assertFalse(activity.failed, activity.ui.statusLabel.text)
        self._check_in_sight(activity.ui.statusLabel)

    def _check_in_sight(self, label: Any) -> None:
        room = self._panel.scroll_area.height  # In a very small window, a long summary can only fill it.
        self._check.assertGreaterEqual(height_in_sight(label), min(label.height, room), label.objectName)
        self._check.assertGreaterEqual(label.height, label.heightForWidth(label.width), label.objectName)

    def _check_views(self, views: tuple[str, ...], legends: list[list[str]]) -> None:
        slicer.app.processEvents()
        self._check.assertEqual([legends_in(view) for view in views], legends)
        for view in views:
            self._check.assertTrue(shows_whole_slice_of(view, self._phantom.mr), view)
