"""Finding the best split of one node, on histograms of its samples."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...core.jit import aligned_zeros, inline
from .binning import BINS
from .lanes import TARGET_LANES, add_targets, clear_targets, sample_count, squared_excess

# The rows of SplitSearch.sums.
_NODE_TOTAL = 0
_NODE_MEAN = 1
_LEFT_TOTAL = 2


class SplitSearch(NamedTuple):
    """The scratch space that all nodes of a tree share. A slot is the place of one of the features being tried.

    Attributes:
        features: uint32: the numbers of all features. Those being tried are shuffled to the front.
        histograms: float32: row `slot * BINS + bin` is the sum of the targets in that bin.
        occupied: uint64: for each slot, a bit for each bin that holds a sample. A small node fills few bins.
        sums: float32: rows of targets for the node's total, its mean, and the total to the left of a split.
    """

    features: np.ndarray
    histograms: np.ndarray
    occupied: np.ndarray
    sums: np.ndarray


def new_search(feature_count: int, features_tried: int) -> SplitSearch:
    """Allocate the scratch space for trying `features_tried` of `feature_count` features at each node."""
    slots = min(features_tried, feature_count)
    return SplitSearch(
        features=np.arange(feature_count, dtype=np.uint32),
        histograms=_aligned_rows(slots * BINS),
        occupied=np.zeros(slots, np.uint64),
        sums=_aligned_rows(3),
    )


def _aligned_rows(count: int) -> np.ndarray:
    """Zeroed rows of targets that each fill exactly one cache line."""
    return aligned_zeros(count * TARGET_LANES).reshape(count, TARGET_LANES)


@inline
def draw_features(search: SplitSearch, state: np.uint64) -> np.uint64:
    """Draw a feature for each slot, by the first steps of a Fisher-Yates shuffle.

    Args:
        search: Its `features` are shuffled.
        state: The state of a xorshift generator of random numbers. It must not be 0.

    Returns:
        The generator's new state.
    """
    features = search.features
    for slot in range(len(search.occupied)):
        state ^= state << np.uint64(13)
        state ^= state >> np.uint64(7)
        state ^= state << np.uint64(17)
        # The top 31 bits, as a fraction of 2 ** 31, choose among the features that are left.
        fraction = np.int64(state >> np.uint64(33))
        chosen = slot + ((fraction * (len(features) - slot)) >> 31)
        features[slot], features[chosen] = features[chosen], features[slot]
    return state


@inline
def fill_histograms(
    search: SplitSearch, binned: np.ndarray, targets: np.ndarray, samples: np.ndarray, start: int, stop: int, step: int
) -> None:
    """Add the targets of `samples[start:stop:step]` to the node's total, and to the histogram of each slot."""
    features, histograms, occupied, sums = search
    clear_targets(sums, _NODE_TOTAL)
    for place in range(start, stop, step):
        sample = samples[np.uint64(place)]
        add_targets(sums, _NODE_TOTAL, targets, sample)
        for slot in range(len(occupied)):
            value_bin = binned[sample, features[slot]]
            add_targets(histograms, slot * BINS + value_bin, targets, sample)
            occupied[slot] |= np.uint64(1) << np.uint64(value_bin)


@inline
def best_split(search: SplitSearch, min_leaf: int, balanced: bool) -> tuple[float, int, int]:
    """Try a split after every occupied bin of every slot, and leave the histograms empty.

    Of n samples with the mean target m, let n_left with the total t go left and n_right go right. The summed squared
    error then falls by n * |t - n_left * m|^2 / (n_left * n_right), which is the split's gain.

    Args:
        search: As `fill_histograms` left it.
        min_leaf: The fewest samples that either side may have.
        balanced: Rank the splits with the square root of that divisor, which favours even ones.

    Returns:
        The best split's gain, its feature, and the last bin that goes left. The gain is 0 if no split is allowed.
    """
    features, histograms, occupied, sums = search
    count = sample_count(sums, _NODE_TOTAL)
    for lane in range(TARGET_LANES):
        sums[_NODE_MEAN, lane] = sums[_NODE_TOTAL, lane] / count
    min_count = np.float32(min_leaf)
    best_score = np.float32(0)
    best_gain_per_sample = np.float32(0)
    best_slot = 0
    best_bin = 0
    for slot in range(len(occupied)):
        clear_targets(sums, _LEFT_TOTAL)
        remaining_bins = occupied[slot]
        occupied[slot] = 0
        while remaining_bins:
            value_bin = int(np.int64(trailing_zeros(remaining_bins)))
            remaining_bins &= remaining_bins - np.uint64(1)  # Clears the lowest bit that is set.
            add_targets(sums, _LEFT_TOTAL, histograms, slot * BINS + value_bin)
            clear_targets(histograms, slot * BINS + value_bin)
            left_count = sample_count(sums, _LEFT_TOTAL)
            right_count = count - left_count
            excess = squared_excess(sums, _LEFT_TOTAL, sums, _NODE_MEAN)
            count_product = left_count * right_count
            divisor = np.sqrt(count_product) if balanced else count_product
            # The score is excess / divisor. Compared in this form, only a new best split needs the division.
            if (excess > best_score * divisor) & (left_count >= min_count) & (right_count >= min_count):
                best_score = excess / divisor
                best_gain_per_sample = excess / count_product
                best_slot = slot
                best_bin = value_bin
    return float(best_gain_per_sample * count), int(features[best_slot]), best_bin
