"""The auto-context chain: each forest sees the inputs and what the forest before it predicted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.geometry import THICK_MM, voxels_of
from ...core.progress import Progress
from ...engines.forest.features import FeatureBank
from ...engines.forest.predictor import Merging, predict_volume
from ...engines.forest.stack import Stack
from ...engines.forest.stages import stages_as_arrays, stages_from_arrays
from ...engines.forest.trees import Forest
from ...io.model_file import stored_float
from ...preprocessing.prepare import PreparedScan
from ...preprocessing.recipe import Recipe
from ..protocol import Synthesis, Synthesizer
from .banks import Sources, make_banks
from .settings import ForestSettings

DEFAULT_COORDINATE_UNITS_PER_MM = 4.0  # Features are int16, so positions are kept in quarters of a millimetre.

# What a model file may hold. These are far wider than any useful choice, and are there to notice damage.
_COORDINATE_UNITS_RANGE = (0.01, 100.0)
_THICK_MM_RANGE = (0.0, 100.0)


@dataclass(frozen=True)
class Chain:
    """One or more stages of trees, as a `Synthesizer`.

    Attributes:
        recipe: The inputs, the target and the working grid.
        settings: What it is trained with.
        banks: The features of each stage.
        forests: The trees of each stage. Training appends them one by one.
        coordinate_units_per_mm: The scale of the features that give a voxel's position in the common space.
        thick_mm: A final result skips no voxel along an axis whose spacing is at least this.
    """

    recipe: Recipe
    settings: ForestSettings
    banks: Sequence[FeatureBank]
    forests: list[Forest]
    coordinate_units_per_mm: float
    thick_mm: float

    @staticmethod
    def untrained(recipe: Recipe, settings: ForestSettings, rng: np.random.Generator) -> "Chain":
        """A chain with newly drawn features, and no forests yet."""
        banks = make_banks(settings.features, settings.stages, recipe.spacing, _sources_of(recipe, settings), rng)
        return Chain(recipe, settings, banks, [], DEFAULT_COORDINATE_UNITS_PER_MM, THICK_MM)

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: ForestSettings) -> "Chain":
        """Restore a chain from a model file's arrays.

        Raises:
            KeyError: If an array is missing.
            ValueError: If an array is not valid.
        """
        banks, forests = stages_from_arrays(arrays, settings.stages, len(_sources_of(recipe, settings)))
        if not all(np.array_equal(bank.smoothings, banks[0].smoothings) for bank in banks):
            raise ValueError("the stages do not fit one another")
        units_per_mm = stored_float(arrays, "chain/coordinate_units_per_mm", _COORDINATE_UNITS_RANGE)
        thick_mm = stored_float(arrays, "chain/thick_mm", _THICK_MM_RANGE)
        return Chain(recipe, settings, banks, forests, units_per_mm, thick_mm)

    def arrays(self) -> dict[str, np.ndarray]:
        """Its entries in a model file."""
        return stages_as_arrays(self.banks, self.forests) | {
            "chain/coordinate_units_per_mm": np.array(self.coordinate_units_per_mm),
            "chain/thick_mm": np.array(self.thick_mm),
        }

    @property
    def sources(self) -> Sources:
        """The volumes that its features are made from."""
        return _sources_of(self.recipe, self.settings)

    @property
    def patch_size(self) -> int:
        """The side, in voxels, of the cube that a leaf predicts."""
        return 3 if self.settings.structured else 1

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        """The synthetic image on the scan's working grid and, if `uncertainty` is set, the trees' disagreement."""
        volumes = self.volumes(scan, voxels_of(scan.region), uncertainty, progress)
        return Synthesis(*map(scan.grid.image, volumes))

    def shorter(self) -> list[Synthesizer]:
        """The chain after its first stage, its second, and so on up to the last but one."""
        return [
            replace(self, banks=self.banks[:stages], forests=self.forests[:stages])
            for stages in range(1, len(self.forests))
        ]

    def volumes(
        self, scan: PreparedScan, wanted: np.ndarray, with_spread: bool, progress: Progress
    ) -> list[np.ndarray]:
        """Run every stage.

        Args:
            scan: The patient.
            wanted: A uint8 mask of where the last stage is to predict. Those before it predict the whole body.
            with_spread: Whether to return the trees' disagreement too.
            progress: Gets a step for each stage.

        Returns:
            The last stage's int16 prediction, followed by the disagreement if it was asked for.
        """

        def stage_progress(stage: int) -> Progress:
            return progress.part(1 / len(self.forests), f"Predicting, stage {stage + 1}")

        stack = self.stack(scan)
        last = len(self.forests) - 1
        for stage in range(last):
            (context,) = self.run_stage(
                stage, self.forests[stage], stack, voxels_of(scan.region), stage_progress(stage)
            )
            stack.set_source(self.sources.context, context)
        return self.run_stage(last, self.forests[last], stack, wanted, stage_progress(last), with_spread)

    def stack(self, scan: PreparedScan) -> Stack:
        """The volumes that the features read, with everything filled in but the context."""
        stack = Stack(self.banks, scan.grid.shape)
        for source, image in enumerate(scan.inputs):
            stack.set_source(source, voxels_of(image))
        if self.sources.coordinates:
            for source, volume in zip(self.sources.coordinate_sources, self._coordinates(scan), strict=True):
                stack.set_source(source, volume)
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
        """Run one stage.

        Args:
            stage: Its index, from 0.
            forest: Its trees, or some of them.
            stack: The patient's volumes, with the context from the stage before.
            region: A uint8 mask of where to predict.
            progress: Advances as slices are done.
            with_spread: Whether to return the trees' disagreement too.

        Returns:
            The int16 prediction, followed by the disagreement if it was asked for.
        """
        by_median = self.settings.ensemble != "mean"
        merging = Merging(self.patch_size, self._stride(stage), by_median, self.settings.agreement, with_spread)
        return predict_volume(forest, self.banks[stage], stack, region, self.recipe.background, merging, progress)

    def _stride(self, stage: int) -> list[int]:
        """The distance in voxels between the centres of the predicted patches, along z, y and x."""
        if self.settings.every_voxel or not self.settings.structured:
            return [1, 1, 1]
        is_final_result = stage == len(self.banks) - 1 and not self.settings.has_unet
        if is_final_result:
            return [2 if spacing < self.thick_mm else 1 for spacing in self.recipe.spacing[::-1]]
        return [2, 2, 2]

    def _coordinates(self, scan: PreparedScan) -> Iterator[np.ndarray]:
        """int16 volumes of each voxel's x, y and z in the common space."""
        grid = scan.grid
        rotation = scan.to_common[:3, :3]
        steps_mm = rotation @ grid.direction * grid.spacing
        origin_mm = rotation @ grid.origin + scan.to_common[:3, 3]
        z, y, x = (index.astype(np.float32) for index in np.indices(grid.shape, sparse=True))
        for (along_x, along_y, along_z), origin in zip(steps_mm.tolist(), origin_mm.tolist(), strict=True):
            # Converting the two parts before they are added spares a whole volume of floats.
            in_slice = self.coordinate_units_per_mm * (along_x * x + along_y * y)
            of_slice = self.coordinate_units_per_mm * (along_z * z + origin)
            yield in_slice.astype(np.int16) + of_slice.astype(np.int16)


def _sources_of(recipe: Recipe, settings: ForestSettings) -> Sources:
    if settings.coordinates == "auto":
        return Sources(len(recipe.inputs), coordinates=recipe.common_space)
    return Sources(len(recipe.inputs), coordinates=settings.coordinates == "always")
