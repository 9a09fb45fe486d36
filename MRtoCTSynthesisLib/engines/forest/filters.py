"""Separable smoothing of padded volumes."""

import numpy as np

from ...core.jit import inline, kernel
from .features import TRIANGLE


def filter_weights(shape: int, count: int) -> np.ndarray:
    """Return the `count` float32 weights of a BOX or TRIANGLE filter, which add up to 1."""
    weights = np.ones(count)
    if shape == TRIANGLE:
        places = np.arange(count)
        weights += np.minimum(places, places[::-1])
    return (weights / weights.sum()).astype(np.float32)


@inline
def correlate(source: np.ndarray, start: int, step: int, weights: np.ndarray, out: np.ndarray, length: int) -> None:
    """Filter along one axis of a flat array: out[i] is the sum over t of weights[t] * source[start + i + t * step].

    Args:
        source: The flat array.
        start: The index of the first value that out[0] reads.
        step: The distance between neighbouring taps in `source`.
        weights: An odd number of float32 weights.
        out: Receives the float32 result.
        length: How many values to compute.
    """
    for i in range(length):
        out[i] = weights[0] * np.float32(source[np.uint64(start + i)])
    for tap in range(1, len(weights) - 1, 2):  # Two taps in each pass halve the stores.
        first = start + tap * step
        weight = weights[tap]
        next_weight = weights[tap + 1]
        for i in range(length):
            value = source[np.uint64(first + i)]
            next_value = source[np.uint64(first + step + i)]
            out[i] = out[i] + weight * np.float32(value) + next_weight * np.float32(next_value)


@inline
def round_to_int32(value: np.float32) -> np.int32:
    """Round a value that has just been read from an array to the nearest integer."""
    # Adding zero keeps the read apart from the conversion. For a processor without AVX, LLVM would join the two into
    # one instruction (cvtps2dq) that crashes unless the array happens to start at a multiple of 16 bytes.
    return np.int32(np.rint(value + np.float32(0)))


@kernel
def smooth_planes(
    source: np.ndarray,
    out: np.ndarray,
    pad: np.ndarray,
    weights_z: np.ndarray,
    weights_y: np.ndarray,
    weights_x: np.ndarray,
    steps: np.ndarray,
    first: int,
    stop: int,
    after_z: np.ndarray,
    after_y: np.ndarray,
    after_x: np.ndarray,
) -> None:
    """Smooth some planes of a padded volume along z, then y, then x.

    Args:
        source: The padded volume, flat.
        out: An int16 volume of the same padded shape. Its padding is not written.
        pad: The width of the padding along z, y and x, in voxels.
        weights_z: The filter along z.
        weights_y: The filter along y.
        weights_x: The filter along x.
        steps: The distance between the taps along z, y and x, in voxels.
        first: The first plane, counted with the padding.
        stop: The plane after the last.
        after_z: float32 scratch space for one padded plane.
        after_y: float32 scratch space for one padded row.
        after_x: The same.
    """
    _, height, width = out.shape
    reach_z = len(weights_z) // 2 * steps[0]
    reach_y = len(weights_y) // 2 * steps[1]
    reach_x = len(weights_x) // 2 * steps[2]
    inner_height = height - 2 * pad[1]
    inner_width = width - 2 * pad[2]
    for z in range(first, stop):
        plane_start = ((z - reach_z) * height + pad[1] - reach_y) * width
        plane_length = (inner_height + 2 * reach_y) * width
        correlate(source, plane_start, steps[0] * height * width, weights_z, after_z, plane_length)
        for y in range(inner_height):
            row_start = y * width + pad[2] - reach_x
            correlate(after_z, row_start, steps[1] * width, weights_y, after_y, inner_width + 2 * reach_x)
            correlate(after_y, 0, steps[2], weights_x, after_x, inner_width)
            for x in range(inner_width):
                out[z, pad[1] + y, np.uint64(pad[2] + x)] = round_to_int32(after_x[x])


@kernel
def repeat_plane_edges(volume: np.ndarray, pad: np.ndarray, first: int, stop: int) -> None:
    """Fill the padding along y and x with the nearest inner voxel, in the planes of `range(first, stop)`."""
    _, height, width = volume.shape
    for z in range(first, stop):
        for y in range(pad[1], height - pad[1]):
            left = volume[z, y, pad[2]]
            right = volume[z, y, width - pad[2] - 1]
            for x in range(pad[2]):
                volume[z, y, x] = left
            for x in range(pad[2]):
                volume[z, y, np.uint64(width - pad[2] + x)] = right
        for y in range(pad[1]):
            for x in range(width):
                volume[z, y, x] = volume[z, pad[1], x]
            for x in range(width):
                volume[z, height - 1 - y, x] = volume[z, height - 1 - pad[1], x]
