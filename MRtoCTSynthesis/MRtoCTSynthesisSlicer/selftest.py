"""The whole workflow on phantoms, with checks. It runs inside Slicer, with or without a main window."""

import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import slicer


def run_workflow(check: unittest.TestCase, logic: Any, say: Callable[[str], None]) -> None:
    say("Making phantoms")
    unseen, *others = (logic.loadSampleData("head", seed) for seed in range(4))
    with tempfile.TemporaryDirectory(dir=slicer.app.temporaryPath) as folder:
        model = Path(folder) / "selftest.mr2ct"
        say("Training")
        card = logic.train([(one.mr, one.ct) for one in others], model, aligned=True, samples=40_000, filter_steps=500)
        check.assertEqual(card.cases, 3)
        say("Synthesizing")
        sct = logic.synthesize(model, unseen.mr)

    say("Reviewing")
    line = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsLineNode")
    slicer.util.updateMarkupsControlPointsFromArray(line, np.array([[-85.0, 0, 10], [85, 0, 10]]))
    review = logic.review(sct, unseen.ct, segmentation=unseen.segmentation, line=line)
    check.assertFalse(review.trainingPatient)
    check.assertLess(review.scores["mae"], 80)
    check.assertGreater(review.scores["bone_dice"], 0.85)
    difference = slicer.util.arrayFromVolume(sct) - slicer.util.arrayFromVolume(unseen.ct)
    residual = slicer.util.arrayFromVolume(review.residual)
    check.assertGreater(np.count_nonzero(residual), 100_000)
    check.assertTrue(np.array_equal(residual[residual != 0], difference[residual != 0]))
    check.assertEqual(review.profile.GetNumberOfPlotSeriesNodes(), 2)
    check.assertEqual(review.tissues.GetSegmentation().GetNumberOfSegments(), 3)

    say("Comparing doses")
    dose = logic.recalculateDose(sct, unseen.ct, unseen.segmentation, target="Lesion", prescription=60)
    lesion = dose.values["structures"][0]
    check.assertAlmostEqual(lesion["Dmean"], 60, places=2)
    check.assertLess(abs(lesion["difference_percent"]["Dmean"]), 2)
    check.assertEqual(dose.chart.GetNumberOfPlotSeriesNodes(), 4)
    say("Test passed")
