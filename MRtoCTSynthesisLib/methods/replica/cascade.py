"""Prediction by REPLICA's forests, from the coarsest scale to the finest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from ...core.geometry import Grid, voxels_of
from ...core.progress import Progress
from ...engines.forest.features import FeatureBank
from ...engines.forest.predictor import Merging, predict_volume
from ...engines.forest.stack import Stack
from ...engines.forest.stages import stages_as_arrays
from ...engines.forest.trees import Forest
from ...preprocessing.prepare import PreparedScan
from ...preprocessing.recipe import Recipe
from ..protocol import Synthesis
from .features import make_stack

# Voxels of background that are kept for the widest cube of the context. A crop also starts on a multiple of this, so
# that the coarse voxels stay where they were.
_CROP_MARGIN = 8
# For the progress: a scale has 8 times the voxels of the one before, so the finest is about 7/8 of the work.
_VOXEL_RATIO = 8
_FINEST_SHARE = 0.87


@dataclass(frozen=True)
class Cascade:
    """A forest for each scale, each of which also sees the result of the one before. Scale 0 is the coarsest.

    Attributes:
        recipe: How the training scans were prepared.
        banks: The features of each scale.
        forests: The forest of each scale. Training appends them one by one.
    """

    recipe: Recipe
    banks: Sequence[FeatureBank]
    forests: list[Forest]

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        """Run each scale in turn. The uncertainty is the spread among the finest scale's trees."""
        cropped = _cropped(scan)
        coarser = None
        for scale, forest in enumerate(self.forests):
            finer_scales = len(self.forests) - 1 - scale
            part = progress.part(_FINEST_SHARE / _VOXEL_RATIO**finer_scales, f"Predicting, scale {scale + 1}")
            stack, region = self.stack(scale, cropped, coarser)
            result = self.run_scale(scale, forest, stack, region, part, with_spread=uncertainty and finer_scales == 0)
            coarser = result.image
        image = _uncropped(result.image, scan.grid, self.recipe.background)
        if result.uncertainty is None:
            return Synthesis(image)
        return Synthesis(image, _uncropped(result.uncertainty, scan.grid, 0))

    def stack(self, scale: int, scan: PreparedScan, coarser: sitk.Image | None) -> tuple[Stack, sitk.Image]:
        """The volumes of one scale, and the region to predict. See `features.make_stack`."""
        return make_stack(self.banks[scale], self.recipe, scan, coarser)

    def run_scale(
        self,
        scale: int,
        forest: Forest,
        stack: Stack,
        region: sitk.Image,
        progress: Progress,
        with_spread: bool = False,
    ) -> Synthesis:
        """Predict each voxel of a region as the mean of the trees' values.

        Args:
            scale: The number of the scale.
            forest: That scale's forest, or some of its trees.
            stack: That scale's volumes.
            region: Where to predict, at that scale.
            progress: Gets reports, and may cancel the work.
            with_spread: Whether to return the spread among the trees too.

        Returns:
            Images on the region's grid.
        """
        merging = Merging(patch_size=1, stride=(1, 1, 1), median=False, with_spread=with_spread)
        background = self.recipe.background
        volumes = predict_volume(forest, self.banks[scale], stack, voxels_of(region), background, merging, progress)
        images = [Grid.of(region).image(volume) for volume in volumes]
        return Synthesis(*images)

    def arrays(self) -> dict[str, np.ndarray]:
        """Each scale's features and trees, for the model file."""
        return stages_as_arrays(self.banks, self.forests)


def _cropped(scan: PreparedScan) -> PreparedScan:
    """The scan without most of its background."""
    region = voxels_of(scan.region)
    footprint = region.max(axis=0)
    along_x = _kept_range(footprint.max(axis=0))
    along_y = _kept_range(footprint.max(axis=1))
    along_z = _kept_range(region.max(axis=(1, 2)))
    box = (along_x, along_y, along_z)
    return replace(scan, inputs=[image[box] for image in scan.inputs], region=scan.region[box])


def _kept_range(occupied: np.ndarray) -> slice:
    """The part of one axis that holds all of its occupied voxels, with a margin."""
    first, last = np.flatnonzero(occupied)[[0, -1]].tolist()
    start = max(first - _CROP_MARGIN, 0)
    start -= start % _CROP_MARGIN
    stop = min(last + 2 * _CROP_MARGIN, len(occupied))
    return slice(start, stop)


def _uncropped(image: sitk.Image, whole: Grid, outside: int) -> sitk.Image:
    """Pad a cropped image back to the whole grid."""
    before = np.rint(whole.indices(np.array(image.GetOrigin()))).astype(int)
    after = whole.size - before - image.GetSize()
    padding = np.transpose([before, after])[::-1]
    return whole.image(np.pad(voxels_of(image), padding, constant_values=outside))
