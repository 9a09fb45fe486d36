"""Mutual information between scattered samples of a fixed image and a moving volume.

The values of both images have been scaled to bins of the joint histogram, from 0 to BINS - 1.
"""

import numpy as np

from ..core.interpolation import cubic_weights, index_of, trilinear_with_gradient
from ..core.jit import inline, kernel

BINS = 32
_WINDOW_BINS = 4  # The cubic Parzen window spreads a moving value over this many bins.
_SEARCH_BINS = 8  # For the rough search, which has few samples to fill a histogram with.
_EMPTY_BIN = 1e-12  # A bin that holds no more than this is skipped, since log(0) is not finite.


@kernel
def mutual_information(
    moving: np.ndarray,
    points: np.ndarray,
    fixed_bins: np.ndarray,
    to_index: np.ndarray,
    moving_values: np.ndarray,
    point_gradients: np.ndarray,
    matrix_gradient: np.ndarray,
) -> float:
    """Mutual information and its gradients, with a cubic Parzen window on the moving side.

    Args:
        moving: The z, y, x moving volume.
        points: (n, 3) positions of the samples, in mm.
        fixed_bins: (n,) the fixed image's bin at each sample.
        to_index: 3 x 4, from a point to an x, y, z index of `moving`.
        moving_values: (n,) is filled with the moving volume's value at each sample.
        point_gradients: (n, 3) is filled with the result's gradient with respect to each sample's index.
        matrix_gradient: 3 x 4. The result's gradient with respect to `to_index` is added to it.

    Returns:
        The mutual information, in nats.
    """
    joint = np.zeros((BINS, BINS + _WINDOW_BINS - 1))
    log_ratio = np.zeros((BINS, BINS + _WINDOW_BINS - 1))
    for i in range(len(points)):
        x, y, z = index_of(to_index, points[i, 0], points[i, 1], points[i, 2])
        value, along_x, along_y, along_z = trilinear_with_gradient(moving, x, y, z)
        point_gradients[i, 0] = along_x
        point_gradients[i, 1] = along_y
        point_gradients[i, 2] = along_z
        moving_values[i] = min(max(value, 0.0), BINS - 1.0)
        first_bin = int(moving_values[i])
        weights = cubic_weights(moving_values[i] - first_bin)
        for offset in range(_WINDOW_BINS):
            joint[fixed_bins[i], first_bin + offset] += weights[offset]

    information = _information_of(joint, log_ratio)

    # The chain rule: from each sample's moving value to its index, and from there to the matrix.
    for i in range(len(points)):
        by_value = _derivative_by_value(log_ratio, fixed_bins[i], moving_values[i], len(points))
        for axis in range(3):
            point_gradients[i, axis] *= by_value
            for column in range(3):
                matrix_gradient[axis, column] += point_gradients[i, axis] * points[i, column]
            matrix_gradient[axis, 3] += point_gradients[i, axis]
    return information


@kernel
def information_of_shifts(
    moving: np.ndarray, indices: np.ndarray, fixed_bins: np.ndarray, shifts: np.ndarray, out: np.ndarray
) -> None:
    """A rough mutual information for each of many shifts by whole voxels.

    Args:
        moving: The z, y, x moving volume.
        indices: (n, 3) the x, y, z voxel of `moving` that each sample lies in before it is shifted.
        fixed_bins: (n,) the fixed image's bin at each sample.
        shifts: (shifts, 3) along x, y and z, in voxels.
        out: (shifts, 2) is filled with the information in nats, and the fraction of the samples inside `moving`.
    """
    joint = np.zeros((_SEARCH_BINS, _SEARCH_BINS))
    log_ratio = np.zeros((_SEARCH_BINS, _SEARCH_BINS))
    merged_bins = BINS // _SEARCH_BINS
    for shift in range(len(shifts)):
        joint[:] = 0
        inside = 0
        for i in range(len(indices)):
            x = indices[i, 0] + shifts[shift, 0]
            y = indices[i, 1] + shifts[shift, 1]
            z = indices[i, 2] + shifts[shift, 2]
            if 0 <= x < moving.shape[2] and 0 <= y < moving.shape[1] and 0 <= z < moving.shape[0]:
                joint[fixed_bins[i] // merged_bins, int(moving[z, y, x]) // merged_bins] += 1
                inside += 1
        out[shift, 0] = _information_of(joint, log_ratio)
        out[shift, 1] = inside / len(indices)


@inline
def _information_of(joint: np.ndarray, log_ratio: np.ndarray) -> float:
    """The mutual information of a joint histogram of counts, with the fixed image's bins as its rows.

    Fills `log_ratio` with log(p(fixed, moving) / (p(fixed) p(moving))), from which the gradient is made.
    """
    row_sums = np.zeros(joint.shape[0])
    column_sums = np.zeros(joint.shape[1])
    total = 0.0
    for row in range(joint.shape[0]):
        for column in range(joint.shape[1]):
            row_sums[row] += joint[row, column]
            column_sums[column] += joint[row, column]
            total += joint[row, column]
    information = 0.0
    for row in range(joint.shape[0]):
        for column in range(joint.shape[1]):
            if joint[row, column] > _EMPTY_BIN:
                log_ratio[row, column] = np.log(joint[row, column] * total / (row_sums[row] * column_sums[column]))
                information += joint[row, column] * log_ratio[row, column]
    return information / max(total, 1.0)


@inline
def _derivative_by_value(log_ratio: np.ndarray, fixed_bin: int, moving_value: float, samples: int) -> float:
    """How the mutual information changes with the moving value of one sample."""
    first_bin = int(moving_value)
    t = moving_value - first_bin
    # The factors are twice the derivatives of `cubic_weights`.
    doubled = (
        -((1 - t) ** 2) * log_ratio[fixed_bin, first_bin]
        + (3 * t - 4) * t * log_ratio[fixed_bin, first_bin + 1]
        + (1 + (2 - 3 * t) * t) * log_ratio[fixed_bin, first_bin + 2]
        + t * t * log_ratio[fixed_bin, first_bin + 3]
    )
    return doubled / (2 * samples)
