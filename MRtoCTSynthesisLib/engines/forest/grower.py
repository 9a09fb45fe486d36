"""Growing one regression tree on binned features."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.jit import inline, kernel
from .splitting import SplitSearch, best_split, draw_features, fill_histograms, new_search

# The rows of the array of nodes that `_grow` fills.
_FEATURE = 0
_BIN = 1
_CHILD = 2


class Limits(NamedTuple):
    """How a tree is grown.

    Attributes:
        max_depth: The most splits between the root and a leaf.
        min_leaf: The fewest samples in a leaf.
        features_tried: How many features are drawn at each node.
        min_gain: The fall in the summed squared error that a split must exceed, in the target's unit squared.
        balanced: Prefer even splits, which make shorter trees, to the very largest gain.
        deciding_samples: A larger node chooses its split on about this many of its samples.
    """

    max_depth: int
    min_leaf: int
    features_tried: int
    min_gain: float
    balanced: bool = False
    deciding_samples: int = 2048


@dataclass(frozen=True)
class GrownTree:
    """A tree's splits, and the samples in each of its leaves. Node 0 is the root.

    Attributes:
        feature: The feature that each node tests.
        bin: The last bin of that feature that goes to the left child.
        child: Each node's left child, which the right child follows. If negative, the node is leaf number ~child.
        samples: The numbers of the samples, sorted by leaf.
        leaf_starts: Leaf i holds `samples[leaf_starts[i] : leaf_starts[i + 1]]`.
    """

    feature: np.ndarray
    bin: np.ndarray
    child: np.ndarray
    samples: np.ndarray
    leaf_starts: np.ndarray


def grow_tree(
    binned: np.ndarray, targets: np.ndarray, samples: np.ndarray, limits: Limits, rng: np.random.Generator
) -> GrownTree:
    """Split the samples again and again, each time where the squared error of their targets falls most.

    Args:
        binned: uint8 (all samples, features), from `to_bins`.
        targets: float32 (all samples, TARGET_LANES), from `split_targets`.
        samples: The numbers of the samples that this tree sees.
        limits: How splits are chosen, and when to stop.
        rng: Decides which features each node tries.

    Returns:
        The splits, and the samples of each leaf.
    """
    limits = limits._replace(min_gain=float(limits.min_gain))  # An int would have the kernel compiled once more.
    samples = samples.astype(np.uint32)
    most_leaves = max(1, len(samples) // limits.min_leaf)
    nodes = np.zeros((3, 2 * most_leaves), np.int32)
    leaf_starts = np.zeros(most_leaves + 1, np.int64)
    search = new_search(binned.shape[1], limits.features_tried)
    pending = np.zeros((limits.max_depth + 2, 4), np.int64)
    scratch = np.empty_like(samples)
    seed = rng.integers(1, 2**62)
    leaf_count = _grow(binned, targets, samples, limits, seed, search, pending, scratch, nodes, leaf_starts)
    node_count = 2 * leaf_count - 1
    feature, split_bin, child = nodes[:, :node_count]
    return GrownTree(feature, split_bin, child, samples, leaf_starts[: leaf_count + 1])


@kernel
def _grow(
    binned: np.ndarray,
    targets: np.ndarray,
    samples: np.ndarray,
    limits: Limits,
    seed: int,
    search: SplitSearch,
    pending: np.ndarray,
    scratch: np.ndarray,
    nodes: np.ndarray,
    leaf_starts: np.ndarray,
) -> int:
    """Grow depth first: sort `samples` by leaf, fill `nodes` and `leaf_starts`, and return the number of leaves.

    `pending` is a stack of the nodes that are still to be split, each of which owns `samples[start:stop]`.
    """
    random_state = np.uint64(seed)
    node_count = 1
    leaf_count = 0
    _write_pending(pending, 0, node=0, start=0, stop=len(samples), depth=0)
    pending_count = 1
    while pending_count:
        pending_count -= 1
        node, start, stop, depth = _read_pending(pending, pending_count)
        gain = 0.0
        feature = 0
        split_bin = 0
        if depth < limits.max_depth and stop - start >= 2 * limits.min_leaf:
            random_state = draw_features(search, random_state)
            step = max(1, (stop - start) // limits.deciding_samples)
            fill_histograms(search, binned, targets, samples, start, stop, step)
            gain, feature, split_bin = best_split(search, limits.min_leaf, limits.balanced)
            gain *= step  # Each sample that was counted stands for `step` of them.
        if gain <= limits.min_gain:
            nodes[_CHILD, node] = ~leaf_count
            leaf_count += 1
            leaf_starts[leaf_count] = stop
            continue
        middle = _partition(binned, samples, scratch, start, stop, feature, split_bin)
        left_child = node_count
        node_count += 2
        nodes[_FEATURE, node] = feature
        nodes[_BIN, node] = split_bin
        nodes[_CHILD, node] = left_child
        # The left child goes on top and is taken first, so leaves are numbered in the order of their samples.
        _write_pending(pending, pending_count, left_child + 1, middle, stop, depth + 1)
        _write_pending(pending, pending_count + 1, left_child, start, middle, depth + 1)
        pending_count += 2
    return leaf_count


@inline
def _write_pending(pending: np.ndarray, place: int, node: int, start: int, stop: int, depth: int) -> None:
    pending[place, 0] = node
    pending[place, 1] = start
    pending[place, 2] = stop
    pending[place, 3] = depth


@inline
def _read_pending(pending: np.ndarray, place: int) -> tuple[int, int, int, int]:
    return pending[place, 0], pending[place, 1], pending[place, 2], pending[place, 3]


@inline
def _partition(
    binned: np.ndarray, samples: np.ndarray, scratch: np.ndarray, start: int, stop: int, feature: int, split_bin: int
) -> int:
    """Move the left child's samples to the front of `samples[start:stop]`, and return where the right child's start.

    Each side keeps its order, so that a node reads its samples in the order of memory.
    """
    left_end = np.uint64(start)
    right_count = np.uint64(0)
    for place in range(start, stop):
        sample = samples[np.uint64(place)]
        goes_right = np.uint64(binned[sample, np.uint64(feature)] > split_bin)
        # No branch: the sample is written to both sides, and only its own side moves on.
        samples[left_end] = sample
        scratch[right_count] = sample
        left_end += np.uint64(1) - goes_right
        right_count += goes_right
    for place in range(np.int64(right_count)):
        samples[left_end + np.uint64(place)] = scratch[place]
    return int(np.int64(left_end))
