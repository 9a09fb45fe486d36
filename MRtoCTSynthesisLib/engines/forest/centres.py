"""The voxels that patches must be centred on, to cover a region.

At a stride of 2 a centre stands for its own voxel and for the one before it. So the last centre along an axis may lie
one voxel beyond the image, in the stack's padding.
"""

import numpy as np

from ...core.jit import kernel
from .stack import Stack

_TILE = 32  # Centres are listed in squares of this many voxels, so that consecutive ones read nearby memory.


def list_centres(stack: Stack, region: np.ndarray, stride: np.ndarray, z: int, rows: range) -> np.ndarray:
    """List the centres in some rows of one plane that stand for a voxel of the region.

    Args:
        stack: The patient's volumes.
        region: uint8, of the stack's shape. Not zero where a prediction is wanted.
        stride: int64: the distance between centres along z, y and x, 1 or 2 voxels.
        z: The plane, a multiple of its stride.
        rows: Consecutive rows, of which the first is a multiple of its stride.

    Returns:
        The centres' uint32 positions in the stack.
    """
    positions = np.empty(len(rows) * (region.shape[2] + 1), np.uint32)
    count = _list_centres(region, z, rows.start, rows.stop, stride, stack.strides, stack.origin, positions)
    return positions[:count]


@kernel
def _list_centres(
    region: np.ndarray,
    z: int,
    first_row: int,
    stop_row: int,
    stride: np.ndarray,
    stack_strides: np.ndarray,
    origin: int,
    positions: np.ndarray,
) -> int:
    """Fill the start of `positions`, tile by tile, and return how many there are."""
    depth, height, width = region.shape
    plane_before = max(z + 1 - stride[0], 0)
    own_plane = min(z, depth - 1)
    stop_column = width + stride[2] - 1
    count = 0
    for top in range(first_row, stop_row, _TILE):
        for left in range(0, stop_column, _TILE):
            for y in range(top, min(top + _TILE, stop_row), stride[1]):
                row_before = max(y + 1 - stride[1], 0)
                row = min(y, height - 1)
                for x in range(left, min(left + _TILE, stop_column), stride[2]):
                    column_before = max(x + 1 - stride[2], 0)
                    column = min(x, width - 1)
                    needed = 0
                    for plane in (plane_before, own_plane):
                        needed |= region[plane, row_before, column_before] | region[plane, row_before, column]
                        needed |= region[plane, row, column_before] | region[plane, row, column]
                    # No branch: every centre is written, and the next overwrites one that is not needed.
                    positions[count] = origin + z * stack_strides[0] + y * stack_strides[1] + x
                    count += needed != 0
    return count
