"""The discrete cosine transform (DCT) of the cube around a voxel, for many voxels at a time."""

import numpy as np

from ...core.jit import kernel
from .filters import correlate, round_to_int32

_BATCH = 64  # Scattered cubes are transformed this many at a time.


class CubeTransform:
    """One row of a bank's `dcts`, ready to run on a flat, padded volume.

    Args:
        dct: The row.
        strides: The distance between neighbouring voxels along z, y and x in the flat volume.

    Attributes:
        channel: The channel that is transformed.
        count: The number of coefficients.
    """

    def __init__(self, dct: np.void, strides: np.ndarray) -> None:
        self.channel = int(dct["channel"])
        self.count = int(dct["count"])
        self._size = int(dct["size"])
        self._steps = strides * int(dct["step"])
        self._corner_to_centre = self._size // 2 * self._steps.sum()
        self._basis = dct_basis(self._size)
        self._frequencies = lowest_frequencies(self._size, self.count)

    def over_range(self, volume: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
        """Transform the cube around every position in `range(start, stop)`, into out[coefficient, position - start]."""
        length = stop - start
        scratch = np.empty((3, length + self._size * self._steps[1:].sum()), np.float32)
        corner = start - self._corner_to_centre
        _dct_coefficients(volume, corner, self._steps, length, self._basis, self._frequencies, scratch, out)

    def at_positions(self, volume: np.ndarray, positions: np.ndarray, out: np.ndarray) -> None:
        """Transform the cubes around scattered positions, into out[number of the position, coefficient]."""
        size = self._size
        corners = positions.astype(np.int64) - self._corner_to_centre
        cubes = np.zeros((size**3, _BATCH), np.int16)
        steps_in_cubes = np.array([size * size, size, 1]) * _BATCH
        scratch = np.empty((3, size * size * _BATCH), np.float32)
        result = np.empty((self.count, _BATCH), np.int16)
        for start in range(0, len(corners), _BATCH):
            batch = corners[start : start + _BATCH]
            _gather_cubes(volume, batch, self._steps, size, cubes)
            _dct_coefficients(cubes.ravel(), 0, steps_in_cubes, _BATCH, self._basis, self._frequencies, scratch, result)
            out[start : start + _BATCH] = result[:, : len(batch)].T


def dct_basis(size: int) -> np.ndarray:
    """Return the float32 rows of the DCT-II, scaled so that the first coefficient of a cube is its mean."""
    basis = np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size) / size
    basis[1:] *= np.sqrt(2)
    return basis.astype(np.float32)


def lowest_frequencies(size: int, count: int) -> np.ndarray:
    """Return (count, 3): the frequencies along z, y and x that have the lowest sums, in a cube of `size` voxels.

    They are sorted by z and then by y, so that neighbours can share those two passes of the transform.
    """
    lowest_first = sorted(np.ndindex(size, size, size), key=sum)
    return np.array(sorted(lowest_first[:count]), np.int64).reshape(-1, 3)


@kernel
def _dct_coefficients(
    source: np.ndarray,
    start: int,
    steps: np.ndarray,
    length: int,
    basis: np.ndarray,
    frequencies: np.ndarray,
    scratch: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set out[k, i] to coefficient k of the cube whose corner is source[start + i], and whose voxels are `steps` apart.

    `scratch` has three float32 rows of length + (the cube's size - 1) * (steps[1] + steps[2]).
    """
    span = len(basis) - 1
    after_z = scratch[0]
    after_y = scratch[1]
    after_x = scratch[2]
    previous_z = -1
    previous_y = -1
    for k in range(len(frequencies)):
        frequency_z = frequencies[k, 0]
        frequency_y = frequencies[k, 1]
        frequency_x = frequencies[k, 2]
        if frequency_z != previous_z:
            correlate(source, start, steps[0], basis[frequency_z], after_z, length + span * (steps[1] + steps[2]))
        if frequency_z != previous_z or frequency_y != previous_y:
            correlate(after_z, 0, steps[1], basis[frequency_y], after_y, length + span * steps[2])
        previous_z = frequency_z
        previous_y = frequency_y
        correlate(after_y, 0, steps[2], basis[frequency_x], after_x, length)
        for i in range(length):
            out[k, i] = round_to_int32(after_x[i])


@kernel
def _gather_cubes(source: np.ndarray, corners: np.ndarray, steps: np.ndarray, size: int, cubes: np.ndarray) -> None:
    """Copy scattered cubes side by side into cubes[voxel, cube], so that their DCTs vectorise as those of a row do."""
    for z in range(size):
        for cube in range(len(corners)):
            for y in range(size):
                start = corners[cube] + z * steps[0] + y * steps[1]
                voxel = (z * size + y) * size
                for x in range(size):
                    cubes[np.uint64(voxel + x), cube] = source[np.uint64(start + x * steps[2])]
