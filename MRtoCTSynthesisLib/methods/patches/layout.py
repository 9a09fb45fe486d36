"""Volumes as one flat array, in which a patch is a list of offsets, and patches blended back into a volume."""

import threading
from collections.abc import Callable, Sequence

import numpy as np
from scipy import ndimage

from ...core.geometry import Grid, voxels_of
from ...core.jit import kernel
from ...core.parallel import parallel_map
from ...core.progress import Progress
from ...engines.forest.traversal import add_patches, average_patches
from ...preprocessing.prepare import PreparedScan
from ..protocol import Synthesis

PATCH_VOXELS = 27
_CHUNK = 4096


class Layout:
    def __init__(self, grid: Grid, reach: Sequence[int] | np.ndarray = (0, 0, 0)) -> None:
        """Patches may be centred up to `reach` voxels outside the grid, along z, y and x."""
        self.grid, self.pad = grid, np.add(reach, 1)
        self.shape = tuple(grid.shape + 2 * self.pad)
        self.size = int(np.prod(self.shape))
        self.strides = np.array([self.shape[1] * self.shape[2], self.shape[2], 1])

    def pack(self, volumes: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([np.pad(volume, self.pad[:, None], "edge").ravel() for volume in volumes])

    def cube(self, reach: Sequence[int] | np.ndarray) -> np.ndarray:
        return (np.indices(2 * np.array(reach) + 1).reshape(3, -1).T - reach) @ self.strides

    def patch(self, volumes: int = 1) -> np.ndarray:
        """The offsets of a patch that runs through this many packed volumes."""
        return (self.size * np.arange(volumes)[:, None] + self.cube((1, 1, 1))).ravel()

    def positions(self, voxels: np.ndarray) -> np.ndarray:
        return (voxels + self.pad) @ self.strides


def blend(
    scan: PreparedScan,
    layout: Layout,
    overlap: str,
    background: int,
    patches_at: Callable[[np.ndarray], np.ndarray],
    progress: Progress,
) -> Synthesis:
    """The mean of overlapping patches. `patches_at(positions)` gives what `mix` does."""
    region = voxels_of(scan.region)
    centres = layout.positions(_centres(region, overlap))
    sums, offsets, lock = np.zeros((2, layout.size), np.int32), layout.patch()[None].astype(np.uint32), threading.Lock()

    def add(first: int) -> None:
        positions = centres[first : first + _CHUNK]
        for patches, total in zip(patches_at(positions), sums, strict=True):
            with lock:
                add_patches(patches, positions.astype(np.uint32), np.zeros(len(positions), np.uint32), offsets, total)

    parallel_map(add, range(0, len(centres), _CHUNK), progress)
    volumes = np.empty((2, *region.shape), np.int16)
    for total, outside, volume in zip(sums, (background, 0), volumes, strict=True):
        average_patches(total.reshape(layout.shape)[layout.pad[0] :], layout.pad, region, outside, volume)
    return Synthesis(*map(scan.grid.image, volumes))


def _centres(region: np.ndarray, overlap: str) -> np.ndarray:
    """Voxels, in memory order, whose patches cover the region."""
    if overlap == "all":
        return np.argwhere(region)
    z, y, x = np.ix_(*(np.arange(length).astype(np.uint8) & 1 for length in region.shape))
    skipped = z | y | x if overlap == "eighth" else z ^ y ^ x
    return np.argwhere(ndimage.maximum_filter(region, 3 if overlap == "eighth" else (1, 1, 3)) > skipped)


@kernel
def mix(values: np.ndarray, found: np.ndarray, offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """int16 (2, n, 27): the weighted mean of the patches at `found` (n, k), and their mean distance from it."""
    mixed = np.empty((2, len(found), PATCH_VOXELS), np.int16)
    mean, spread = np.empty(PATCH_VOXELS), np.empty(PATCH_VOXELS)
    for i in range(len(found)):
        mean[:] = 0
        spread[:] = 0
        for k in range(found.shape[1]):
            if weights[i, k] > 0:
                for voxel in range(PATCH_VOXELS):
                    mean[voxel] += weights[i, k] * values[found[i, k] + offsets[voxel]]
        for k in range(found.shape[1]):
            if weights[i, k] > 0:
                for voxel in range(PATCH_VOXELS):
                    spread[voxel] += weights[i, k] * abs(values[found[i, k] + offsets[voxel]] - mean[voxel])
        for voxel in range(PATCH_VOXELS):
            mixed[0, i, voxel], mixed[1, i, voxel] = np.rint(mean[voxel]), np.rint(spread[voxel])
    return mixed
