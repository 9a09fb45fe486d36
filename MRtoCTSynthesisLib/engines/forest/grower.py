"""Growing one tree on binned features."""

from dataclasses import dataclass

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...core.jit import aligned_zeros, inline, kernel
from .binning import BINS
from .lanes import TARGET_LANES, add_targets, clear_targets, squared_excess

_COUNT = TARGET_LANES - 1
_TOTAL, _MEAN, _LEFT = 0, 1, 2


@dataclass(frozen=True)
class Limits:
    max_depth: int
    min_leaf: int
    features_tried: int
    min_gain: float  # The least fall in the summed squared error that is worth a split.
    balanced: bool = False  # Prefer even splits, which make shorter trees, to the very largest gain.
    deciding_samples: int = 2048  # A larger node chooses its split on about this many.


@dataclass(frozen=True)
class GrownTree:
    """Node i sends a sample to `child[i]`, or to the node after that if its bin of `feature[i]` is above `bin[i]`.

    A negative child is ~leaf, and that leaf holds `samples[leaf_starts[leaf] : leaf_starts[leaf + 1]]`.
    """

    feature: np.ndarray
    bin: np.ndarray
    child: np.ndarray
    samples: np.ndarray
    leaf_starts: np.ndarray


def grow_tree(
    binned: np.ndarray, targets: np.ndarray, samples: np.ndarray, limits: Limits, rng: np.random.Generator
) -> GrownTree:
    samples = samples.astype(np.uint32)
    most_leaves = max(1, len(samples) // limits.min_leaf)
    nodes = np.zeros((3, 2 * most_leaves), np.int32)
    leaf_starts = np.zeros(most_leaves + 1, np.int64)
    tried = min(limits.features_tried, binned.shape[1])
    leaves = _grow(
        binned, targets, samples, np.empty_like(samples), nodes, leaf_starts,
        _aligned_rows(tried * BINS), _aligned_rows(3), np.zeros(tried, np.uint64),
        np.arange(binned.shape[1], dtype=np.uint32), np.zeros((limits.max_depth + 2, 4), np.int64),
        limits.max_depth, limits.min_leaf, float(limits.min_gain), limits.balanced, limits.deciding_samples,
        rng.integers(1, 2**62),
    )  # fmt: skip
    feature, split_bin, child = nodes[:, : 2 * leaves - 1]
    return GrownTree(feature, split_bin, child, samples, leaf_starts[: leaves + 1])


def _aligned_rows(count: int) -> np.ndarray:
    """Zeroed rows that each fill exactly one cache line."""
    return aligned_zeros(count * TARGET_LANES).reshape(count, TARGET_LANES)


@kernel
def _grow(
    binned: np.ndarray, targets: np.ndarray, samples: np.ndarray, spare: np.ndarray, nodes: np.ndarray,
    leaf_starts: np.ndarray, histograms: np.ndarray, sums: np.ndarray, occupied: np.ndarray, features: np.ndarray,
    pending: np.ndarray, max_depth: int, min_leaf: int, min_gain: float, balanced: bool, deciding_samples: int,
    seed: int,
) -> int:  # fmt: skip
    state = np.uint64(seed)
    node_count, leaves, waiting = 1, 0, 1
    pending[0, 2] = len(samples)
    while waiting:
        waiting -= 1
        node, start, stop, depth = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2], pending[waiting, 3]
        gain, feature, split_bin = 0.0, 0, 0
        if depth < max_depth and stop - start >= 2 * min_leaf:
            state = _draw_features(features, len(occupied), state)
            step = max(1, (stop - start) // deciding_samples)
            _fill_histograms(binned, targets, samples, start, stop, step, features, histograms, occupied, sums)
            gain, feature, split_bin = _best_split(histograms, occupied, sums, features, min_leaf, balanced)
            gain *= step
        if gain <= min_gain:
            nodes[2, node] = ~leaves
            leaves += 1
            leaf_starts[leaves] = stop
            continue
        middle = _partition(binned, samples, spare, start, stop, feature, split_bin)
        nodes[0, node], nodes[1, node], nodes[2, node] = feature, split_bin, node_count
        # The left child is taken first, so leaves are numbered in the order of their samples.
        for child, first, last in ((node_count + 1, middle, stop), (node_count, start, middle)):
            pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = child, first, last
            pending[waiting, 3] = depth + 1
            waiting += 1
        node_count += 2
    return leaves


@inline
def _draw_features(features: np.ndarray, count: int, state: np.uint64) -> np.uint64:
    """Shuffle a random choice to the front, by xorshift. Returns the generator's new state."""
    for place in range(count):
        state ^= state << np.uint64(13)
        state ^= state >> np.uint64(7)
        state ^= state << np.uint64(17)
        other = place + (np.int64(state >> np.uint64(33)) * (len(features) - place) >> 31)
        features[place], features[other] = features[other], features[place]
    return state


@inline
def _fill_histograms(
    binned: np.ndarray, targets: np.ndarray, samples: np.ndarray, start: int, stop: int, step: int,
    features: np.ndarray, histograms: np.ndarray, occupied: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    clear_targets(sums, _TOTAL)
    for at in range(start, stop, step):
        sample = samples[np.uint64(at)]
        add_targets(sums, _TOTAL, targets, sample)
        for slot in range(len(occupied)):
            value_bin = binned[sample, features[slot]]
            add_targets(histograms, slot * BINS + value_bin, targets, sample)
            occupied[slot] |= np.uint64(1) << np.uint64(value_bin)


@inline
def _best_split(
    histograms: np.ndarray, occupied: np.ndarray, sums: np.ndarray, features: np.ndarray, min_leaf: int, balanced: bool
) -> tuple[float, int, int]:
    """The best split's fall in squared error, with its feature and bin. Leaves the histograms empty."""
    count = sums[_TOTAL, _COUNT]
    for lane in range(TARGET_LANES):
        sums[_MEAN, lane] = sums[_TOTAL, lane] / count
    least = np.float32(min_leaf)
    best, best_gain, best_slot, best_bin = np.float32(0), np.float32(0), 0, 0
    for slot in range(len(occupied)):
        clear_targets(sums, _LEFT)
        bins_left = occupied[slot]
        occupied[slot] = 0
        while bins_left:
            value_bin = int(np.int64(trailing_zeros(bins_left)))
            bins_left &= bins_left - np.uint64(1)
            add_targets(sums, _LEFT, histograms, slot * BINS + value_bin)
            clear_targets(histograms, slot * BINS + value_bin)
            left = sums[_LEFT, _COUNT]
            excess, weight = squared_excess(sums, _LEFT, sums, _MEAN), left * (count - left)
            divisor = np.sqrt(weight) if balanced else weight
            if (excess > best * divisor) & (left >= least) & (count - left >= least):
                best, best_gain, best_slot, best_bin = excess / divisor, excess / weight, slot, value_bin
    return float(best_gain * count), int(features[best_slot]), best_bin


@inline
def _partition(
    binned: np.ndarray, samples: np.ndarray, spare: np.ndarray, start: int, stop: int, feature: int, split_bin: int
) -> int:
    """Stable, so that a node reads its samples in memory order. Returns where the right side starts."""
    left, right = np.uint64(start), np.uint64(0)
    for at in range(start, stop):
        sample = samples[np.uint64(at)]
        goes_right = np.uint64(binned[sample, np.uint64(feature)] > split_bin)
        samples[left] = spare[right] = sample
        left += np.uint64(1) - goes_right
        right += goes_right
    for at in range(np.int64(right)):
        samples[left + np.uint64(at)] = spare[at]
    return int(np.int64(left))
