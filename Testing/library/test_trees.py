"""Binning, splitting and leaves against NumPy and scikit-learn."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.tree import DecisionTreeRegressor

from MRtoCTSynthesisLib.engines.forest.binning import bin_edges, to_bins
from MRtoCTSynthesisLib.engines.forest.ensemble import summarize_leaves
from MRtoCTSynthesisLib.engines.forest.grower import Limits, grow_tree
from MRtoCTSynthesisLib.engines.forest.targets import split_targets


def problem(seed, samples=1500, features=12):
    rng = np.random.default_rng(seed)
    binned = rng.integers(0, 32, (samples, features), np.uint8)
    targets = np.zeros((samples, 16), np.float32)
    targets[:, :10] = 40 * np.sin(binned / 7) @ rng.normal(size=(features, 10)) + rng.normal(0, 30, (samples, 10))
    targets[:, 15] = 1
    return binned, targets


def groups(tree):
    return {frozenset(part.tolist()) for part in np.split(tree.samples, tree.leaf_starts[1:-1])}


def test_bins_match_searchsorted():
    values = (np.random.default_rng(0).normal(size=(3000, 45)) * np.arange(45)).astype(np.int16)
    blocks = [values[:1000], values[1000:]]
    edges = bin_edges(blocks)
    expected = np.stack([np.searchsorted(edges[:, column], values[:, column]) for column in range(45)], axis=1)
    assert np.array_equal(to_bins(blocks, edges), expected)
    assert len(np.unique(expected[:, -1])) == 32


def test_split_targets_are_the_pca_coefficients():
    rng = np.random.default_rng(0)
    patches = np.zeros((2000, 32), np.int16)
    patches[:, :27] = rng.normal(size=(2000, 27)) @ rng.normal(0, 100, (27, 27))
    targets = split_targets(patches, 27, 10)
    expected = PCA(10, svd_solver="full").fit_transform(patches[:, :27].astype(float))
    assert np.abs(targets[:, :10]) == pytest.approx(np.abs(expected), abs=0.05)
    assert (targets[:, 10:] == [0, 0, 0, 0, 0, 1]).all()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("depth", "min_leaf"), [(1, 1), (5, 5), (19, 20)])
def test_a_tree_that_tries_every_feature_is_scikit_learns(seed, depth, min_leaf):
    binned, targets = problem(seed)
    tree = grow_tree(binned, targets, np.arange(len(binned)), Limits(depth, min_leaf, 12, 0), np.random.default_rng(0))
    peer = DecisionTreeRegressor(max_depth=depth, min_samples_leaf=min_leaf).fit(binned, targets[:, :10]).apply(binned)
    assert groups(tree) == {frozenset(np.flatnonzero(peer == leaf).tolist()) for leaf in np.unique(peer)}


def test_the_nodes_lead_each_sample_to_the_leaf_that_holds_it():
    binned, targets = problem(0, samples=6000)
    limits = Limits(30, 4, 3, 0, deciding_samples=256)
    tree = grow_tree(binned, targets, np.arange(0, 6000, 2), limits, np.random.default_rng(0))
    assert np.diff(tree.leaf_starts).min() >= 4
    assert sorted(tree.samples) == list(range(0, 6000, 2))
    for place, sample in enumerate(tree.samples):
        node = 0
        while tree.child[node] >= 0:
            node = tree.child[node] + (binned[sample, tree.feature[node]] > tree.bin[node])
        assert tree.leaf_starts[~tree.child[node]] <= place < tree.leaf_starts[~tree.child[node] + 1]


def test_a_split_that_gains_too_little_is_not_made():
    binned, targets = problem(0)
    stump = DecisionTreeRegressor(max_depth=1).fit(binned, targets[:, :10]).tree_
    gain = 10 * stump.impurity @ (stump.n_node_samples * [1, -1, -1])
    nodes = [
        len(grow_tree(binned, targets, np.arange(1500), Limits(1, 1, 12, least), np.random.default_rng(0)).child)
        for least in (0.99 * gain, 1.01 * gain)
    ]
    assert nodes == [3, 1]


@pytest.mark.parametrize("median", [False, True])
def test_leaves_hold_the_mean_or_median_patch(median):
    rng = np.random.default_rng(0)
    starts = np.cumsum([0, *range(1, 70), 1000])
    patches = rng.integers(-1000, 3000, (starts[-1], 32), np.int16)
    samples = rng.permutation(starts[-1]).astype(np.uint32)
    leaves = np.empty((len(starts) - 1, 32), np.int16)
    summarize_leaves(patches, samples, starts, median, np.empty((1000, 32), np.int16), leaves)
    expected = [(np.median if median else np.mean)(part, axis=0) for part in np.split(patches[samples], starts[1:-1])]
    assert np.abs(leaves - expected).max() <= 0.5
