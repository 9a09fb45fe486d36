"""Between volumes and the network: what goes in, what comes out, and the slope of the loss.

The last layer holds three values for each voxel: the target, the log-odds of bone, and the log of its error's bound.
"""

import numpy as np

from ...core.jit import inline, kernel
from .layers import SLICES

COVERAGE = 0.9  # The share of errors that the bound is trained to cover.
_INPUT_UNIT, _TARGET_UNIT = 400.0, 500.0
_LEAST_ERROR = 0.01
_FAR_MM = 5.0
_BONE_WEIGHT, _BOUND_WEIGHT = 1.2, 0.3


def slice_offsets(thickness: float) -> np.ndarray:
    far = max(2, round(_FAR_MM / thickness))
    return np.array([-far, -1, 0, 1, far])


@inline
def _place(view: np.ndarray, y: int, x: int) -> tuple[int, int]:
    """`view` (2 x 3) takes a pixel of the network's plane to a row and a column of the slice."""
    row, column = view[0, 0] * y + view[0, 1] * x + view[0, 2], view[1, 0] * y + view[1, 1] * x + view[1, 2]
    return int(np.rint(row)), int(np.rint(column))


@kernel
def read_input(
    volume: np.ndarray, slices: np.ndarray, view: np.ndarray, gain: float, image: int, out: np.ndarray
) -> None:
    """Fills one image's channels, with the border. Beyond the volume its nearest voxel is repeated."""
    (depth, height, width), scale, flat = volume.shape, np.float32(gain / _INPUT_UNIT), volume.ravel()
    starts = np.empty(SLICES, np.int64)
    for z in range(SLICES):
        starts[z] = min(max(slices[z], 0), depth - 1) * height * width
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            row, column = _place(view, y - 1, x - 1)
            at = min(max(row, 0), height - 1) * width + min(max(column, 0), width - 1)
            for z in range(SLICES):
                out[y, x, np.uint64(image * SLICES + z)] = np.float32(
                    flat[np.uint64(starts[z] + at)]
                ) * scale - np.float32(1)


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
    result: np.ndarray, target: np.ndarray, trusted: np.ndarray, view: np.ndarray, bone: float, slopes: np.ndarray
) -> None:
    """Of the absolute error, the cross-entropy of being above a finite `bone`, and the bound's pinball loss."""
    for y in range(2 * result.shape[0] - 4):
        for x in range(2 * result.shape[1] - 4):
            j, i = _place(view, y, x)
            if not (0 <= j < target.shape[0] and 0 <= i < target.shape[1] and trusted[j, i]):
                continue
            true, row, column, voxel = target[j, i], y // 2 + 1, x // 2 + 1, 2 * (y & 1) + (x & 1)
            error = result[row, column, voxel] - np.float32(true / _TARGET_UNIT)
            slopes[row, column, voxel] = np.float32(error > 0) - np.float32(error < 0)
            if bone < np.inf:
                odds_against = np.exp(
                    min(np.float32(3) - np.float32(4) * result[row, column, 4 + voxel], np.float32(20))
                )
                slopes[row, column, 4 + voxel] = _BONE_WEIGHT * (1 / (1 + odds_against) - (true > bone))
            covered = np.exp(result[row, column, 8 + voxel]) > max(abs(error), _LEAST_ERROR)
            slopes[row, column, 8 + voxel] = _BOUND_WEIGHT * (covered - COVERAGE)
