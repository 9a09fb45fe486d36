"""The most alike patches in a window around each position of the warped atlases."""

import numpy as np

from ...core.jit import inline, kernel

_SPAN = 256  # Positions this close in memory are compared together, as one run of voxels.


@kernel
def nearest_patches(
    own: np.ndarray, values: np.ndarray, positions: np.ndarray, starts: np.ndarray, offsets: np.ndarray, count: int
) -> np.ndarray:
    """For each of the rising `positions`, the `count` of position + `starts` whose patches are most like its own."""
    found, distances = np.zeros((len(positions), count), np.int64), np.full((_SPAN, count), np.inf, np.float32)
    columns, worst = np.empty(_SPAN + 2, np.float32), np.empty(_SPAN, np.float32)
    first = 0
    while first < len(positions):
        last = first
        while last < len(positions) and positions[last] - positions[first] < _SPAN:
            last += 1
        length = positions[last - 1] - positions[first] + 3
        distances[:], worst[:] = np.inf, np.inf
        for start in starts:
            for x in range(length):
                columns[x] = 0
            for row in range(0, len(offsets), 3):  # Neighbouring patches share these sums over z and y.
                here = positions[first] + offsets[row]
                for x in range(length):
                    columns[x] += (
                        np.float32(np.int32(own[np.uint64(here + x)] - values[np.uint64(here + start + x)])) ** 2
                    )
            for i in range(last - first):
                x = positions[first + i] - positions[first]
                distance = columns[np.uint64(x)] + columns[np.uint64(x + 1)] + columns[np.uint64(x + 2)]
                if distance < worst[i]:
                    _replace_worst(distances, i, found, first + i, distance, positions[first + i] + start)
                    worst[i] = distances[i, 0]
        first = last
    return found


@inline
def _replace_worst(heaps: np.ndarray, heap: int, found: np.ndarray, row: int, distance: float, position: int) -> None:
    at, count = 0, heaps.shape[1]
    while 2 * at + 1 < count:
        child = 2 * at + 1
        child += heaps[heap, min(child + 1, count - 1)] > heaps[heap, child]
        if heaps[heap, child] <= distance:
            break
        heaps[heap, at], found[row, at] = heaps[heap, child], found[row, child]
        at = child
    heaps[heap, at], found[row, at] = distance, position
