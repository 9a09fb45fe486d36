"""The sparse method behind the methods' protocol."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.geometry import voxels_of
from ...core.progress import Progress
from ...engines.patches.blending import blend_patches, mix_candidates
from ...engines.patches.lasso import sparse_weights
from ...engines.patches.layout import Layout
from ...engines.patches.window_search import nearest_in_window
from ...preprocessing.prepare import PreparedCase, PreparedScan
from ...preprocessing.recipe import Recipe
from ..atlas import method as atlas
from ..protocol import Fit, Synthesis
from .settings import SparseSettings


@dataclass(frozen=True)
class SparseCoder:
    """Writes each patch of a scan as a sparse mixture of nearby atlas patches, and mixes their targets alike.

    Attributes:
        atlases: The training patients.
        settings: The settings of the search and of the lasso.
    """

    atlases: atlas.Atlases
    settings: SparseSettings

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        """Warp the atlases, and blend their patches. The uncertainty is the spread among the mixed patches."""
        settings = self.settings
        grid = scan.grid
        input_count = len(scan.inputs)
        window_radii = np.rint(settings.window / grid.spacing[::-1]).astype(int)
        layout = Layout(grid.shape, reach=window_radii)
        atlas_values = self._packed_atlases(scan, layout, progress.part(0.5))
        scan_values = layout.pack([voxels_of(image) for image in scan.inputs])

        atlas_size = layout.size * (input_count + 1)
        atlas_starts = atlas_size * np.arange(len(self.atlases.scans))
        shifts = (atlas_starts[:, None] + layout.box_offsets(window_radii)).ravel()
        candidate_count = min(settings.neighbours, len(shifts))
        input_offsets = layout.patch_offsets(input_count)
        target_offsets = layout.patch_offsets() + input_count * layout.size

        def predict_patches(positions: np.ndarray) -> np.ndarray:
            candidates = nearest_in_window(scan_values, atlas_values, positions, shifts, input_offsets, candidate_count)
            patches = scan_values[positions[:, None] + input_offsets]
            weights = sparse_weights(patches, atlas_values, candidates, input_offsets, float(settings.penalty))
            return mix_candidates(atlas_values, candidates, target_offsets, weights)

        region = voxels_of(scan.region)
        background = self.atlases.recipe.background
        matching = progress.part(0.5, "Matching patches")
        image, spread = blend_patches(region, layout, settings.overlap, background, predict_patches, matching)
        return Synthesis(grid.image(image), grid.image(spread))

    def _packed_atlases(self, scan: PreparedScan, layout: Layout, progress: Progress) -> np.ndarray:
        """The first warped atlas's inputs and target, then the second's, and so on, in one flat array."""
        warped = self.atlases.warp_onto(scan, progress, with_inputs=True)
        return layout.pack([volume for volumes in warped for volume in volumes])

    def arrays(self) -> dict[str, np.ndarray]:
        """The whole scans, for the model file."""
        return self.atlases.arrays()


def fit(cases: Sequence[PreparedCase], recipe: Recipe, settings: SparseSettings, seed: int, progress: Progress) -> Fit:
    """Keep the cases as atlases. Nothing is learned or drawn at random. See `protocol.Method.fit`."""
    atlases = atlas.Atlases.of(cases, recipe, settings, progress)
    return Fit(SparseCoder(atlases, settings))


def restore(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: SparseSettings) -> SparseCoder:
    """Read the atlases from a model file. See `protocol.Method.restore`."""
    return SparseCoder(atlas.restore(arrays, recipe, settings), settings)
