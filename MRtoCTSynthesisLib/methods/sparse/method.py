"""The sparse method behind the methods' protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.geometry import voxels_of
from ...core.parallel import parallel_map
from ...core.progress import Progress
from ...preprocessing.prepare import PreparedCase, PreparedScan
from ...preprocessing.recipe import Recipe
from ..atlas import method as atlas
from ..patches.lasso import sparse_weights
from ..patches.layout import Layout, blend, mix
from ..protocol import Fit, Synthesis
from .search import nearest_patches
from .settings import SparseSettings


@dataclass(frozen=True)
class SparseCoder:
    atlases: atlas.Atlases
    settings: SparseSettings

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        settings, inputs = self.settings, len(scan.inputs)
        reach = np.rint(settings.window / scan.grid.spacing[::-1]).astype(int)
        layout, warped = Layout(scan.grid, reach), self.atlases.warped(scan, slice(None), progress.part(0.5))
        starts = (layout.size * (inputs + 1) * np.arange(len(warped))[:, None] + layout.cube(reach)).ravel()
        values = layout.pack([volume for volumes in warped for volume in volumes])
        del warped
        own, offsets = layout.pack([voxels_of(image) for image in scan.inputs]), layout.patch(inputs)

        def patches_at(positions: np.ndarray) -> np.ndarray:
            found = nearest_patches(own, values, positions, starts, offsets, min(settings.neighbours, len(starts)))
            weights = sparse_weights(own[positions[:, None] + offsets], values, found, offsets, float(settings.penalty))
            return mix(values, found, layout.patch() + inputs * layout.size, weights)

        part = progress.part(0.5, "Matching patches")
        return blend(scan, layout, settings.overlap, self.atlases.recipe.background, patches_at, part)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.atlases.arrays()


def fit(cases: Sequence[PreparedCase], recipe: Recipe, settings: SparseSettings, seed: int, progress: Progress) -> Fit:
    return Fit(SparseCoder(atlas.Atlases(parallel_map(atlas.store, cases, progress), recipe, settings), settings))


def restore(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: SparseSettings) -> SparseCoder:
    return SparseCoder(atlas.restore(arrays, recipe, settings), settings)
