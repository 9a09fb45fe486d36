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
from ..stored_scans import StoredScan, scans_as_arrays, scans_from_arrays
from .settings import AtlasSettings


@dataclass(frozen=True)
class Atlases:
    """The training patients, ready to be registered to a new one.

    Attributes:
        scans: One for each patient. Its volumes are the inputs and then the target.
        recipe: How the scans were prepared.
        settings: The settings of the registration.
    """

    scans: list[StoredScan]
    recipe: Recipe
    settings: AtlasSettings

    @staticmethod
    def of(cases: Sequence[PreparedCase], recipe: Recipe, settings: AtlasSettings, progress: Progress) -> "Atlases":
        """Make an atlas of each training case."""
        return Atlases(parallel_map(_as_atlas, cases, progress), recipe, settings)

    def warp_onto(self, scan: PreparedScan, progress: Progress, *, with_inputs: bool) -> list[list[np.ndarray]]:
        """Register each atlas to a scan by demons, and resample it.

        Args:
            scan: The new patient.
            progress: Advanced after each atlas.
            with_inputs: Whether to resample the atlases' inputs too, and not only their targets.

        Returns:
            For each atlas, its volumes on the scan's grid. The target is the last.
        """
        settings = self.settings

        def warp_atlas(atlas: StoredScan) -> list[np.ndarray]:
            *inputs, target = atlas.images()
            field = fit_demons(scan.inputs, inputs, scan.to_common, settings.field_spacing, settings.smoothness)
            wanted = [*inputs, target] if with_inputs else [target]
            return warp(wanted, scan.grid, scan.to_common, field)

        return parallel_map(warp_atlas, self.scans, progress.part(1, "Warping the atlases"))

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        """Average the warped targets. The uncertainty is their mean absolute distance from that average."""
        targets = [volumes[-1] for volumes in self.warp_onto(scan, progress, with_inputs=False)]
        mean = sum(target.astype(np.float32) for target in targets) / len(targets)
        spread = sum(np.abs(target - mean) for target in targets) / len(targets)
        inside = voxels_of(scan.region) > 0
        image = np.rint(np.where(inside, mean, self.recipe.background)).astype(np.int16)
        spread = np.rint(np.where(inside, spread, 0)).astype(np.int16)
        return Synthesis(scan.grid.image(image), scan.grid.image(spread))

    def arrays(self) -> dict[str, np.ndarray]:
        """The whole scans, for the model file."""
        return scans_as_arrays(self.scans)


def _as_atlas(case: PreparedCase) -> StoredScan:
    """Where the pair cannot be trusted, the target is that of the nearest voxel where it can."""
    trusted = voxels_of(case.mask) > 0
    nearest_trusted = ndimage.distance_transform_edt(
        ~trusted, sampling=case.scan.grid.spacing[::-1], return_distances=False, return_indices=True
    )
    filled_target = voxels_of(case.target)[tuple(nearest_trusted)]
    return StoredScan.of(case.scan, [filled_target])


def fit(cases: Sequence[PreparedCase], recipe: Recipe, settings: AtlasSettings, seed: int, progress: Progress) -> Fit:
    """Keep the cases as atlases. Nothing is learned or drawn at random. See `protocol.Method.fit`."""
    return Fit(Atlases.of(cases, recipe, settings, progress))


def restore(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: AtlasSettings) -> Atlases:
    """Read the atlases from a model file. See `protocol.Method.restore`."""
    scans = scans_from_arrays(arrays, volume_count=len(recipe.inputs) + 1)
    return Atlases(scans, recipe, settings)
