"""The workflow through the Logic, with checks of its numbers."""

import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import slicer

TRAINING_SEEDS = (1, 2, 3)  # Of the phantoms. The one that is synthesized has seed 0.
QUICK_TRAINING = {"samples": 40_000, "filter_steps": 500}


def run_through_logic(check: unittest.TestCase, logic: Any, model: Path, say: Callable[[str], None]) -> None:
    """Take a phantom through the Logic's calls. The file `model` is trained first, unless it is there."""
    if not model.is_file():
        say("Training")
        phantoms = [logic.loadSampleData("head", seed) for seed in TRAINING_SEEDS]
        card = logic.train([(one.mr, one.ct) for one in phantoms], model, aligned=True, **QUICK_TRAINING)
        check.assertEqual(card.cases, len(TRAINING_SEEDS))

    say("Synthesizing")
    unseen = logic.loadSampleData("head", 0)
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
