"""Whole training scans in a model file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..core.geometry import Grid, apply, voxels_of
from ..preprocessing.prepare import PreparedScan

_PLACE_SHAPE = (5, 3)  # A scan's place is its spacing, its origin, and the three rows of its direction matrix.
# A file that is beyond these limits is damaged.
_LEAST_SPACING_MM = 0.01
_ORTHONORMAL_TOLERANCE = 0.01


@dataclass(frozen=True)
class StoredScan:
    """A training patient's volumes, as a model keeps them.

    Attributes:
        volumes: int16 (volumes, z, y, x).
        grid: Where they lie in the space that the patients share. The scanner's coordinates are not kept.
    """

    volumes: np.ndarray
    grid: Grid

    @staticmethod
    def of(scan: PreparedScan, further: Sequence[np.ndarray]) -> "StoredScan":
        """Store a scan's inputs, followed by `further` volumes on the same grid."""
        inputs = [voxels_of(image) for image in scan.inputs]
        volumes = np.array([*inputs, *further], np.int16)
        grid = scan.grid
        origin = apply(scan.to_common, grid.origin)
        direction = scan.to_common[:3, :3] @ grid.direction
        return StoredScan(volumes, Grid(grid.size, grid.spacing, origin, direction))

    def images(self) -> list[sitk.Image]:
        """Each volume as an image in the common space."""
        return [self.grid.image(volume) for volume in self.volumes]


def scans_as_arrays(scans: Sequence[StoredScan]) -> dict[str, np.ndarray]:
    """The arrays for a model file: "places", and the volumes as "scan1", "scan2" and so on."""
    arrays = {"places": np.array([[scan.grid.spacing, scan.grid.origin, *scan.grid.direction] for scan in scans])}
    for number, scan in enumerate(scans, 1):
        arrays[f"scan{number}"] = scan.volumes
    return arrays


def scans_from_arrays(arrays: Mapping[str, np.ndarray], volume_count: int) -> list[StoredScan]:
    """Read back what `scans_as_arrays` made.

    Args:
        arrays: The arrays of a model file.
        volume_count: How many volumes each scan must have.

    Returns:
        At least one scan.

    Raises:
        KeyError: If an array is missing.
        ValueError: If an array is not valid.
    """
    places = arrays["places"].astype(float)
    if places.shape[1:] != _PLACE_SHAPE or not len(places) or not np.isfinite(places).all():
        raise ValueError("its scans have no valid places")
    scans = []
    for number, place in enumerate(places, 1):
        volumes = arrays[f"scan{number}"]
        size = np.array(volumes.shape[1:][::-1])
        grid = Grid(size, spacing=place[0], origin=place[1], direction=place[2:])
        if not (_are_valid_volumes(volumes, volume_count) and _is_valid_grid(grid)):
            raise ValueError(f"its scan {number} is not valid")
        scans.append(StoredScan(volumes, grid))
    return scans


def _are_valid_volumes(volumes: np.ndarray, count: int) -> bool:
    return volumes.dtype == np.int16 and volumes.ndim == 4 and len(volumes) == count and min(volumes.shape) > 1


def _is_valid_grid(grid: Grid) -> bool:
    orthonormal = np.allclose(grid.direction @ grid.direction.T, np.eye(3), atol=_ORTHONORMAL_TOLERANCE)
    return orthonormal and bool((grid.spacing > _LEAST_SPACING_MM).all())
