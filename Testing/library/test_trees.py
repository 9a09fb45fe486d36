"""Binning, splitting and leaves against NumPy and scikit-learn."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.tree import DecisionTreeRegressor

from MRtoCTSynthesisLib.engines.forest.binning import BINS, bin_edges, to_bins
from MRtoCTSynthesisLib.engines.forest.ensemble import summarize_leaves
from MRtoCTSynthesisLib.engines.forest.grower import Limits, grow_tree
from MRtoCTSynthesisLib.engines.forest.lanes import COUNT_LANE, PATCH_LANES, TARGET_LANES
from MRtoCTSynthesisLib.engines.forest.targets import split_targets

FEATURES = 12
COMPONENTS = 10


def regression_problem(seed, samples=1500):
    """Binned features, and targets that are a noisy, smooth function of them."""
    rng = np.random.default_rng(seed)
    binned = rng.integers(0, BINS, (samples, FEATURES), np.uint8)
    signal = 40 * np.sin(binned / 7) @ rng.normal(size=(FEATURES, COMPONENTS))
    noise = rng.normal(0, 30, (samples, COMPONENTS))
    targets = np.zeros((samples, TARGET_LANES), np.float32)
    targets[:, :COMPONENTS] = signal + noise
    targets[:, COUNT_LANE] = 1
    return binned, targets


def grow_on_all_samples(binned, targets, limits):
    return grow_tree(binned, targets, np.arange(len(binned)), limits, np.random.default_rng(0))


def samples_by_leaf(tree):
    return {frozenset(part.tolist()) for part in np.split(tree.samples, tree.leaf_starts[1:-1])}


def test_bins_match_searchsorted():
    features = np.arange(45)
    values = (np.random.default_rng(0).normal(size=(3000, len(features))) * features).astype(np.int16)
    blocks = [values[:1000], values[1000:]]
    edges = bin_edges(blocks)
    expected = np.stack([np.searchsorted(edges[:, feature], values[:, feature]) for feature in features], axis=1)
    assert np.array_equal(to_bins(blocks, edges), expected)
    assert len(np.unique(expected[:, -1])) == 32


def test_split_targets_are_the_pca_coefficients():
    rng = np.random.default_rng(0)
    patches = np.zeros((2000, PATCH_LANES), np.int16)
    patches[:, :27] = rng.normal(size=(2000, 27)) @ rng.normal(0, 100, (27, 27))
    targets = split_targets(patches, voxels=27, components=COMPONENTS)
    expected = PCA(COMPONENTS, svd_solver="full").fit_transform(patches[:, :27].astype(float))
    assert np.abs(targets[:, :COMPONENTS]) == pytest.approx(np.abs(expected), abs=0.05)  # An axis has no fixed sign.
    assert (targets[:, COMPONENTS:] == [0, 0, 0, 0, 0, 1]).all()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("depth", "min_leaf"), [(1, 1), (5, 5), (19, 20)])
def test_a_tree_that_tries_every_feature_is_scikit_learns(seed, depth, min_leaf):
    binned, targets = regression_problem(seed)
    tree = grow_on_all_samples(binned, targets, Limits(depth, min_leaf, features_tried=FEATURES, min_gain=0))
    peer = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=min_leaf).fit(binned, targets[:, :COMPONENTS])
    peer_leaves = peer.apply(binned)
    expected = {frozenset(np.flatnonzero(peer_leaves == leaf).tolist()) for leaf in np.unique(peer_leaves)}
    assert samples_by_leaf(tree) == expected


def test_the_nodes_lead_each_sample_to_the_leaf_that_holds_it():
    binned, targets = regression_problem(0, samples=6000)
    limits = Limits(max_depth=30, min_leaf=4, features_tried=3, min_gain=0, deciding_samples=256)
    tree = grow_tree(binned, targets, np.arange(0, 6000, 2), limits, np.random.default_rng(0))
    assert np.diff(tree.leaf_starts).min() >= 4
    assert sorted(tree.samples) == list(range(0, 6000, 2))
    for place, sample in enumerate(tree.samples):
        node = 0
        while tree.child[node] >= 0:
            goes_right = binned[sample, tree.feature[node]] > tree.bin[node]
            node = tree.child[node] + 1 if goes_right else tree.child[node]
        leaf = ~tree.child[node]
        assert tree.leaf_starts[leaf] <= place < tree.leaf_starts[leaf + 1]


@pytest.mark.parametrize(("share_of_best_gain", "nodes"), [(0.99, 3), (1.01, 1)])
def test_a_split_that_gains_too_little_is_not_made(share_of_best_gain, nodes):
    binned, targets = regression_problem(0)
    stump = DecisionTreeRegressor(max_depth=1).fit(binned, targets[:, :COMPONENTS]).tree_
    root_error, left_error, right_error = COMPONENTS * stump.impurity * stump.n_node_samples
    best_gain = root_error - left_error - right_error
    limits = Limits(max_depth=1, min_leaf=1, features_tried=FEATURES, min_gain=share_of_best_gain * best_gain)
    assert len(grow_on_all_samples(binned, targets, limits).child) == nodes


@pytest.mark.parametrize("median", [False, True])
def test_leaves_hold_the_mean_or_median_patch(median):
    rng = np.random.default_rng(0)
    leaf_sizes = [*range(1, 70), 1000]
    starts = np.cumsum([0, *leaf_sizes])
    patches = rng.integers(-1000, 3000, (sum(leaf_sizes), PATCH_LANES), np.int16)
    samples = rng.permutation(len(patches)).astype(np.uint32)
    leaves = np.empty((len(leaf_sizes), PATCH_LANES), np.int16)
    scratch = np.empty((max(leaf_sizes), PATCH_LANES), np.int16)
    summarize_leaves(patches, samples, starts, median, scratch, leaves)
    summarize = np.median if median else np.mean
    expected = [summarize(of_leaf, axis=0) for of_leaf in np.split(patches[samples], starts[1:-1])]
    assert np.abs(leaves - expected).max() <= 0.5
