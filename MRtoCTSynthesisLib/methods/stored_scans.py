"""Whole training scans in a model file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..core.geometry import Grid, apply, voxels_of
from ..preprocessing.prepare import PreparedScan


@dataclass(frozen=True)
class StoredScan:
    """int16 volumes, placed in the space that the patients share, so that the scanner's coordinates are not kept."""

    volumes: np.ndarray
    grid: Grid

    @staticmethod
    def of(scan: PreparedScan, further: Sequence[np.ndarray]) -> "StoredScan":
        """The inputs, and then `further` volumes."""
        grid, volumes = scan.grid, np.array([*map(voxels_of, scan.inputs), *further], np.int16)
        origin, direction = apply(scan.to_common, grid.origin), scan.to_common[:3, :3] @ grid.direction
        return StoredScan(volumes, Grid(grid.size, grid.spacing, origin, direction))

    def images(self) -> list[sitk.Image]:
        return [self.grid.image(volume) for volume in self.volumes]


def as_arrays(scans: Sequence[StoredScan]) -> dict[str, np.ndarray]:
    places = np.array([[scan.grid.spacing, scan.grid.origin, *scan.grid.direction] for scan in scans])
    return {"places": places} | {f"scan{number}": scan.volumes for number, scan in enumerate(scans, 1)}


def from_arrays(arrays: Mapping[str, np.ndarray], volume_count: int) -> list[StoredScan]:
    places, scans = arrays["places"].astype(float), []
    if places.shape[1:] != (5, 3) or not len(places) or not np.isfinite(places).all():
        raise ValueError("its scans have no valid places")
    for number, (spacing, origin, *direction) in enumerate(places, 1):
        volumes = arrays[f"scan{number}"]
        if not (
            volumes.dtype == np.int16 and volumes.ndim == 4 and len(volumes) == volume_count and min(volumes.shape) > 1
            and (spacing > 0.01).all() and np.allclose(direction @ np.transpose(direction), np.eye(3), atol=0.01)
        ):  # fmt: skip
            raise ValueError(f"its scan {number} is not valid")
        scans.append(StoredScan(volumes, Grid(np.array(volumes.shape[:0:-1]), spacing, origin, np.array(direction))))
    return scans
