"""REPLICA's features at one scale, and the volumes that they are read from.

The features are a 3 x 3 x 3 patch of each input, the result of the coarser scale, and the context: means over cubes
of the first input, at four distances in eight directions. The first direction points to the patient's centre.
"""

import numpy as np
import SimpleITK as sitk

from ...core.geometry import Grid, resample, shrink, voxels_of
from ...engines.forest.builder import CENTRE, BankBuilder
from ...engines.forest.features import BOX, FeatureBank
from ...engines.forest.stack import Stack
from ...preprocessing.prepare import PreparedScan
from ...preprocessing.recipe import Recipe

# The context, as the method's authors have it. Distances and widths are in pixels of the finest scale.
_CONTEXT_RADII = (4, 8, 16, 32)
_CONTEXT_WIDTHS = (3, 5, 7, 9)
_CONTEXT_DIRECTIONS = 8

_CONE_DEPTH = 30_000  # Nearly all that int16 holds, so that rounding hardly turns the cone's gradient.
_RATIO_TOLERANCE = 0.05  # A ratio of spacings that falls this little short of a whole number counts as that number.


def source_count(recipe: Recipe) -> int:
    """The number of source volumes: the inputs, the coarser result, and a cone whose gradient points to the centre."""
    return len(recipe.inputs) + 2


def make_bank(recipe: Recipe, shrink_factor: int, with_coarser: bool) -> FeatureBank:
    """Describe the features of one scale.

    Args:
        recipe: It gives the number of inputs and the spacing of the finest scale.
        shrink_factor: How many pixels of the finest scale make one of this scale, along each axis.
        with_coarser: Whether there is a coarser scale, whose result is then a feature.

    Returns:
        The features, in the order: patches, coarser result, context.
    """
    spacing = _scale_spacing(recipe, shrink_factor)[::-1]
    builder = BankBuilder(spacing, source_count(recipe))
    # Channel 0 holds zeros, and the sources follow it.
    *input_channels, coarser_channel, cone_channel = range(1, 1 + source_count(recipe))
    for channel in input_channels:
        for from_corner in np.ndindex(3, 3, 3):
            builder.pair(channel, np.subtract(from_corner, 1) * spacing)
    if with_coarser:
        builder.pair(coarser_channel, CENTRE)
    _add_context(builder, input_channels[0], pixel_mm=min(recipe.spacing))
    return builder.bank(guide=cone_channel)


def _scale_spacing(recipe: Recipe, shrink_factor: int) -> np.ndarray:
    """Thick slices are merged only once the pixels have caught up with them."""
    spacing = np.array(recipe.spacing)
    merged_voxels = np.floor(shrink_factor * spacing.min() / spacing + _RATIO_TOLERANCE)
    return spacing * np.maximum(merged_voxels, 1)


def _add_context(builder: BankBuilder, channel: int, pixel_mm: float) -> None:
    angles = 2 * np.pi * np.arange(_CONTEXT_DIRECTIONS) / _CONTEXT_DIRECTIONS
    for radius, width in zip(_CONTEXT_RADII, _CONTEXT_WIDTHS, strict=True):
        width_in_voxels = width * pixel_mm / builder.spacing
        odd_width = 2 * (width_in_voxels // 2).astype(int) + 1
        cube_means = builder.smooth(channel, BOX, odd_width, 1)
        for angle in angles:
            direction = np.array([0, np.sin(angle), np.cos(angle)])
            builder.pair(cube_means, radius * pixel_mm * direction, steered=True)


def at_scale(image: sitk.Image, bank: FeatureBank, recipe: Recipe) -> sitk.Image:
    """Average an image on the working grid down to the scale of `bank`."""
    merged_voxels = np.rint(bank.spacing[::-1] / recipe.spacing)
    return shrink(image, merged_voxels * image.GetSpacing())


def make_stack(
    bank: FeatureBank, recipe: Recipe, scan: PreparedScan, coarser: sitk.Image | None
) -> tuple[Stack, sitk.Image]:
    """Gather the volumes that one scale's features are read from.

    Args:
        bank: The features of the scale.
        recipe: How the scan was prepared.
        scan: The inputs, on the working grid.
        coarser: The result of the scale before. None at the coarsest scale.

    Returns:
        The volumes, and the region to predict, both at this scale.
    """
    region = at_scale(scan.region, bank, recipe)
    grid = Grid.of(region)
    stack = Stack([bank], grid.shape)
    *input_sources, coarser_source, cone_source = range(source_count(recipe))
    for source, image in zip(input_sources, scan.inputs, strict=True):
        stack.set_source(source, voxels_of(at_scale(image, bank, recipe)))
    if coarser is not None:
        stack.set_source(coarser_source, voxels_of(resample(coarser, grid, None)))
    patient_centre = np.linalg.inv(scan.to_common)[:3, 3]
    stack.set_source(cone_source, _cone(grid, patient_centre))
    return stack, region


def _cone(grid: Grid, centre: np.ndarray) -> np.ndarray:
    """A volume that falls, in every slice, with the distance from a point in patient coordinates."""
    centre_x, centre_y, _ = grid.indices(centre)
    y, x = np.indices(grid.shape[1:], sparse=True)
    distance = np.hypot((x - centre_x) * grid.spacing[0], (y - centre_y) * grid.spacing[1])
    one_slice = -_CONE_DEPTH * distance / (distance.max() + 1)
    return np.broadcast_to(one_slice, grid.shape)
