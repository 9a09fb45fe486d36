"""REPLICA's features, and its forests from coarse to fine."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from ...core.geometry import Grid, resample, shrink, voxels_of
from ...core.progress import Progress
from ...engines.forest.builder import CENTRE, BankBuilder
from ...engines.forest.features import BOX, FeatureBank
from ...engines.forest.predictor import Merging, predict_volume
from ...engines.forest.stack import Stack
from ...engines.forest.stages import stages_as_arrays
from ...engines.forest.trees import Forest
from ...preprocessing.prepare import PreparedScan
from ...preprocessing.recipe import Recipe
from ..protocol import Synthesis

_RADII, _WIDTHS, _DIRECTIONS = (4, 8, 16, 32), (3, 5, 7, 9), 8  # In pixels of the finest scale.
_MARGIN = 8
FURTHER_SOURCES = 2  # After the inputs: the coarser result, and a cone whose gradient points to the centre.


def scale_spacing(recipe: Recipe, factor: int) -> np.ndarray:
    """Thick slices are merged only once the pixels have caught up with them."""
    spacing = np.array(recipe.spacing)
    return spacing * np.maximum(np.floor(factor * spacing.min() / spacing + 0.05), 1)


def make_bank(recipe: Recipe, factor: int, with_coarser: bool) -> FeatureBank:
    inputs, spacing, pixel = len(recipe.inputs), scale_spacing(recipe, factor)[::-1], min(recipe.spacing)
    builder = BankBuilder(spacing, inputs + FURTHER_SOURCES)
    for source in range(inputs):
        for offset in np.ndindex(3, 3, 3):
            builder.pair(1 + source, np.subtract(offset, 1) * spacing)
    if with_coarser:
        builder.pair(1 + inputs, CENTRE)
    for radius, width in zip(_RADII, _WIDTHS, strict=True):
        means = builder.smooth(1, BOX, 2 * (width * pixel / spacing // 2).astype(int) + 1, 1)
        for angle in 2 * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS:
            builder.pair(means, radius * pixel * np.array([0, np.sin(angle), np.cos(angle)]), steered=True)
    return builder.bank(guide=builder.sources)


def at_scale(image: sitk.Image, bank: FeatureBank, recipe: Recipe) -> sitk.Image:
    return shrink(image, np.rint(bank.spacing[::-1] / recipe.spacing) * image.GetSpacing())


def _cropped(scan: PreparedScan) -> PreparedScan:
    """Without the background, of which a margin is kept for the widest cube. The coarse voxels stay where they were."""
    region = voxels_of(scan.region)
    footprint, box = region.max(axis=0), []
    for used in (footprint.max(axis=0), footprint.max(axis=1), region.max(axis=(1, 2))):
        first, last = np.flatnonzero(used)[[0, -1]].tolist()
        box.append(slice(max(first - _MARGIN, 0) // _MARGIN * _MARGIN, min(last + 2 * _MARGIN, len(used))))
    return replace(scan, inputs=[image[tuple(box)] for image in scan.inputs], region=scan.region[tuple(box)])


def _uncropped(image: sitk.Image, whole: Grid, outside: int) -> sitk.Image:
    before = np.rint(whole.indices(np.array(image.GetOrigin()))).astype(int)
    padding = np.transpose([before, whole.size - before - image.GetSize()])[::-1]
    return whole.image(np.pad(voxels_of(image), padding, constant_values=outside))


@dataclass(frozen=True)
class Cascade:
    recipe: Recipe
    banks: Sequence[FeatureBank]
    forests: list[Forest]

    def stack(self, scale: int, scan: PreparedScan, coarser: sitk.Image | None) -> tuple[Stack, sitk.Image]:
        """The volumes of one scale, and where to predict."""
        bank, inputs = self.banks[scale], len(scan.inputs)
        region = at_scale(scan.region, bank, self.recipe)
        grid = Grid.of(region)
        stack = Stack([bank], grid.shape)
        for source, image in enumerate(scan.inputs):
            stack.set_source(source, voxels_of(at_scale(image, bank, self.recipe)))
        if coarser is not None:
            stack.set_source(inputs, voxels_of(resample(coarser, grid, None)))
        centre = grid.indices(np.linalg.inv(scan.to_common)[:3, 3])
        y, x = np.indices(grid.shape[1:], sparse=True)
        distance = np.hypot((x - centre[0]) * grid.spacing[0], (y - centre[1]) * grid.spacing[1])
        stack.set_source(inputs + 1, np.broadcast_to(-30_000 * distance / (distance.max() + 1), grid.shape))
        return stack, region

    def run_scale(
        self, scale: int, forest: Forest, stack: Stack, region: sitk.Image, progress: Progress, spread: bool = False
    ) -> list[sitk.Image]:
        merging, background = Merging(1, (1, 1, 1), median=False, with_spread=spread), self.recipe.background
        volumes = predict_volume(forest, self.banks[scale], stack, voxels_of(region), background, merging, progress)
        return [Grid.of(region).image(volume) for volume in volumes]

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        images: list[sitk.Image] = []
        whole, scan = scan.grid, _cropped(scan)
        for scale, forest in enumerate(self.forests):
            to_go = len(self.forests) - 1 - scale
            part = progress.part(0.87 / 8**to_go, f"Predicting, scale {scale + 1}")
            stack, region = self.stack(scale, scan, images[0] if images else None)
            images = self.run_scale(scale, forest, stack, region, part, uncertainty and not to_go)
        outside = self.recipe.background, 0
        return Synthesis(*(_uncropped(image, whole, value) for image, value in zip(images, outside, strict=False)))

    def arrays(self) -> dict[str, np.ndarray]:
        return stages_as_arrays(self.banks, self.forests)
