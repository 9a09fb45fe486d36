"""Reading a volume between its voxels, inside a kernel."""

import numpy as np

from .jit import inline


@inline
def covers(volume: np.ndarray, x: float, y: float, z: float) -> bool:
    """Whether an index lies within the outer faces of the outermost voxels."""
    return (
        -0.5 <= x <= volume.shape[2] - 0.5 and -0.5 <= y <= volume.shape[1] - 0.5 and -0.5 <= z <= volume.shape[0] - 0.5
    )


@inline
def trilinear(volume: np.ndarray, x: float, y: float, z: float) -> float:
    """Beyond the outermost voxels' centres, their own value."""
    x, y = min(max(x, 0.0), volume.shape[2] - 1.0), min(max(y, 0.0), volume.shape[1] - 1.0)
    z = min(max(z, 0.0), volume.shape[0] - 1.0)
    i, j, k = min(int(x), volume.shape[2] - 2), min(int(y), volume.shape[1] - 2), min(int(z), volume.shape[0] - 2)
    return blend(volume, i, j, k, x - i, y - j, z - k)


@inline
def blend(volume: np.ndarray, i: int, j: int, k: int, u: float, v: float, w: float) -> float:
    """Between voxel i, j, k and the next along x, y and z, which must all exist."""
    a, b, c, one = np.uint64(k), np.uint64(j), np.uint64(i), np.uint64(1)
    near = (1 - v) * ((1 - u) * volume[a, b, c] + u * volume[a, b, c + one])
    near += v * ((1 - u) * volume[a, b + one, c] + u * volume[a, b + one, c + one])
    far = (1 - v) * ((1 - u) * volume[a + one, b, c] + u * volume[a + one, b, c + one])
    far += v * ((1 - u) * volume[a + one, b + one, c] + u * volume[a + one, b + one, c + one])
    return float((1 - w) * near + w * far)


@inline
def index_of(matrix: np.ndarray, a: float, b: float, c: float) -> tuple[float, float, float]:
    return (
        matrix[0, 0] * a + matrix[0, 1] * b + matrix[0, 2] * c + matrix[0, 3],
        matrix[1, 0] * a + matrix[1, 1] * b + matrix[1, 2] * c + matrix[1, 3],
        matrix[2, 0] * a + matrix[2, 1] * b + matrix[2, 2] * c + matrix[2, 3],
    )
