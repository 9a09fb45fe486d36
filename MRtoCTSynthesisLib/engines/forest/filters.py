"""Separable filters on flat, padded volumes: smoothing, and the DCT of a sliding patch."""

import numpy as np

from ...core.jit import inline, kernel


@inline
def _correlate(source: np.ndarray, start: int, step: int, taps: np.ndarray, out: np.ndarray, length: int) -> None:
    """out[i] = sum of taps[t] * source[start + i + t * step]. Unsigned indices let the loops vectorise."""
    for i in range(length):
        out[i] = taps[0] * np.float32(source[np.uint64(start + i)])
    for tap in range(1, len(taps) - 1, 2):  # An odd number of taps; two a pass halve the stores.
        first, weight, next_weight = start + tap * step, taps[tap], taps[tap + 1]
        for i in range(length):
            here, after = source[np.uint64(first + i)], source[np.uint64(first + step + i)]
            out[i] = out[i] + weight * np.float32(here) + next_weight * np.float32(after)


@kernel
def smooth_planes(
    source: np.ndarray, out: np.ndarray, pad: np.ndarray, taps_z: np.ndarray, taps_y: np.ndarray, taps_x: np.ndarray,
    steps: np.ndarray, first: int, last: int, across_z: np.ndarray, row: np.ndarray, result: np.ndarray,
) -> None:  # fmt: skip
    """Filter the inner voxels of planes first..last of the flat `source` into the 3-D `out`."""
    _, height, width = out.shape
    reach_z, reach_y = len(taps_z) // 2 * steps[0], len(taps_y) // 2 * steps[1]
    reach_x = len(taps_x) // 2 * steps[2]
    inner_height, inner_width = height - 2 * pad[1], width - 2 * pad[2]
    for z in range(first, last):
        start = ((z - reach_z) * height + pad[1] - reach_y) * width
        _correlate(source, start, steps[0] * height * width, taps_z, across_z, (inner_height + 2 * reach_y) * width)
        for y in range(inner_height):
            _correlate(across_z, y * width + pad[2] - reach_x, steps[1] * width, taps_y, row, inner_width + 2 * reach_x)
            _correlate(row, 0, steps[2], taps_x, result, inner_width)
            for x in range(inner_width):
                out[z, pad[1] + y, np.uint64(pad[2] + x)] = np.int32(np.rint(result[x]))


@kernel
def repeat_plane_edges(volume: np.ndarray, pad: np.ndarray, first: int, last: int) -> None:
    """Fill the padding of planes first..last with their nearest inner voxels."""
    _, height, width = volume.shape
    for z in range(first, last):
        for y in range(pad[1], height - pad[1]):
            left, right = volume[z, y, pad[2]], volume[z, y, width - pad[2] - 1]
            for x in range(pad[2]):
                volume[z, y, x] = left
            for x in range(pad[2]):
                volume[z, y, np.uint64(width - pad[2] + x)] = right
        for y in range(pad[1]):
            for x in range(width):
                volume[z, y, x] = volume[z, pad[1], x]
            for x in range(width):
                volume[z, height - 1 - y, x] = volume[z, height - 1 - pad[1], x]


def dct_basis(size: int) -> np.ndarray:
    """Rows of the DCT-II, scaled so that the first coefficient of a patch is its mean."""
    basis = np.cos(np.pi * np.outer(np.arange(size), np.arange(size) + 0.5) / size) / size
    basis[1:] *= np.sqrt(2)
    return basis.astype(np.float32)


def lowest_frequencies(size: int, count: int) -> np.ndarray:
    """(count, 3), in an order in which neighbours share their z and y passes."""
    return np.array(sorted(sorted(np.ndindex(size, size, size), key=sum)[:count]), np.int64).reshape(-1, 3)


@kernel
def dct_coefficients(
    source: np.ndarray, start: int, steps: np.ndarray, length: int, basis: np.ndarray, frequencies: np.ndarray,
    work: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """out[k, i]: coefficient k of the patch that starts at source[start + i], and whose voxels lie `steps` apart.

    `work` has three rows of length + (patch size - 1) * (steps[1] + steps[2]).
    """
    span = len(basis) - 1
    across_z, across_y, result = work[0], work[1], work[2]
    done_z, done_y = -1, -1
    for k in range(len(frequencies)):
        u, v, w = frequencies[k, 0], frequencies[k, 1], frequencies[k, 2]
        if u != done_z:
            _correlate(source, start, steps[0], basis[u], across_z, length + span * (steps[1] + steps[2]))
        if u != done_z or v != done_y:
            _correlate(across_z, 0, steps[1], basis[v], across_y, length + span * steps[2])
        done_z, done_y = u, v
        _correlate(across_y, 0, steps[2], basis[w], result, length)
        for i in range(length):
            out[k, i] = np.int32(np.rint(result[i]))


@kernel
def gather_patches(source: np.ndarray, corners: np.ndarray, steps: np.ndarray, size: int, patches: np.ndarray) -> None:
    """Scattered patches side by side, in `patches[voxel, patch]`, so that their DCTs vectorise as a row's do."""
    for z in range(size):
        for patch in range(len(corners)):
            for y in range(size):
                start, voxel = corners[patch] + z * steps[0] + y * steps[1], (z * size + y) * size
                for x in range(size):
                    patches[np.uint64(voxel + x), patch] = source[np.uint64(start + x * steps[2])]
