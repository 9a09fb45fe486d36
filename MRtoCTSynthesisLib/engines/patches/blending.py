"""From weighted candidates to one patch, and from overlapping patches to a volume."""

import threading
from collections.abc import Callable

import numpy as np
from scipy import ndimage

from ...core.jit import kernel
from ...core.parallel import parallel_map
from ...core.progress import Progress
from ..overlap import add_patches, average_patches
from .layout import PATCH_VOXELS, PATCH_WIDTH, Layout

# Takes rising positions in a layout, and returns what `mix_candidates` does for the patches there.
PatchPredictor = Callable[[np.ndarray], np.ndarray]

_PATCHES_PER_TASK = 4096  # What one thread predicts at a time.


@kernel
def mix_candidates(values: np.ndarray, candidates: np.ndarray, offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average each patch's candidates by their weights.

    Args:
        values: The flat array that holds the candidates.
        candidates: (patches, candidates) positions in `values`.
        offsets: The 27 offsets from a candidate's position to the voxels that are averaged.
        weights: (patches, candidates). Each row adds up to 1.

    Returns:
        int16 (2, patches, 27): the weighted mean, and the candidates' weighted mean absolute distance from it.
    """
    mixed = np.empty((2, len(candidates), PATCH_VOXELS), np.int16)
    mean = np.empty(PATCH_VOXELS)
    spread = np.empty(PATCH_VOXELS)
    for patch in range(len(candidates)):
        mean[:] = 0
        spread[:] = 0
        for k in range(candidates.shape[1]):
            if weights[patch, k] > 0:
                for voxel in range(PATCH_VOXELS):
                    mean[voxel] += weights[patch, k] * values[candidates[patch, k] + offsets[voxel]]
        for k in range(candidates.shape[1]):
            if weights[patch, k] > 0:
                for voxel in range(PATCH_VOXELS):
                    deviation = values[candidates[patch, k] + offsets[voxel]] - mean[voxel]
                    spread[voxel] += weights[patch, k] * abs(deviation)
        for voxel in range(PATCH_VOXELS):
            mixed[0, patch, voxel] = np.rint(mean[voxel])
            mixed[1, patch, voxel] = np.rint(spread[voxel])
    return mixed


def blend_patches(
    region: np.ndarray, layout: Layout, overlap: str, background: int, predict: PatchPredictor, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Cover a region with predicted patches, and average them where they overlap.

    Args:
        region: uint8 volume, 1 where to predict and 0 elsewhere.
        layout: The layout in which `predict` takes its positions.
        overlap: The share of the voxels that a patch is centred on: "eighth", "half" or "all".
        background: The value outside the region.
        predict: Makes the patches. It is called from several threads.
        progress: Advanced as patches are predicted.

    Returns:
        Two int16 volumes: the prediction, and its spread, which is 0 outside the region.
    """
    centres = layout.positions(_patch_centres(region, overlap))
    value_sums, spread_sums = np.zeros((2, layout.size), np.int32)
    # The kernel can turn each patch to its own direction. Here all have the same one.
    offsets_by_direction = layout.patch_offsets()[None].astype(np.uint32)
    lock = threading.Lock()

    def predict_and_add(first: int) -> None:
        positions = centres[first : first + _PATCHES_PER_TASK]
        means, spreads = predict(positions)
        positions = positions.astype(np.uint32)
        directions = np.zeros(len(positions), np.uint32)
        with lock:
            add_patches(means, positions, directions, offsets_by_direction, value_sums)
            add_patches(spreads, positions, directions, offsets_by_direction, spread_sums)

    parallel_map(predict_and_add, range(0, len(centres), _PATCHES_PER_TASK), progress)
    return _average(value_sums, layout, region, background), _average(spread_sums, layout, region, 0)


def _average(sums: np.ndarray, layout: Layout, region: np.ndarray, outside: int) -> np.ndarray:
    volume = np.empty(region.shape, np.int16)
    from_first_plane = sums.reshape(layout.shape)[layout.padding[0] :]
    average_patches(from_first_plane, layout.padding, region, outside, volume)
    return volume


def _patch_centres(region: np.ndarray, overlap: str) -> np.ndarray:
    """The (n, 3) voxels, in memory order, whose patches cover the region."""
    if overlap == "all":
        return np.argwhere(region)
    odd_z, odd_y, odd_x = np.ix_(*(np.arange(length).astype(np.uint8) & 1 for length in region.shape))
    # The region is grown, because the patch that covers a voxel on its edge may be centred just outside it.
    if overlap == "eighth":
        skipped = odd_z | odd_y | odd_x  # Leaves every second voxel along each axis.
        grown = ndimage.maximum_filter(region, PATCH_WIDTH)
    else:
        skipped = odd_z ^ odd_y ^ odd_x  # Leaves a chequerboard.
        grown = ndimage.maximum_filter(region, (1, 1, PATCH_WIDTH))
    return np.argwhere(grown > skipped)  # Both are 0 or 1: in the grown region, and not skipped.
