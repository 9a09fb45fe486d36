"""Mutual information between scattered samples of a fixed image and a moving volume. Values are in units of bins."""

import numpy as np

from ..core.jit import inline, kernel

BINS = 32
_SEARCH_BINS = 8


@inline
def _cell(position: float, length: int) -> tuple[int, float, float]:
    """The voxel before a position, the way to the next one, and 0 if the position had to be moved inside."""
    inside = min(max(position, 0.0), length - 1.001)
    return int(inside), inside - int(inside), 1.0 if inside == position else 0.0


@inline
def _information(joint: np.ndarray, log_ratio: np.ndarray) -> float:
    """Also fills in log(p(fixed, moving) / (p(fixed) p(moving))), which is the slope of the result."""
    rows, columns, total = np.zeros(joint.shape[0]), np.zeros(joint.shape[1]), 0.0
    for row in range(joint.shape[0]):
        for column in range(joint.shape[1]):
            rows[row] += joint[row, column]
            columns[column] += joint[row, column]
            total += joint[row, column]
    information = 0.0
    for row in range(joint.shape[0]):
        for column in range(joint.shape[1]):
            if joint[row, column] > 1e-12:
                log_ratio[row, column] = np.log(joint[row, column] * total / (rows[row] * columns[column]))
                information += joint[row, column] * log_ratio[row, column]
    return information / max(total, 1.0)


@kernel
def mutual_information(
    moving: np.ndarray, points: np.ndarray, fixed_bins: np.ndarray, to_index: np.ndarray,
    values: np.ndarray, by_point: np.ndarray, by_matrix: np.ndarray,
) -> float:  # fmt: skip
    """In nats, with a cubic Parzen window on the moving side. `to_index` (3 x 4) takes a point to an x, y, z index.

    Fills `by_point` with the slope along each point's index, and adds to `by_matrix` the slope along `to_index`.
    """
    joint, log_ratio = np.zeros((BINS, BINS + 3)), np.zeros((BINS, BINS + 3))
    for i in range(len(points)):
        a, b, c = points[i, 0], points[i, 1], points[i, 2]
        x, u, free_x = _cell(
            to_index[0, 0] * a + to_index[0, 1] * b + to_index[0, 2] * c + to_index[0, 3], moving.shape[2]
        )
        y, v, free_y = _cell(
            to_index[1, 0] * a + to_index[1, 1] * b + to_index[1, 2] * c + to_index[1, 3], moving.shape[1]
        )
        z, w, free_z = _cell(
            to_index[2, 0] * a + to_index[2, 1] * b + to_index[2, 2] * c + to_index[2, 3], moving.shape[0]
        )
        d00, d01 = moving[z, y, x + 1] - moving[z, y, x], moving[z, y + 1, x + 1] - moving[z, y + 1, x]
        d10, d11 = moving[z + 1, y, x + 1] - moving[z + 1, y, x], moving[z + 1, y + 1, x + 1] - moving[z + 1, y + 1, x]
        r00, r01 = moving[z, y, x] + u * d00, moving[z, y + 1, x] + u * d01
        r10, r11 = moving[z + 1, y, x] + u * d10, moving[z + 1, y + 1, x] + u * d11
        near, far = r00 + v * (r01 - r00), r10 + v * (r11 - r10)
        by_point[i, 0] = free_x * ((1 - w) * (d00 + v * (d01 - d00)) + w * (d10 + v * (d11 - d10)))
        by_point[i, 1] = free_y * ((1 - w) * (r01 - r00) + w * (r11 - r10))
        by_point[i, 2] = free_z * (far - near)
        values[i] = min(max(near + w * (far - near), 0.0), BINS - 1.0)
        first = int(values[i])
        weights = cubic_weights(values[i] - first)
        for tap in range(4):
            joint[fixed_bins[i], first + tap] += weights[tap]
    information = _information(joint, log_ratio)
    for i in range(len(points)):
        first, row = int(values[i]), fixed_bins[i]
        t = values[i] - first
        slope = (
            -((1 - t) ** 2) * log_ratio[row, first] + (3 * t - 4) * t * log_ratio[row, first + 1]
            + (1 + (2 - 3 * t) * t) * log_ratio[row, first + 2] + t * t * log_ratio[row, first + 3]
        ) / (2 * len(points))  # fmt: skip
        for axis in range(3):
            by_point[i, axis] *= slope
            for column in range(3):
                by_matrix[axis, column] += by_point[i, axis] * points[i, column]
            by_matrix[axis, 3] += by_point[i, axis]
    return information


@inline
def cubic_weights(t: float) -> tuple[float, float, float, float]:
    return (1 - t) ** 3 / 6, ((3 * t - 6) * t * t + 4) / 6, (((3 - 3 * t) * t + 3) * t + 1) / 6, t**3 / 6


@kernel
def information_of_shifts(
    moving: np.ndarray, indices: np.ndarray, fixed_bins: np.ndarray, shifts: np.ndarray, out: np.ndarray
) -> None:
    """out[shift]: a rough mutual information, and the share of the samples inside, for shifts by whole voxels."""
    joint, log_ratio = np.zeros((_SEARCH_BINS, _SEARCH_BINS)), np.zeros((_SEARCH_BINS, _SEARCH_BINS))
    merged = BINS // _SEARCH_BINS
    for shift in range(len(shifts)):
        joint[:] = 0
        count = 0
        for i in range(len(indices)):
            x, y = indices[i, 0] + shifts[shift, 0], indices[i, 1] + shifts[shift, 1]
            z = indices[i, 2] + shifts[shift, 2]
            if 0 <= x < moving.shape[2] and 0 <= y < moving.shape[1] and 0 <= z < moving.shape[0]:
                joint[fixed_bins[i] // merged, int(moving[z, y, x]) // merged] += 1
                count += 1
        out[shift, 0], out[shift, 1] = _information(joint, log_ratio), count / len(indices)


@kernel
def spline_move(
    points: np.ndarray, places: np.ndarray, coefficients: np.ndarray, moved: np.ndarray, transposed: bool
) -> None:
    """moved = points + the B-spline at `places`, in lattice units. Transposed, it spreads `moved` onto the lattice."""
    for i in range(len(points)):
        x, y, z = int(places[i, 0]), int(places[i, 1]), int(places[i, 2])
        along_x, along_y = cubic_weights(places[i, 0] - x), cubic_weights(places[i, 1] - y)
        along_z = cubic_weights(places[i, 2] - z)
        source = moved if transposed else points
        a, b, c = source[i, 0], source[i, 1], source[i, 2]
        for dz in range(4):
            for dy in range(4):
                plane, row, across = np.uint64(z + dz - 1), np.uint64(y + dy - 1), along_z[dz] * along_y[dy]
                for dx in range(4):
                    weight, column = across * along_x[dx], np.uint64(x + dx - 1)
                    if transposed:
                        coefficients[plane, row, column, 0] += weight * a
                        coefficients[plane, row, column, 1] += weight * b
                        coefficients[plane, row, column, 2] += weight * c
                    else:
                        a += weight * coefficients[plane, row, column, 0]
                        b += weight * coefficients[plane, row, column, 1]
                        c += weight * coefficients[plane, row, column, 2]
        moved[i, 0], moved[i, 1], moved[i, 2] = a, b, c
