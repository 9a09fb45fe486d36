"""Reading a volume between its voxels, inside a kernel.

Volumes are z, y, x arrays with at least two voxels along each axis. Positions are continuous x, y, z indices.
"""

import numpy as np

from .jit import inline

# A position is held this far below an axis's length, just short of its last voxel, so that a next voxel exists.
_SHORT_OF_THE_END = 1.001


@inline
def index_of(matrix: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Apply a matrix (3 x 4 or 4 x 4) to a point, such as `Grid.to_index` to patient coordinates."""
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )


@inline
def covers(volume: np.ndarray, x: float, y: float, z: float) -> bool:
    """Whether a position lies within the outer faces of the outermost voxels."""
    depth, height, width = volume.shape
    return bool(-0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5 and -0.5 <= z <= depth - 0.5)


@inline
def trilinear(volume: np.ndarray, x: float, y: float, z: float) -> float:
    """The value at a position. Beyond the centres of the outermost voxels it is their own value."""
    i, u = _cell(x, volume.shape[2])
    j, v = _cell(y, volume.shape[1])
    k, w = _cell(z, volume.shape[0])
    return blend(volume, i, j, k, u, v, w)


@inline
def blend(volume: np.ndarray, i: int, j: int, k: int, u: float, v: float, w: float) -> float:
    """The trilinear value within one cell, without any check of the bounds.

    Args:
        volume: The volume to read.
        i, j, k: The x, y and z index of the cell's first voxel. The next voxel along each axis must exist.
        u, v, w: The fraction of the way to the next voxel along x, y and z.
    """
    # Unsigned indices spare Numba's test for negative ones.
    x = np.uint64(i)
    y = np.uint64(j)
    z = np.uint64(k)
    one = np.uint64(1)
    near = (1 - v) * ((1 - u) * volume[z, y, x] + u * volume[z, y, x + one])
    near += v * ((1 - u) * volume[z, y + one, x] + u * volume[z, y + one, x + one])
    far = (1 - v) * ((1 - u) * volume[z + one, y, x] + u * volume[z + one, y, x + one])
    far += v * ((1 - u) * volume[z + one, y + one, x] + u * volume[z + one, y + one, x + one])
    return float((1 - w) * near + w * far)


@inline
def trilinear_with_gradient(volume: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float, float]:
    """The value at a position, and its change per voxel along x, y and z.

    Unlike `blend`, this builds the value from differences between neighbours, which the gradient needs anyway.
    Beyond the centres of the outermost voxels the volume is flat, so the gradient along that axis is zero.
    """
    i, u, inside_x = _cell_and_inside(x, volume.shape[2])
    j, v, inside_y = _cell_and_inside(y, volume.shape[1])
    k, w, inside_z = _cell_and_inside(z, volume.shape[0])
    # The cell's four edges along x, numbered by their offsets in z and y.
    edge00, slope00 = _along_edge(volume, i, j, k, u)
    edge01, slope01 = _along_edge(volume, i, j + 1, k, u)
    edge10, slope10 = _along_edge(volume, i, j, k + 1, u)
    edge11, slope11 = _along_edge(volume, i, j + 1, k + 1, u)
    near = _between(edge00, edge01, v)
    far = _between(edge10, edge11, v)
    along_x = (1 - w) * _between(slope00, slope01, v) + w * _between(slope10, slope11, v)
    along_y = (1 - w) * (edge01 - edge00) + w * (edge11 - edge10)
    along_z = far - near
    return _between(near, far, w), inside_x * along_x, inside_y * along_y, inside_z * along_z


@inline
def cubic_weights(t: float) -> tuple[float, float, float, float]:
    """The cubic B-spline's weights of nodes -1, 0, 1 and 2, for a position the fraction `t` past node 0."""
    return (
        (1 - t) ** 3 / 6,
        ((3 * t - 6) * t * t + 4) / 6,
        (((3 - 3 * t) * t + 3) * t + 1) / 6,
        t**3 / 6,
    )


@inline
def _cell(position: float, length: int) -> tuple[int, float]:
    """The voxel before a position on one axis, and the fraction of the way to the next."""
    clamped = min(max(position, 0.0), length - 1.0)
    voxel = min(int(clamped), length - 2)
    return voxel, clamped - voxel


@inline
def _cell_and_inside(position: float, length: int) -> tuple[int, float, float]:
    """Like `_cell`, with a factor for the gradient: 1 inside the volume, and 0 if the position had to be clamped."""
    clamped = min(max(position, 0.0), length - _SHORT_OF_THE_END)
    voxel = int(clamped)
    inside = 1.0 if clamped == position else 0.0
    return voxel, clamped - voxel, inside


@inline
def _along_edge(volume: np.ndarray, i: int, j: int, k: int, fraction: float) -> tuple[float, float]:
    """The value a fraction of the way from voxel i, j, k to the next along x, and the difference of the two."""
    slope = volume[k, j, i + 1] - volume[k, j, i]
    return volume[k, j, i] + fraction * slope, slope


@inline
def _between(first: float, second: float, fraction: float) -> float:
    return first + fraction * (second - first)
