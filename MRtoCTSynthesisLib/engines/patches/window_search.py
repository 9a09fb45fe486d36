"""Finding the most similar patches in a window around each position, exactly."""

import numpy as np

from ...core.jit import inline, kernel
from .layout import PATCH_WIDTH

_RUN_LENGTH = 256  # Positions this close in memory are compared together, as one run of voxels.


@kernel
def nearest_in_window(
    scan: np.ndarray, atlases: np.ndarray, positions: np.ndarray, shifts: np.ndarray, offsets: np.ndarray, count: int
) -> np.ndarray:
    """Find the atlas patches with the least squared distance from each of a scan's patches.

    Args:
        scan: The scan's packed volumes.
        atlases: The atlases' volumes, packed in the same layout.
        positions: The centres of the scan's patches, in rising order.
        shifts: What is added to a position to reach each place of its window, in each atlas.
        offsets: The offsets of a patch's voxels, in memory order.
        count: How many candidates to keep for each patch, at most `len(shifts)`.

    Returns:
        (patches, count) positions in `atlases`, in no particular order.
    """
    candidates = np.zeros((len(positions), count), np.int64)
    distances = np.full((_RUN_LENGTH, count), np.inf, np.float32)  # A max-heap for each patch of the run.
    farthest = np.empty(_RUN_LENGTH, np.float32)  # The top of each heap.
    # Squared differences summed over z, y and the inputs. Neighbouring patches share these sums.
    column_sums = np.empty(_RUN_LENGTH + PATCH_WIDTH - 1, np.float32)
    first = 0
    while first < len(positions):
        end = first
        while end < len(positions) and positions[end] - positions[first] < _RUN_LENGTH:
            end += 1
        columns = positions[end - 1] - positions[first] + PATCH_WIDTH
        distances[:] = np.inf
        farthest[:] = np.inf
        for shift in shifts:
            for x in range(columns):
                column_sums[x] = 0
            # Unsigned indices spare Numba's test for negative ones, which would keep the loop from being vectorised.
            for row in range(0, len(offsets), PATCH_WIDTH):
                start = positions[first] + offsets[row]
                for x in range(columns):
                    difference = np.int32(scan[np.uint64(start + x)] - atlases[np.uint64(start + shift + x)])
                    column_sums[x] += np.float32(difference) ** 2
            for i in range(end - first):
                x = positions[first + i] - positions[first]
                distance = column_sums[np.uint64(x)] + column_sums[np.uint64(x + 1)] + column_sums[np.uint64(x + 2)]
                if distance < farthest[i]:
                    _replace_farthest(distances, i, candidates, first + i, distance, positions[first + i] + shift)
                    farthest[i] = distances[i, 0]
        first = end
    return candidates


@inline
def _replace_farthest(
    distances: np.ndarray, heap: int, candidates: np.ndarray, patch: int, distance: float, position: int
) -> None:
    """Drop the top of the max-heap `distances[heap]` and sift a new entry down. `candidates[patch]` moves along."""
    count = distances.shape[1]
    node = 0
    while 2 * node + 1 < count:
        left = 2 * node + 1
        right = min(left + 1, count - 1)
        right_is_farther = distances[heap, right] > distances[heap, left]
        child = left + right_is_farther  # Chosen without a branch.
        if distances[heap, child] <= distance:
            break
        distances[heap, node] = distances[heap, child]
        candidates[patch, node] = candidates[patch, child]
        node = child
    distances[heap, node] = distance
    candidates[patch, node] = position
