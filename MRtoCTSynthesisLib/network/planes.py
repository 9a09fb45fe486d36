"""Between volumes and the network: what goes in, what comes out, and the slope of the loss.

The last layer holds three values for each voxel: the target, the log-odds of bone, and the log of its error's bound.
"""

import numpy as np

from ..jit import kernel
from .layers import SLICES

COVERAGE = 0.9  # The share of errors that the bound is trained to cover.
_INPUT_UNIT, _TARGET_UNIT = 400.0, 500.0
_LEAST_ERROR = 0.01
_FAR_MM = 5.0
_BONE_WEIGHT, _BOUND_WEIGHT = 1.2, 0.3


def slice_offsets(thickness: float) -> np.ndarray:
    far = max(2, round(_FAR_MM / thickness))
    return np.array([-far, -1, 0, 1, far])


@kernel
def read_input(
    volume: np.ndarray, planes: np.ndarray, rows: np.ndarray, columns: np.ndarray, gain: float, image: int,
    out: np.ndarray,
) -> None:  # fmt: skip
    """Offsets along each axis into the flat `volume`, so that a plane can be cut, mirrored or turned."""
    scale = np.float32(gain / _INPUT_UNIT)
    for y in range(len(rows)):
        for x in range(len(columns)):
            for z in range(SLICES):
                value = volume[np.uint64(planes[z] + rows[y] + columns[x])]
                out[y, x, np.uint64(image * SLICES + z)] = np.float32(value) * scale - np.float32(1)


@kernel
def write_output(result: np.ndarray, top: int, left: int, values: np.ndarray, log_bounds: np.ndarray) -> None:
    """Into one plane of each, whose voxel (top, left) is the result's first."""
    for y in range(max(top, 0), min(top + 2 * len(result) - 4, values.shape[0])):
        for x in range(max(left, 0), min(left + 2 * result.shape[1] - 4, values.shape[1])):
            row, column = np.uint64((y - top >> 1) + 1), np.uint64((x - left >> 1) + 1)
            voxel = np.uint64(2 * (y - top & 1) + (x - left & 1))
            values[y, np.uint64(x)] = result[row, column, voxel] * np.float32(_TARGET_UNIT)
            log_bounds[y, np.uint64(x)] = result[row, column, voxel + np.uint64(8)] + np.float32(np.log(_TARGET_UNIT))


@kernel
def loss_slopes(
    result: np.ndarray, target: np.ndarray, trusted: np.ndarray, rows: np.ndarray, columns: np.ndarray, bone: float,
    slopes: np.ndarray,
) -> None:  # fmt: skip
    """Of the absolute error, the cross-entropy of being above `bone` if that is finite, and the bound's pinball loss.

    `rows` and `columns` are offsets into the flat plane, and negative outside it.
    """
    for y in range(len(rows)):
        for x in range(len(columns)):
            if rows[y] < 0 or columns[x] < 0 or not trusted[rows[y] + columns[x]]:
                continue
            true, row, column, voxel = target[rows[y] + columns[x]], y // 2 + 1, x // 2 + 1, 2 * (y & 1) + (x & 1)
            error = result[row, column, voxel] - np.float32(true / _TARGET_UNIT)
            slopes[row, column, voxel] = np.float32(error > 0) - np.float32(error < 0)
            if bone < np.inf:
                odds_against = np.exp(
                    min(np.float32(3) - np.float32(4) * result[row, column, 4 + voxel], np.float32(20))
                )
                slopes[row, column, 4 + voxel] = _BONE_WEIGHT * (1 / (1 + odds_against) - (true > bone))
            covered = np.exp(result[row, column, 8 + voxel]) > max(abs(error), _LEAST_ERROR)
            slopes[row, column, 8 + voxel] = _BOUND_WEIGHT * (covered - COVERAGE)
