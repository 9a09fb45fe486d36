"""The predictor against a version that builds every feature vector and walks each tree in NumPy."""

import numpy as np
import pytest

from MRtoCTSynthesisLib import Progress
from MRtoCTSynthesisLib.engines.forest.binning import bin_edges, to_bins
from MRtoCTSynthesisLib.engines.forest.features import View
from MRtoCTSynthesisLib.engines.forest.grower import Limits
from MRtoCTSynthesisLib.engines.forest.predictor import Merging, predict_volume
from MRtoCTSynthesisLib.engines.forest.sampling import draw_samples
from MRtoCTSynthesisLib.engines.forest.stack import Stack
from MRtoCTSynthesisLib.engines.forest.targets import split_targets
from MRtoCTSynthesisLib.engines.forest.trees import Forest, TrainingSet, train_forest
from MRtoCTSynthesisLib.methods.forest.banks import Sources, make_banks

SHAPE = (6, 36, 35)


def trained(kind, patch_size, trees):
    rng = np.random.default_rng(1)
    (bank,) = make_banks(kind, 1, (1, 1, 3), Sources(1, False), rng)
    stack, image = Stack([bank], SHAPE), rng.integers(0, 1000, SHAPE, np.int16)
    stack.set_source(0, image)
    voxels = tuple(np.indices(SHAPE).reshape(3, -1))
    features, patches = draw_samples(bank, stack, 3 * image - 1000, voxels, patch_size, View())
    edges = bin_edges([features])
    data = TrainingSet(to_bins([features], edges), edges, split_targets(patches, patch_size**3, 10), patches)
    forest = train_forest(data, [np.arange(len(patches))] * trees, Limits(9, 5, 20, 0), False, rng, Progress())
    return bank, stack, forest


def obvious(bank, stack, forest, patch_size, stride, median, agreement):
    centres = np.indices(np.add(SHAPE, stride) - 1)[:, :: stride[0], :: stride[1], :: stride[2]].reshape(3, -1)
    features, _ = draw_samples(bank, stack, np.zeros(SHAPE, np.int16), tuple(centres), patch_size, View())
    at = np.repeat(forest.roots[:, None], len(features), axis=1).astype(int)
    while (inner := (nodes := forest.nodes[at])["child"] >= 0).any():
        above = features[np.arange(len(features)), nodes["feature"]] > nodes["threshold"]
        at = np.where(inner, nodes["child"] + above, at)
    leaves = ~forest.nodes["child"][at]
    votes, weights = forest.leaves[leaves].astype(float), forest.leaf_sizes[leaves][..., None]
    settled = np.abs(votes[:4] - votes[0]).max(axis=(0, 2)) < agreement
    assert 0.1 < settled.mean() < 0.9 or not agreement
    votes[4:, settled] = np.nan
    merged = np.floor(np.nanmedian(votes, axis=0)) if median else np.rint((votes * weights).sum(0) / weights.sum(0))
    offsets = bank.patch_offsets(patch_size, View())[stack.directions(bank, stack.positions(tuple(centres)))]
    places = tuple(np.moveaxis(centres.T[:, None] + offsets + 1, -1, 0))
    averages = []
    for patches in (merged, np.rint(np.nanmean(np.abs(votes - merged), axis=0))):
        total, count = np.zeros((2, *np.add(SHAPE, 3)))
        np.add.at(total, places, patches[:, : patch_size**3])
        np.add.at(count, places, 1)
        averages.append(total[1:-2, 1:-2, 1:-2] / count[1:-2, 1:-2, 1:-2])
    return averages


@pytest.mark.parametrize(
    ("kind", "patch_size", "stride", "median", "trees", "agreement"),
    [
        ("steered", 3, (2, 2, 2), True, 7, 0),
        ("steered", 1, (1, 1, 1), True, 7, 25),
        ("steered", 3, (1, 2, 2), True, 12, 0),
        ("steered", 3, (1, 1, 1), False, 3, 0),
        ("steered", 1, (1, 1, 1), True, 1, 0),
        ("paper", 3, (1, 1, 1), True, 4, 0),
        ("paper", 3, (2, 2, 2), False, 2, 0),
    ],
)
def test_prediction_and_spread_match_the_obvious_version(kind, patch_size, stride, median, trees, agreement):
    bank, stack, forest = trained(kind, patch_size, trees)
    merging = Merging(patch_size, stride, median, agreement, with_spread=True)
    got = predict_volume(forest, bank, stack, np.ones(SHAPE, np.uint8), 0, merging, Progress())
    for volume, expected in zip(got, obvious(bank, stack, forest, patch_size, stride, median, agreement), strict=True):
        assert np.abs(volume - expected).max() <= 0.501


def test_every_voxel_of_a_ragged_region_is_predicted_and_no_other():
    bank, stack, forest = trained("steered", 3, 2)
    constant = Forest(forest.nodes, forest.roots, np.full_like(forest.leaves, 77), forest.leaf_sizes)
    region = (np.random.default_rng(0).random(SHAPE) < 0.03).astype(np.uint8)
    (got,) = predict_volume(constant, bank, stack, region, -1000, Merging(3, (2, 2, 2), True), Progress())
    assert np.array_equal(got, np.where(region, 77, -1000))
