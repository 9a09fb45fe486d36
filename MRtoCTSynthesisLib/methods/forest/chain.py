"""The auto-context chain: each forest sees the inputs and what the forest before it predicted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.geometry import THICK_MM, voxels_of
from ...core.progress import Progress
from ...engines.forest.features import FeatureBank
from ...engines.forest.predictor import Merging, predict_volume
from ...engines.forest.stack import Stack
from ...engines.forest.stages import stages_as_arrays
from ...engines.forest.trees import Forest
from ...preprocessing.prepare import PreparedScan
from ...preprocessing.recipe import Recipe
from ..protocol import Synthesis, Synthesizer
from .banks import Sources
from .settings import ForestSettings

_COORDINATE_UNITS_PER_MM = 4


@dataclass(frozen=True)
class Chain:
    recipe: Recipe
    settings: ForestSettings
    banks: Sequence[FeatureBank]
    forests: list[Forest]

    @property
    def patch_size(self) -> int:
        return 3 if self.settings.structured else 1

    def stack(self, scan: PreparedScan) -> Stack:
        """Everything but the context."""
        sources, grid = sources_of(self.recipe, self.settings), scan.grid
        stack = Stack(self.banks, grid.shape)
        for source, image in enumerate(scan.inputs):
            stack.set_source(source, voxels_of(image))
        if sources.coordinates:
            rotation, shift = scan.to_common[:3, :3], scan.to_common[:3, 3]
            slopes, starts = rotation @ grid.direction * grid.spacing, rotation @ grid.origin + shift
            z, y, x = (index.astype(np.float32) for index in np.indices(grid.shape, sparse=True))
            for axis, (slope, start) in enumerate(zip(slopes.tolist(), starts.tolist(), strict=True)):
                along = [
                    _COORDINATE_UNITS_PER_MM * part for part in (slope[0] * x + slope[1] * y, slope[2] * z + start)
                ]
                stack.set_source(sources.context + 1 + axis, along[0].astype(np.int16) + along[1].astype(np.int16))
        return stack

    def run_stage(
        self,
        stage: int,
        forest: Forest,
        stack: Stack,
        region: np.ndarray,
        progress: Progress,
        with_spread: bool = False,
    ) -> list[np.ndarray]:
        sparse = self.settings.structured and not self.settings.every_voxel
        stride = [2 if sparse else 1] * 3
        if stage == len(self.banks) - 1 and not self.settings.filter_steps:  # The result may not skip thick slices.
            stride = [
                step if width < THICK_MM else 1 for step, width in zip(stride, self.recipe.spacing[::-1], strict=True)
            ]
        merging = Merging(
            self.patch_size, stride, self.settings.ensemble != "mean", self.settings.agreement, with_spread
        )
        return predict_volume(forest, self.banks[stage], stack, region, self.recipe.background, merging, progress)

    def volumes(
        self, scan: PreparedScan, wanted: np.ndarray, with_spread: bool, progress: Progress
    ) -> list[np.ndarray]:
        """The last stage's prediction where it is `wanted`, and if asked the trees' disagreement."""
        stack, last = self.stack(scan), len(self.forests) - 1
        for stage, forest in enumerate(self.forests):
            part = progress.part(1 / len(self.forests), f"Predicting, stage {stage + 1}")
            region = wanted if stage == last else voxels_of(scan.region)
            volumes = self.run_stage(stage, forest, stack, region, part, with_spread and stage == last)
            if stage < last:
                stack.set_source(len(scan.inputs), volumes[0])
        return volumes

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        return Synthesis(*map(scan.grid.image, self.volumes(scan, voxels_of(scan.region), uncertainty, progress)))

    def arrays(self) -> dict[str, np.ndarray]:
        return stages_as_arrays(self.banks, self.forests)

    def shorter(self) -> list[Synthesizer]:
        return [replace(self, banks=self.banks[:n], forests=self.forests[:n]) for n in range(1, len(self.forests))]


def sources_of(recipe: Recipe, settings: ForestSettings) -> Sources:
    wanted = settings.coordinates
    return Sources(len(recipe.inputs), wanted == "always" or (wanted == "auto" and recipe.common_space))
