"""The predictor against a version that builds every feature vector and walks each tree in NumPy."""

from dataclasses import replace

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
from MRtoCTSynthesisLib.engines.forest.trees import TrainingSet, train_forest
from MRtoCTSynthesisLib.methods.forest.banks import Sources, make_banks

SHAPE = (6, 36, 35)


def trained(kind, patch_size, trees):
    """A bank, a stack of noise, and a forest that has learned a linear function of that noise."""
    rng = np.random.default_rng(1)
    (bank,) = make_banks(kind, 1, (1, 1, 3), Sources(1, False), rng)
    image = rng.integers(0, 1000, SHAPE, np.int16)
    stack = Stack([bank], SHAPE)
    stack.set_source(0, image)
    all_voxels = tuple(np.indices(SHAPE).reshape(3, -1))
    features, patches = draw_samples(bank, stack, 3 * image - 1000, all_voxels, patch_size, View())
    edges = bin_edges([features])
    targets = split_targets(patches, patch_size**3, components=10)
    data = TrainingSet(to_bins([features], edges), edges, targets, patches)
    samples_of_trees = [np.arange(len(patches))] * trees
    limits = Limits(max_depth=9, min_leaf=5, features_tried=20, min_gain=0)
    forest = train_forest(data, samples_of_trees, limits, leaf_medians=False, rng=rng, progress=Progress())
    return bank, stack, forest


def obvious_leaves(forest, features):
    """(trees, samples): the leaf that each feature vector reaches."""
    samples = np.arange(len(features))
    nodes = forest.nodes[np.repeat(forest.roots[:, None], len(samples), axis=1)]
    while (nodes["child"] >= 0).any():
        walking = nodes["child"] >= 0
        goes_right = features[samples, nodes["feature"]] > nodes["threshold"]
        children = np.where(goes_right, nodes["child"] + 1, nodes["child"])
        nodes[walking] = forest.nodes[children[walking]]
    return ~nodes["child"]


def obvious_patches(forest, leaves, merging):
    """Each centre's merged patch, and the trees' spread about it."""
    votes = forest.leaves[leaves].astype(float)
    if merging.agreement:
        agreed = np.abs(votes[:4] - votes[0]).max(axis=(0, 2)) < merging.agreement
        assert 0.1 < agreed.mean() < 0.9  # Both cases occur.
        votes[4:, agreed] = np.nan
    if merging.median:
        merged = np.floor(np.nanmedian(votes, axis=0))
    else:
        weights = forest.leaf_sizes[leaves][..., None]
        merged = np.rint((votes * weights).sum(axis=0) / weights.sum(axis=0))
    spread = np.rint(np.nanmean(np.abs(votes - merged), axis=0))
    return merged, spread


def obvious_average(patches, voxels):
    """The mean of overlapping patches, whose values lie at `voxels` (patches, voxels of a patch, 3)."""
    # A patch reaches up to one voxel before the image, and up to two beyond it.
    padded_shape = np.add(SHAPE, 3)
    image = (slice(1, -2),) * 3
    places = tuple(np.moveaxis(voxels + 1, -1, 0))
    total = np.zeros(padded_shape)
    count = np.zeros(padded_shape)
    np.add.at(total, places, patches[:, : voxels.shape[1]])
    np.add.at(count, places, 1)
    return total[image] / count[image]


def obvious_prediction(forest, bank, stack, merging):
    """The prediction and the spread of the whole volume, not rounded."""
    step_z, step_y, step_x = merging.stride
    indices = np.indices(np.add(SHAPE, merging.stride) - 1)
    centres = tuple(indices[:, ::step_z, ::step_y, ::step_x].reshape(3, -1))
    features, _ = draw_samples(bank, stack, np.zeros(SHAPE, np.int16), centres, merging.patch_size, View())
    leaves = obvious_leaves(forest, features)
    directions = stack.directions(bank, stack.positions(centres))
    voxels = np.transpose(centres)[:, None] + bank.patch_offsets(merging.patch_size, View())[directions]
    return [obvious_average(patches, voxels) for patches in obvious_patches(forest, leaves, merging)]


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
    volumes = predict_volume(forest, bank, stack, np.ones(SHAPE, np.uint8), 0, merging, Progress())
    for volume, expected in zip(volumes, obvious_prediction(forest, bank, stack, merging), strict=True):
        assert np.abs(volume - expected).max() <= 0.501


def test_every_voxel_of_a_ragged_region_is_predicted_and_no_other():
    bank, stack, forest = trained("steered", patch_size=3, trees=2)
    constant_forest = replace(forest, leaves=np.full_like(forest.leaves, 77))
    region = (np.random.default_rng(0).random(SHAPE) < 0.03).astype(np.uint8)
    merging = Merging(patch_size=3, stride=(2, 2, 2), median=True)
    (volume,) = predict_volume(constant_forest, bank, stack, region, -1000, merging, Progress())
    assert np.array_equal(volume, np.where(region, 77, -1000))
