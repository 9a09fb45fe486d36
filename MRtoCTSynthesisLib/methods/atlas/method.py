"""The atlas method behind the methods' protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...core.geometry import voxels_of
from ...core.parallel import parallel_map
from ...core.progress import Progress
from ...preprocessing.prepare import PreparedCase, PreparedScan
from ...preprocessing.recipe import Recipe
from ...registration.demons import fit_demons, warp
from ..protocol import Fit, Synthesis
from ..stored_scans import StoredScan, as_arrays, from_arrays
from .settings import AtlasSettings


@dataclass(frozen=True)
class Atlases:
    scans: list[StoredScan]  # Each holds the inputs and then the target.
    recipe: Recipe
    settings: AtlasSettings

    def warped(self, scan: PreparedScan, wanted: slice, progress: Progress) -> list[list[np.ndarray]]:
        """The `wanted` volumes of each atlas, on the scan's grid."""

        def onto_scan(atlas: StoredScan) -> list[np.ndarray]:
            images, settings = atlas.images(), self.settings
            field = fit_demons(scan.inputs, images[:-1], scan.to_common, settings.field_spacing, settings.smoothness)
            return warp(images[wanted], scan.grid, scan.to_common, field)

        return parallel_map(onto_scan, self.scans, progress.part(1, "Warping the atlases"))

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        targets = [target for (target,) in self.warped(scan, slice(-1, None), progress)]
        mean = sum(target.astype(np.float32) for target in targets) / len(targets)
        spread = sum(np.abs(target - mean) for target in targets) / len(targets)
        inside = voxels_of(scan.region) > 0
        volumes = np.where(inside, mean, self.recipe.background), spread * inside
        return Synthesis(*(scan.grid.image(np.rint(volume).astype(np.int16)) for volume in volumes))

    def arrays(self) -> dict[str, np.ndarray]:
        return as_arrays(self.scans)


def store(case: PreparedCase) -> StoredScan:
    """Where the pair cannot be trusted, the target is that of the nearest voxel where it can."""
    target, trusted = voxels_of(case.target), voxels_of(case.mask) > 0
    nearest = ndimage.distance_transform_edt(~trusted, case.scan.grid.spacing[::-1], False, return_indices=True)
    return StoredScan.of(case.scan, [target[tuple(nearest)]])


def fit(cases: Sequence[PreparedCase], recipe: Recipe, settings: AtlasSettings, seed: int, progress: Progress) -> Fit:
    return Fit(Atlases(parallel_map(store, cases, progress), recipe, settings))


def restore(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: AtlasSettings) -> Atlases:
    return Atlases(from_arrays(arrays, len(recipe.inputs) + 1), recipe, settings)
