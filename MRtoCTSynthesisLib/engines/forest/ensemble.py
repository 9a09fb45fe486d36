"""Means and medians of whole patches: within a leaf, and across trees.

Patches are int16 rows of PATCH_LANES. `leaves` has one for each leaf of a forest, and `found[tree, voxel]` is the leaf
that a voxel reached in a tree.
"""

import numpy as np

from ...core.jit import inline, kernel
from .lanes import PATCH_LANES, copy_patch, order_patches

MERGE_WIDTH = 16  # Voxels whose patches are sorted together. All trees' rows then stay in the first-level cache.


@kernel
def summarize_leaves(
    patches: np.ndarray, samples: np.ndarray, starts: np.ndarray, median: bool, scratch: np.ndarray, leaves: np.ndarray
) -> None:
    """Make each leaf's patch from those of its training samples, voxel by voxel.

    Args:
        patches: The patches of all samples.
        samples: The numbers of one tree's samples, sorted by leaf.
        starts: Leaf i holds `samples[starts[i] : starts[i + 1]]`.
        median: Whether to take the median, and not the mean.
        scratch: Space for the patches of the largest leaf.
        leaves: Receives a patch for each leaf.
    """
    for leaf in range(len(leaves)):
        count = starts[leaf + 1] - starts[leaf]
        for row in range(count):
            copy_patch(scratch, row, patches, samples[starts[leaf] + row])
        if median:
            _sort_rows(scratch, count, width=1)
        for lane in range(PATCH_LANES):
            if median:
                leaves[leaf, lane] = _median_of_sorted(scratch, count, width=1, column=0, lane=lane)
            else:
                total = 0
                for row in range(count):
                    total += scratch[row, lane]
                leaves[leaf, lane] = np.rint(total / count)


@kernel
def merge_by_median(leaves: np.ndarray, found: np.ndarray, scratch: np.ndarray, patches: np.ndarray) -> None:
    """Fill `patches` with each voxel's median over the trees. `scratch` has space for trees * MERGE_WIDTH patches."""
    trees = len(found)
    for first in range(0, len(patches), MERGE_WIDTH):
        count = min(MERGE_WIDTH, len(patches) - first)
        for tree in range(trees):
            for column in range(count):
                copy_patch(scratch, tree * MERGE_WIDTH + column, leaves, found[tree, np.uint64(first + column)])
        _sort_rows(scratch, trees, MERGE_WIDTH)
        for column in range(count):
            for lane in range(PATCH_LANES):
                patches[np.uint64(first + column), lane] = _median_of_sorted(scratch, trees, MERGE_WIDTH, column, lane)


@kernel
def merge_by_mean(leaves: np.ndarray, leaf_sizes: np.ndarray, found: np.ndarray, patches: np.ndarray) -> None:
    """Fill `patches` with each voxel's mean over the trees, in which a leaf counts once for each of its samples."""
    total = np.empty(PATCH_LANES, np.float64)
    for voxel in range(len(patches)):
        sample_count = 0.0
        total[:] = 0
        for tree in range(len(found)):
            leaf = found[tree, voxel]
            sample_count += leaf_sizes[leaf]
            for lane in range(PATCH_LANES):
                total[lane] += np.float64(leaf_sizes[leaf]) * leaves[leaf, lane]
        for lane in range(PATCH_LANES):
            patches[voxel, lane] = np.rint(total[lane] / sample_count)


@kernel
def merge_voxels_by_mean(
    leaf_values: np.ndarray, leaf_sizes: np.ndarray, found: np.ndarray, patches: np.ndarray
) -> None:
    """Do what `merge_by_mean` does, for leaves that hold one value each.

    It takes a tree at a time, so that the tree's values stay in the cache.
    """
    totals = np.zeros(len(patches), np.int64)
    sample_counts = np.zeros(len(patches), np.int64)
    for tree in range(len(found)):
        for voxel in range(len(patches)):
            size = np.int64(leaf_sizes[found[tree, voxel]])
            totals[voxel] += size * leaf_values[found[tree, voxel]]
            sample_counts[voxel] += size
    for voxel in range(len(patches)):
        for lane in range(PATCH_LANES):
            patches[voxel, lane] = 0
        patches[voxel, 0] = np.rint(totals[voxel] / sample_counts[voxel])


@kernel
def widest_gap(leaves: np.ndarray, found: np.ndarray, gaps: np.ndarray) -> None:
    """Fill `gaps` with each voxel's largest difference between the first tree's patch and another's, in any lane."""
    for voxel in range(len(gaps)):
        first_leaf = found[0, voxel]
        widest = 0
        for tree in range(1, len(found)):
            leaf = found[tree, voxel]
            for lane in range(PATCH_LANES):
                widest = max(widest, abs(leaves[leaf, lane] - leaves[first_leaf, lane]))
        gaps[voxel] = widest


@kernel
def disagreement(leaves: np.ndarray, found: np.ndarray, patches: np.ndarray, spread: np.ndarray) -> None:
    """Fill `spread` with the trees' mean absolute difference from the merged `patches`, lane by lane."""
    total = np.empty(PATCH_LANES, np.int32)
    for voxel in range(len(patches)):
        total[:] = 0
        for tree in range(len(found)):
            leaf = found[tree, voxel]
            for lane in range(PATCH_LANES):
                total[lane] += abs(leaves[leaf, lane] - patches[voxel, lane])
        for lane in range(PATCH_LANES):
            spread[voxel, lane] = np.rint(total[lane] / len(found))


@inline
def _sort_rows(rows: np.ndarray, count: int, width: int) -> None:
    """Sort a table of `count` x `width` patches, stored row by row, so that each lane rises down each column.

    This is Batcher's odd-even merge sort. Its comparisons do not depend on the values, so all lanes sort at once.
    """
    run_length = 1  # Runs of this length are sorted already. Each round merges them in pairs.
    while run_length < count:
        gap = run_length
        while gap:
            start = gap & (run_length - 1)  # gap % run_length, for a power of two.
            for first in range(start, count - gap, 2 * gap):
                for low in range(first, min(first + gap, count - gap)):
                    high = low + gap
                    in_one_pair_of_runs = (low ^ high) < 2 * run_length
                    if in_one_pair_of_runs:
                        for column in range(width):
                            order_patches(rows, low * width + column, rows, high * width + column)
            gap >>= 1
        run_length *= 2


@inline
def _median_of_sorted(rows: np.ndarray, count: int, width: int, column: int, lane: int) -> int:
    """The median of one lane of one column after `_sort_rows`, rounded down."""
    lower = np.uint64((count - 1) // 2 * width + column)
    upper = np.uint64(count // 2 * width + column)
    return (rows[lower, np.uint64(lane)] + rows[upper, np.uint64(lane)]) >> 1
