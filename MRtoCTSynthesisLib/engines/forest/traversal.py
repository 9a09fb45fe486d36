"""Kernels that send voxels down the trees."""

import numpy as np

from ...core.jit import kernel

_BLOCK = 512  # Voxels that go down a tree together, so that their memory reads overlap.
# Voxels that have reached a leaf are set aside after the first levels, and then after every few more.
_FIRST_LEVELS = 12
_LATER_LEVELS = 4


def find_leaves(
    values: np.ndarray,
    table: np.ndarray,
    nodes: np.ndarray,
    roots: np.ndarray,
    positions: np.ndarray,
    directions: np.ndarray,
) -> np.ndarray:
    """Send voxels down trees. Only the features that a voxel meets on its way are read.

    Args:
        values: The `values` of a stack.
        table: uint32 (directions, features, 2): the offsets of each feature's two reads.
        nodes: The `nodes` of a forest.
        roots: The first node of each tree to be asked.
        positions: The voxels' positions in the stack.
        directions: Each voxel's row of `table`.

    Returns:
        uint32 (trees, voxels): the leaf that each voxel reaches in each tree.
    """
    found = np.empty((len(roots), len(positions)), np.uint32)
    scratch = np.empty((4, _BLOCK), np.uint32)
    _walk_trees(values, table, nodes, roots, positions, directions, scratch, found)
    return found


@kernel
def _walk_trees(
    values: np.ndarray,
    table: np.ndarray,
    nodes: np.ndarray,
    roots: np.ndarray,
    positions: np.ndarray,
    directions: np.ndarray,
    scratch: np.ndarray,
    found: np.ndarray,
) -> None:
    offsets = table.reshape(-1)
    offsets_per_direction = table.shape[1] * 2
    # What is known of each voxel of the block that is still on its way.
    node_of = scratch[0]
    position_of = scratch[1]
    first_offset_of = scratch[2]
    voxel_of = scratch[3]
    for tree in range(len(roots)):
        for first in range(0, len(positions), _BLOCK):
            walking = min(_BLOCK, len(positions) - first)
            levels = _FIRST_LEVELS
            for i in range(walking):
                voxel = np.uint64(first + i)
                position = positions[voxel]
                node_of[i] = roots[tree]
                position_of[i] = position
                voxel_of[i] = voxel
                first_offset_of[i] = directions[voxel] * offsets_per_direction
            while walking:
                # Descend, with no branch and no store whose address waits for a load.
                for _ in range(levels):
                    for i in range(walking):
                        node_number = node_of[i]
                        position = position_of[i]
                        node = nodes[node_number]
                        pair = np.uint64(first_offset_of[i]) + np.uint64(2) * np.uint64(node.feature)
                        value = values[np.uint32(position + offsets[pair])]
                        other = values[np.uint32(position + offsets[pair + np.uint64(1)])]
                        goes_right = value - other > node.threshold
                        # A voxel stays at its leaf, whose child is negative. Any other child follows its parent.
                        node_of[i] = max(node.child + goes_right, np.int64(node_number))
                # Note the leaves. A voxel that has not reached one yet is written again in a later round.
                for i in range(walking):
                    found[tree, voxel_of[i]] = ~nodes[node_of[i]].child
                # Move the unfinished voxels to the front. No branch: each is copied, and a finished one is overwritten.
                unfinished = np.uint64(0)
                for i in range(walking):
                    node_number = node_of[i]
                    position = position_of[i]
                    first_offset = first_offset_of[i]
                    voxel = voxel_of[i]
                    node_of[unfinished] = node_number
                    position_of[unfinished] = position
                    first_offset_of[unfinished] = first_offset
                    voxel_of[unfinished] = voxel
                    unfinished += np.uint64(nodes[node_number].child >= 0)
                walking = int(np.int64(unfinished))
                levels = _LATER_LEVELS
