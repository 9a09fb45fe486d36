"""The patient as the dose engine sees them: densities, and the grid on which the dose is calculated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.errors import UserError
from ..core.geometry import Grid, resample, voxels_of

DOSE_MM = 2.5  # The spacing of the dose grid, and of the rays at the isocentre.

_AIR_DENSITY = 0.05  # Relative to water. Up to this, a voxel is not part of the body.
_MOST_OUTLINE_POINTS = 4000  # The outline only sets the depths that a fan must span, so a sample will do.


@dataclass(frozen=True)
class Patient:
    """One or more density images of a patient. The dose is calculated where any of them has tissue.

    Attributes:
        densities: Relative to water, all on one grid. Where an image has no data, it is `transport.UNKNOWN` or less.
        grid: The dose grid, which just holds the body.
        body: The voxels of `grid` that get a dose: the tissue, and one voxel around it.
        outline: (points, 3): a sample of the body's surface, in millimetres (LPS).
    """

    densities: Sequence[sitk.Image]
    grid: Grid
    body: np.ndarray
    outline: np.ndarray

    @staticmethod
    def of(densities: Sequence[sitk.Image]) -> "Patient":
        """Find the body in density images, and fit a dose grid around it.

        Raises:
            UserError: They hold nothing but air.
        """
        whole = Grid.of(densities[0]).covering([DOSE_MM] * 3)
        tissue = np.any([voxels_of(resample(image, whole, None)) > _AIR_DENSITY for image in densities], axis=0)
        if not tissue.any():
            raise UserError("The CT holds nothing but air. Check the images and the density table.")
        body, grid = _cropped(ndimage.maximum_filter(tissue, size=3), whole)
        return Patient(densities, grid, body, _outline_of(body, grid))


def _cropped(body: np.ndarray, grid: Grid) -> tuple[np.ndarray, Grid]:
    (box,) = ndimage.find_objects(body.view(np.uint8))
    first_voxel = np.array([axis.start for axis in box[::-1]])
    cropped = np.ascontiguousarray(body[box])
    return cropped, Grid(np.array(cropped.shape[::-1]), grid.spacing, grid.points(first_voxel), grid.direction)


def _outline_of(body: np.ndarray, grid: Grid) -> np.ndarray:
    interior = ndimage.minimum_filter(body, size=3, mode="constant")
    surface = np.argwhere(body & ~interior)
    stride = 1 + len(surface) // _MOST_OUTLINE_POINTS
    return grid.points(surface[::stride, ::-1])
