"""Kernels that send voxels down the trees and add up the patches that they find."""

import numpy as np

from ...core.jit import kernel
from .ensemble import middle_value, sort_rows
from .lanes import PATCH_LANES, copy_patch

BLOCK = 512  # Voxels that go down a tree together, so that their memory reads overlap.
_FIRST_LEVELS, _LATER_LEVELS = 12, 4  # Levels between the times that finished voxels are set aside.
_ONE = np.uint64(1)
MERGE_WIDTH = 16  # Voxels whose patches are sorted together; all trees' rows stay in the first-level cache.


@kernel
def find_leaves(
    values: np.ndarray, table: np.ndarray, nodes: np.ndarray, roots: np.ndarray,
    positions: np.ndarray, directions: np.ndarray, walking: np.ndarray, found: np.ndarray,
) -> None:  # fmt: skip
    """found[tree, voxel]: the leaf reached. `walking` is uint32 (4, BLOCK) of room."""
    pairs, node_of, position_of, row_of, voxel_of = table.reshape(-1), walking[0], walking[1], walking[2], walking[3]
    row_length = table.shape[1] * 2
    for tree in range(len(roots)):
        for first in range(0, len(positions), BLOCK):
            count, levels = min(BLOCK, len(positions) - first), _FIRST_LEVELS
            for i in range(count):
                voxel = np.uint64(first + i)
                node_of[i], position_of[i], voxel_of[i] = roots[tree], positions[voxel], voxel
                row_of[i] = directions[voxel] * row_length
            while count:
                # No branch, and no store whose address waits for a load: a voxel at its leaf just stays there.
                for _ in range(levels):
                    for i in range(count):
                        here, at = node_of[i], position_of[i]
                        node = nodes[here]
                        pair = np.uint64(row_of[i]) + np.uint64(2) * np.uint64(node.feature)
                        value, other = values[np.uint32(at + pairs[pair])], values[np.uint32(at + pairs[pair + _ONE])]
                        # A leaf's child is negative, and every other child comes after its parent.
                        node_of[i] = max(node.child + (value - other > node.threshold), np.int64(here))
                for i in range(count):
                    found[tree, voxel_of[i]] = ~nodes[node_of[i]].child
                kept = np.uint64(0)
                for i in range(count):
                    node_index, at, row, voxel = node_of[i], position_of[i], row_of[i], voxel_of[i]
                    node_of[kept], position_of[kept], row_of[kept], voxel_of[kept] = node_index, at, row, voxel
                    kept += np.uint64(nodes[node_index].child >= 0)
                count, levels = int(np.int64(kept)), _LATER_LEVELS


@kernel
def merge_by_median(leaves: np.ndarray, found: np.ndarray, rows: np.ndarray, patches: np.ndarray) -> None:
    """Each voxel's median over the trees. `rows` is room for trees * MERGE_WIDTH patches."""
    trees = len(found)
    for first in range(0, len(patches), MERGE_WIDTH):
        count = min(MERGE_WIDTH, len(patches) - first)
        for tree in range(trees):
            for column in range(count):
                copy_patch(rows, tree * MERGE_WIDTH + column, leaves, found[tree, np.uint64(first + column)])
        sort_rows(rows, trees, MERGE_WIDTH)
        for column in range(count):
            for lane in range(PATCH_LANES):
                patches[np.uint64(first + column), lane] = middle_value(rows, trees, MERGE_WIDTH, column, lane)


@kernel
def merge_by_mean(leaves: np.ndarray, sizes: np.ndarray, found: np.ndarray, patches: np.ndarray) -> None:
    """Each voxel's mean over all the training samples in its leaves."""
    total = np.empty(PATCH_LANES, np.float64)
    for voxel in range(len(patches)):
        samples = 0.0
        total[:] = 0
        for tree in range(len(found)):
            leaf = found[tree, voxel]
            samples += sizes[leaf]
            for lane in range(PATCH_LANES):
                total[lane] += np.float64(sizes[leaf]) * leaves[leaf, lane]
        for lane in range(PATCH_LANES):
            patches[voxel, lane] = np.rint(total[lane] / samples)


@kernel
def merge_voxels_by_mean(values: np.ndarray, sizes: np.ndarray, found: np.ndarray, patches: np.ndarray) -> None:
    """The same for patches of one voxel. A tree at a time, so that its `values` stay in the cache."""
    totals, samples = np.zeros(len(patches), np.int64), np.zeros(len(patches), np.int64)
    for tree in range(len(found)):
        for voxel in range(len(patches)):
            size = np.int64(sizes[found[tree, voxel]])
            totals[voxel] += size * values[found[tree, voxel]]
            samples[voxel] += size
    for voxel in range(len(patches)):
        for lane in range(PATCH_LANES):
            patches[voxel, lane] = 0
        patches[voxel, 0] = np.rint(totals[voxel] / samples[voxel])


@kernel
def widest_gap(leaves: np.ndarray, found: np.ndarray, gaps: np.ndarray) -> None:
    """The largest difference between the first tree's patch and another's, anywhere in the patch."""
    for voxel in range(len(gaps)):
        first, widest = found[0, voxel], 0
        for tree in range(1, len(found)):
            leaf = found[tree, voxel]
            for lane in range(PATCH_LANES):
                widest = max(widest, abs(leaves[leaf, lane] - leaves[first, lane]))
        gaps[voxel] = widest


@kernel
def disagreement(leaves: np.ndarray, found: np.ndarray, patches: np.ndarray, spread: np.ndarray) -> None:
    """The trees' mean absolute difference from the merged patch."""
    total = np.empty(PATCH_LANES, np.int32)
    for voxel in range(len(patches)):
        total[:] = 0
        for tree in range(len(found)):
            leaf = found[tree, voxel]
            for lane in range(PATCH_LANES):
                total[lane] += abs(leaves[leaf, lane] - patches[voxel, lane])
        for lane in range(PATCH_LANES):
            spread[voxel, lane] = np.rint(total[lane] / len(found))


@kernel
def add_patches(
    patches: np.ndarray, positions: np.ndarray, directions: np.ndarray, offsets: np.ndarray, sums: np.ndarray
) -> None:
    """Each element of `sums` holds a total above its five low bits, which count the patches (at most 27)."""
    for voxel in range(len(patches)):
        at, direction = positions[voxel], directions[voxel]
        for lane in range(offsets.shape[1]):
            sums[np.uint32(at + offsets[direction, lane])] += patches[voxel, lane] * 32 + 1


@kernel
def average_patches(sums: np.ndarray, pad: np.ndarray, region: np.ndarray, outside: int, out: np.ndarray) -> None:
    """The mean of the patches over each voxel of `region`. `sums` starts at its first plane, padded in y and x."""
    for z in range(out.shape[0]):
        for y in range(out.shape[1]):
            for x in range(out.shape[2]):
                packed = sums[z, pad[1] + y, np.uint64(pad[2] + x)]
                mean = np.rint(np.float32(packed >> 5) / np.float32(max(packed & 31, 1)))
                out[z, y, x] = np.int32(mean) if region[z, y, x] else outside
