"""Means and medians of whole patches: within a leaf, and across trees."""

import numpy as np

from ...core.jit import inline, kernel
from .lanes import PATCH_LANES, copy_patch, order_patches

ENSEMBLES = ("mean", "median-of-means", "median-of-medians")


@kernel
def summarize_leaves(
    patches: np.ndarray, samples: np.ndarray, starts: np.ndarray, median: bool, rows: np.ndarray, leaves: np.ndarray
) -> None:
    """Each leaf's voxel-wise mean or median. `rows` is room for the patches of the largest leaf."""
    for leaf in range(len(leaves)):
        count = starts[leaf + 1] - starts[leaf]
        for row in range(count):
            copy_patch(rows, row, patches, samples[starts[leaf] + row])
        if median:
            sort_rows(rows, count, 1)
        for lane in range(PATCH_LANES):
            if median:
                leaves[leaf, lane] = middle_value(rows, count, 1, 0, lane)
            else:
                total = 0
                for row in range(count):
                    total += rows[row, lane]
                leaves[leaf, lane] = np.rint(total / count)


@inline
def sort_rows(rows: np.ndarray, count: int, width: int) -> None:
    """Sort each lane across `count` groups of `width` rows, by Batcher's odd-even merge network."""
    merged = 1
    while merged < count:
        gap = merged
        while gap:
            for first in range(gap & (merged - 1), count - gap, 2 * gap):
                for low in range(first, min(first + gap, count - gap)):
                    if low ^ (low + gap) < 2 * merged:
                        for column in range(width):
                            order_patches(rows, low * width + column, rows, (low + gap) * width + column)
            gap >>= 1
        merged *= 2


@inline
def middle_value(rows: np.ndarray, count: int, width: int, column: int, lane: int) -> int:
    """The median of sorted rows, rounded down."""
    lower, upper = np.uint64((count - 1) // 2 * width + column), np.uint64(count // 2 * width + column)
    return (rows[lower, np.uint64(lane)] + rows[upper, np.uint64(lane)]) >> 1
