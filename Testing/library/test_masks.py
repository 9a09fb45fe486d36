"""A mask drawn on the target moves with it, however its axes are stored. A mask drawn on the MR stays.

Each target is a phantom's own, with a header that puts it far from the MR. Each mask is the phantom's brain. So
wherever a mask was drawn, the known answer is the brain as it lies on the MR.
"""

import numpy as np
import pytest
import SimpleITK as sitk
from support import changed, moved, rigid, small_head

from MRtoCTSynthesisLib import Case, compare, crossval, evaluate, train
from MRtoCTSynthesisLib.core.geometry import Grid, linear_transform, voxels_of
from MRtoCTSynthesisLib.preprocessing.prepare import add_target, prepare_scan
from MRtoCTSynthesisLib.preprocessing.recipe import Recipe

MR_TO_TARGET = rigid(degrees=(0, 0, 6), shift=(36, -24, 15))
AXIS_ORDERS = {"as the image": "LPS", "one flipped": "RPS", "two swapped": "PLS", "swapped and flipped": "IRA"}
TINY_FOREST = {"trees": 2, "samples": 3000, "stages": 1}

every_way_to_store_a_mask = pytest.mark.parametrize("axes", AXIS_ORDERS)
drawn_on_either_image = pytest.mark.parametrize("drawn_on", ["target", "mr"])


def brain_mask(head, drawn_on, axes):
    """The brain on the grid of the MR or of the displaced target, with its axes stored in the given way."""
    brain = head.structures["Brain"]
    if drawn_on == "target":
        brain = moved(brain, MR_TO_TARGET)
    return sitk.DICOMOrient(brain, AXIS_ORDERS[axes])


def assert_is_the_brain(mask, head):
    brain = head.structures["Brain"]
    assert Grid.of(mask).matches(Grid.of(brain))
    assert np.array_equal(voxels_of(mask), voxels_of(brain))


@drawn_on_either_image
@every_way_to_store_a_mask
def test_training_trusts_the_brain_of_the_aligned_ct(unseen, drawn_on, axes):
    recipe = Recipe(inputs=("mr",), target="ct", spacing=unseen.mr.GetSpacing())
    scan = prepare_scan([unseen.mr], recipe)
    ct = moved(unseen.ct, MR_TO_TARGET)
    mask = brain_mask(unseen, drawn_on, axes)

    case = add_target(scan, unseen.mr, ct, mask, recipe, linear_transform(MR_TO_TARGET))

    assert_is_the_brain(case.mask, unseen)
    trusted = voxels_of(case.mask) > 0
    assert np.array_equal(voxels_of(case.target)[trusted], voxels_of(unseen.ct)[trusted])


@drawn_on_either_image
@every_way_to_store_a_mask
def test_compare_uses_the_brain_of_the_aligned_ct_and_says_whether_the_mask_moved(unseen, drawn_on, axes):
    comparison = compare(unseen.ct, moved(unseen.ct, MR_TO_TARGET), brain_mask(unseen, drawn_on, axes))

    assert_is_the_brain(comparison.mask, unseen)
    said = {"target": "the given mask, moved with the CT", "mr": "the given mask, as it lies on the sCT"}
    assert comparison.mask_used == said[drawn_on]


@drawn_on_either_image
def test_evaluate_finds_the_error_that_was_put_into_the_brain(unseen, drawn_on, tmp_path):
    brain = voxels_of(unseen.structures["Brain"]) > 0
    sct = changed(unseen.ct, lambda hu: np.where(brain, hu + 40, hu))
    sitk.WriteImage(brain_mask(unseen, drawn_on, "swapped and flipped"), tmp_path / "mask.nii.gz")

    scores = evaluate(sct, moved(unseen.ct, MR_TO_TARGET), tmp_path / "mask.nii.gz")

    assert scores.voxels == brain.sum()
    assert scores.mae == pytest.approx(40, abs=1)


def second_contrast(head):
    """An MR that differs from the phantom's own, and that the forest cannot predict exactly."""
    rng = np.random.default_rng(0)
    return changed(head.mr, lambda signal: np.abs(30 * np.sqrt(signal) + rng.normal(0, 40, signal.shape)))


def contrast_case(seed, drawn_on, axes):
    head = small_head(seed)
    target = moved(second_contrast(head), MR_TO_TARGET)
    return Case(f"head{seed}", [head.mr], target, brain_mask(head, drawn_on, axes))


@pytest.fixture(scope="module")
def correlation_in_the_brain():
    """Of the first head's second contrast with what a model of the other head predicts, worked out directly."""
    training = [contrast_case(2, "mr", "as the image")]
    model = train(training, target="t2", alignment="rigid", method="forest", preset="trees", **TINY_FOREST)
    head = small_head(1)
    brain = voxels_of(head.structures["Brain"]) > 0
    predicted = voxels_of(model.predict(head.mr, override=True))
    return np.corrcoef(predicted[brain], voxels_of(second_contrast(head))[brain])[0, 1]


@pytest.mark.parametrize(
    ("drawn_on", "axes"),
    [("target", "as the image"), ("target", "swapped and flipped"), ("mr", "swapped and flipped")],
)
def test_crossval_scores_another_contrast_in_the_brain(correlation_in_the_brain, drawn_on, axes, tmp_path):
    cases = [contrast_case(seed, drawn_on, axes) for seed in (1, 2)]
    settings = ",".join(f"{name}={value}" for name, value in TINY_FOREST.items())

    outcome = crossval(cases, tmp_path, [f"tiny=forest:trees,{settings}"], target="t2", alignment="rigid")

    first_head, _ = outcome.results["tiny"]
    assert first_head.scores["Correlation"] == pytest.approx(correlation_in_the_brain, abs=0.01)
