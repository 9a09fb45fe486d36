"""Demons: a dense deformation between images of one contrast."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.geometry import Grid, shrink, voxels_of
from ..core.interpolation import index_of, trilinear
from ..core.jit import kernel

_COARSEST_MM = 16.0
_ITERATIONS = (10, 25, 40)  # From the finest level up; the last serves all that are coarser.
_FLUID_VOXELS = 1.5


@dataclass(frozen=True)
class Field:
    grid: Grid
    shifts: np.ndarray  # float32 (3, z, y, x): millimetres along the grid's x, y and z

    def on(self, grid: Grid) -> np.ndarray:
        """The shifts in voxels of another grid that has the same axes."""
        to_own, scale = self.grid.to_index @ np.linalg.inv(grid.to_index), grid.spacing.astype(np.float32)
        return _read(self.shifts, to_own, np.zeros((3, *grid.shape), np.float32)) / scale[:, None, None, None]


def fit_demons(
    fixed: Sequence[sitk.Image], moving: Sequence[sitk.Image], matrix: np.ndarray, finest_mm: float, smoothness: float
) -> Field:
    """Each side has one grid and an image for each contrast. `matrix` takes the shifted fixed points to moving ones."""
    field = None
    for level in reversed(range(max(0, int(np.log2(_COARSEST_MM / finest_mm))) + 1)):
        (grid, still), (other_grid, other) = (_at_level(images, finest_mm * 2**level) for images in (fixed, moving))
        shifts = np.zeros((3, *grid.shape), np.float32) if field is None else field.on(grid)
        to_moving = other_grid.to_index @ matrix @ np.linalg.inv(grid.to_index)
        for _ in range(_ITERATIONS[min(level, len(_ITERATIONS) - 1)]):
            step = _smoothed(_forces(still, _read(other, to_moving, shifts)), _FLUID_VOXELS)
            # Small steps are composed, not added, which keeps the field from folding.
            shifts = _smoothed(step + _read(shifts, np.eye(4), step), smoothness)
        field = Field(grid, shifts * grid.spacing.astype(np.float32)[:, None, None, None])
    assert field is not None
    return field


def warp(images: Sequence[sitk.Image], grid: Grid, matrix: np.ndarray, field: Field) -> list[np.ndarray]:
    """int16 volumes on the fixed `grid`. Beyond the images, which share a grid, the nearest voxel is repeated."""
    to_moving = Grid.of(images[0]).to_index @ matrix @ np.linalg.inv(grid.to_index)
    moved = _read(np.array([voxels_of(image) for image in images], np.float32), to_moving, field.on(grid))
    return list(np.rint(moved, out=moved).astype(np.int16))


def _at_level(images: Sequence[sitk.Image], millimetres: float) -> tuple[Grid, np.ndarray]:
    spacing = np.minimum(millimetres, Grid.of(images[0]).extent / 4)
    coarse = [shrink(sitk.Cast(image, sitk.sitkFloat32), spacing) for image in images]
    return Grid.of(coarse[0]), _smoothed(np.array([voxels_of(image) for image in coarse]), 0.5)


def _smoothed(volumes: np.ndarray, voxels: float) -> np.ndarray:
    return ndimage.gaussian_filter(volumes, (0, voxels, voxels, voxels), mode="nearest", truncate=2)


@kernel
def _read(volumes: np.ndarray, to_index: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Trilinear values at to_index @ (voxel + shift), for each voxel of `shifts`."""
    out = np.empty((len(volumes), *shifts.shape[1:]), np.float32)
    for z in range(shifts.shape[1]):
        for y in range(shifts.shape[2]):
            for x in range(shifts.shape[3]):
                u, v, w = index_of(to_index, x + shifts[0, z, y, x], y + shifts[1, z, y, x], z + shifts[2, z, y, x])
                for number in range(len(volumes)):
                    out[number, z, y, x] = trilinear(volumes[number], u, v, w)
    return out


@kernel
def _forces(fixed: np.ndarray, moved: np.ndarray) -> np.ndarray:
    """Thirion's force, on the mean of both images' gradients. No step is longer than a voxel."""
    count, depth, height, width = fixed.shape
    out, both = np.empty((3, depth, height, width), np.float32), fixed + moved
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                along_x = along_y = along_z = 0.0
                weight = 1e-6
                for n in range(count):
                    difference = fixed[n, z, y, x] - moved[n, z, y, x]
                    dx = (both[n, z, y, min(x + 1, width - 1)] - both[n, z, y, max(x - 1, 0)]) / 4
                    dy = (both[n, z, min(y + 1, height - 1), x] - both[n, z, max(y - 1, 0), x]) / 4
                    dz = (both[n, min(z + 1, depth - 1), y, x] - both[n, max(z - 1, 0), y, x]) / 4
                    along_x, along_y = along_x + difference * dx, along_y + difference * dy
                    along_z += difference * dz
                    weight += dx * dx + dy * dy + dz * dz + difference * difference / 4
                out[0, z, y, x], out[1, z, y, x], out[2, z, y, x] = along_x / weight, along_y / weight, along_z / weight
    return out
