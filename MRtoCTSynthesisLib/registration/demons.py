"""Demons registration: a dense deformation between images of one contrast."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.geometry import Grid, voxels_of
from ..core.interpolation import index_of, trilinear
from ..core.jit import kernel
from .pyramid import shrink_for_level

_COARSEST_MM = 16.0  # The spacing doubles from level to level, up to this.
_ITERATIONS = (10, 25, 40)  # From the finest level up; the last serves all that are coarser.
_IMAGE_SIGMA_VOXELS = 0.5  # Smooths the images of each level.
_FLUID_SIGMA_VOXELS = 1.5  # Smooths each update of the field.
_LEAST_DENOMINATOR = 1e-6  # Where both images are flat and equal, the force is then zero and not 0 / 0.


@dataclass(frozen=True)
class Field:
    """A displacement field.

    Attributes:
        grid: Where the displacements are given, in the fixed image.
        shifts: float32 (3, z, y, x): the displacements along the grid's x, y and z, in mm.
    """

    grid: Grid
    shifts: np.ndarray

    def on(self, grid: Grid) -> np.ndarray:
        """The displacements at the voxels of another grid that has the same axes, in units of those voxels."""
        to_own_index = self.grid.to_index @ np.linalg.inv(grid.to_index)
        no_shifts = np.zeros((3, *grid.shape), np.float32)
        return _read_shifted(self.shifts, to_own_index, no_shifts) / _mm_per_voxel(grid)


def fit_demons(
    fixed: Sequence[sitk.Image], moving: Sequence[sitk.Image], matrix: np.ndarray, finest_mm: float, smoothness: float
) -> Field:
    """Find the deformation that makes the moving images' intensities match the fixed ones', from coarse to fine.

    Args:
        fixed: One image for each contrast, all on one grid.
        moving: The same contrasts on the same intensity scale, all on one grid.
        matrix: 4 x 4, takes the displaced fixed points to moving ones.
        finest_mm: The spacing of the last level.
        smoothness: The sigma of the Gaussian that smooths the whole field after each update, in voxels of the level.

    Returns:
        The displacements, on the last level's grid.
    """
    coarsest_level = max(0, int(np.log2(_COARSEST_MM / finest_mm)))
    field = None
    for level in range(coarsest_level, -1, -1):
        spacing_mm = finest_mm * 2**level
        grid, fixed_volumes = _at_level(fixed, spacing_mm)
        moving_grid, moving_volumes = _at_level(moving, spacing_mm)
        to_moving_index = _index_matrix(grid, matrix, moving_grid)
        shifts = np.zeros((3, *grid.shape), np.float32) if field is None else field.on(grid)
        iterations = _ITERATIONS[min(level, len(_ITERATIONS) - 1)]
        for _ in range(iterations):
            warped = _read_shifted(moving_volumes, to_moving_index, shifts)
            update = _smoothed(_forces(fixed_volumes, warped), _FLUID_SIGMA_VOXELS)
            # Small updates are composed, not added, which keeps the field from folding.
            composed = update + _read_shifted(shifts, np.eye(4), update)
            shifts = _smoothed(composed, smoothness)
        field = Field(grid, shifts * _mm_per_voxel(grid))
    assert field is not None
    return field


def warp(images: Sequence[sitk.Image], grid: Grid, matrix: np.ndarray, field: Field) -> list[np.ndarray]:
    """Resample moving images through a deformation. Beyond them, the nearest voxel is repeated.

    Args:
        images: Images that share one grid.
        grid: The fixed images' grid.
        matrix: The one that `fit_demons` was given.
        field: Its result.

    Returns:
        An int16 z, y, x volume on `grid` for each image.
    """
    volumes = np.array([voxels_of(image) for image in images], np.float32)
    warped = _read_shifted(volumes, _index_matrix(grid, matrix, Grid.of(images[0])), field.on(grid))
    np.rint(warped, out=warped)
    return list(warped.astype(np.int16))


def _index_matrix(fixed: Grid, matrix: np.ndarray, moving: Grid) -> np.ndarray:
    """`matrix` as it acts between the indices of two grids."""
    return moving.to_index @ matrix @ np.linalg.inv(fixed.to_index)


def _mm_per_voxel(grid: Grid) -> np.ndarray:
    """The spacing, shaped to scale (3, z, y, x) displacements."""
    return grid.spacing.astype(np.float32)[:, None, None, None]


def _at_level(images: Sequence[sitk.Image], spacing_mm: float) -> tuple[Grid, np.ndarray]:
    """A level's grid, and its float32 (contrasts, z, y, x) volumes."""
    coarse = [shrink_for_level(sitk.Cast(image, sitk.sitkFloat32), spacing_mm) for image in images]
    volumes = np.array([voxels_of(image) for image in coarse])
    return Grid.of(coarse[0]), _smoothed(volumes, _IMAGE_SIGMA_VOXELS)


def _smoothed(volumes: np.ndarray, sigma: float) -> np.ndarray:
    return ndimage.gaussian_filter(volumes, (0, sigma, sigma, sigma), mode="nearest", truncate=2)


@kernel
def _read_shifted(volumes: np.ndarray, to_index: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """The trilinear values of each volume at to_index @ (voxel + shift), for each voxel of `shifts`."""
    out = np.empty((len(volumes), *shifts.shape[1:]), np.float32)
    for z in range(shifts.shape[1]):
        for y in range(shifts.shape[2]):
            for x in range(shifts.shape[3]):
                i, j, k = index_of(to_index, x + shifts[0, z, y, x], y + shifts[1, z, y, x], z + shifts[2, z, y, x])
                for volume in range(len(volumes)):
                    out[volume, z, y, x] = trilinear(volumes[volume], i, j, k)
    return out


@kernel
def _forces(fixed: np.ndarray, warped: np.ndarray) -> np.ndarray:
    """Thirion's force in voxels, on the mean of both images' gradients, with all contrasts taken together.

    It is difference * gradient / (|gradient|^2 + difference^2 / 4), and so never longer than one voxel.
    """
    contrasts, depth, height, width = fixed.shape
    forces = np.empty((3, depth, height, width), np.float32)
    summed = fixed + warped
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                along_x = 0.0
                along_y = 0.0
                along_z = 0.0
                denominator = _LEAST_DENOMINATOR
                for n in range(contrasts):
                    difference = fixed[n, z, y, x] - warped[n, z, y, x]
                    # Central differences span two voxels, and the sum holds two images.
                    dx = (summed[n, z, y, min(x + 1, width - 1)] - summed[n, z, y, max(x - 1, 0)]) / 4
                    dy = (summed[n, z, min(y + 1, height - 1), x] - summed[n, z, max(y - 1, 0), x]) / 4
                    dz = (summed[n, min(z + 1, depth - 1), y, x] - summed[n, max(z - 1, 0), y, x]) / 4
                    along_x += difference * dx
                    along_y += difference * dy
                    along_z += difference * dz
                    denominator += dx * dx + dy * dy + dz * dz + difference * difference / 4
                forces[0, z, y, x] = along_x / denominator
                forces[1, z, y, x] = along_y / denominator
                forces[2, z, y, x] = along_z / denominator
    return forces
