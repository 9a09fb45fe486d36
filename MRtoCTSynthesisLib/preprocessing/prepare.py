"""Scans on the working grid, with a body mask and a common intensity scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import AIR_HU, Grid, field_of_view, in_axial_order, resample, shrink, voxels_of
from .body import fill_slices, find_body, with_margin
from .intensity import normalize_intensity
from .masks import place_mask
from .recipe import MAX_VALUE, Recipe

MAX_WORKING_VOXELS = 2**28
_SAME_SPACING = 0.03  # A scan keeps its own spacing if that is within this fraction of the model's.
_MAX_TILT_DEGREES = 20  # A scan keeps its own axes up to this tilt, and is resampled to axial beyond it.
_LEAST_BODY_CELLS = 8  # With fewer, the MR counts as empty.
_LEAST_COVERED = 0.97  # The fraction of the body that each further input must show.


@dataclass(frozen=True)
class PreparedScan:
    """One patient's input images, as a method sees them.

    Attributes:
        inputs: int16 images on the working grid and the common intensity scale.
        body: A mask of the body, on coarse cells.
        region: The body with a margin, on the working grid. It says where to predict.
        to_common: 4 x 4, from patient coordinates to the space that all patients share.
    """

    inputs: list[sitk.Image]
    body: sitk.Image
    region: sitk.Image
    to_common: np.ndarray

    @property
    def grid(self) -> Grid:
        """The working grid."""
        return Grid.of(self.region)


@dataclass(frozen=True)
class PreparedCase:
    """One training pair, on the working grid.

    Attributes:
        scan: The inputs.
        target: What is to be learned, as int16: HU for a CT, and the common intensity scale for an MR.
        mask: Where the pair can be trusted.
        further: The other images that a method asked for, by name.
    """

    scan: PreparedScan
    target: sitk.Image
    mask: sitk.Image
    further: Mapping[str, sitk.Image] = field(default_factory=dict)


def working_grid(image: sitk.Image, spacing: Sequence[float]) -> Grid:
    """The grid on which a model works on a scan. Where it can, it is the scan's own, which spares a resampling.

    Args:
        image: The scan, in axial order.
        spacing: The model's spacing along x, y and z, in mm.

    Raises:
        UserError: If the grid would be too large, or thinner than two voxels.
    """
    own = Grid.of(image)
    too_tilted = np.diag(own.direction).min() < np.cos(np.radians(_MAX_TILT_DEGREES))
    if too_tilted:
        grid = own.covering(spacing, np.eye(3))
    else:
        near_enough = np.abs(own.spacing / spacing - 1) < _SAME_SPACING
        grid = own.covering(np.where(near_enough, own.spacing, spacing))
    if grid.size.prod(dtype=float) > MAX_WORKING_VOXELS:
        raise UserError(f"The image covers more than {MAX_WORKING_VOXELS:,} voxels of the working grid. Crop it.")
    if grid.size.min() < 2:
        raise UserError("The image is thinner than two voxels of the working grid. Give the whole scan.")
    return grid


def prepare_scan(images: Sequence[sitk.Image], recipe: Recipe) -> PreparedScan:
    """Resample a patient's inputs to the working grid, find the body, and normalize the intensities.

    Args:
        images: One MR for each of the recipe's inputs, lying on one another. The first sets the field of view.
        recipe: How the model's training images were prepared.

    Returns:
        The scan. Its `to_common` only moves the body's centre to the origin.

    Raises:
        UserError: If an image is empty, too large or too thin, or does not cover the body in the first.

    Example:
        >>> from MRtoCTSynthesisLib.phantoms import head_phantom
        >>> mr = head_phantom(seed=0, spacing=(4, 4, 4)).mr
        >>> scan = prepare_scan([mr], Recipe(inputs=("mr",), target="ct", spacing=(8, 8, 8)))
        >>> scan.grid.shape
        (25, 28, 23)
    """
    axial = [in_axial_order(image) for image in images]
    grid = working_grid(axial[0], recipe.spacing)
    scans = [_on_grid(image, grid, blank=0) for image in axial]

    body = find_body(scans)
    body_cells = np.argwhere(voxels_of(body))
    if len(body_cells) < _LEAST_BODY_CELLS:
        raise UserError("The MR is empty: no body was found in it. Check that it is the right image.")
    _check_coverage(axial, recipe.inputs, body)

    region = with_margin(body, grid)
    if recipe.between_mrs:  # What was masked out, as the skull often is, stays out.
        not_masked_out = fill_slices(voxels_of(scans[0]) != 0)
        region = grid.image(voxels_of(region) & not_masked_out)

    body_centre = Grid.of(body).points(body_cells.mean(axis=0)[::-1])
    to_common = np.eye(4)
    to_common[:3, 3] = -body_centre
    inputs = [normalize_intensity(scan, region, recipe) for scan in scans]
    return PreparedScan(inputs, body, region, to_common)


def add_target(
    scan: PreparedScan,
    mr: sitk.Image,
    target: sitk.Image,
    mask: sitk.Image | None,
    recipe: Recipe,
    transform: sitk.Transform | None = None,
) -> PreparedCase:
    """Make a training pair of a prepared scan and its true image.

    Args:
        scan: From `prepare_scan`.
        mr: The first input, as it was before that.
        target: The true CT or MR, before it is aligned.
        mask: Where the user trusts the pair, or None for everywhere. `place_mask` decides whether it moves.
        recipe: The one that `scan` was prepared with.
        transform: Takes the MR's points to the target's. None if they lie on one another.

    Returns:
        The pair. Its mask is the part of the scan's region, and of `mask`, that both images show.

    Raises:
        UserError: If the target is an MR that is empty where the body is.
    """
    grid = scan.grid
    in_both_images = field_of_view(mr, grid) & field_of_view(target, grid, transform)
    trusted = (voxels_of(scan.region) > 0) & in_both_images
    if mask is not None:
        trusted &= voxels_of(place_mask(mask, mr, target, grid, transform)) > 0
    aligned = _on_grid(target, grid, recipe.background, transform)
    if recipe.target_is_ct:
        hu = np.rint(voxels_of(aligned).clip(AIR_HU, MAX_VALUE))
        prepared = grid.image(hu.astype(np.int16))
    else:
        prepared = normalize_intensity(aligned, scan.region, recipe)
    return PreparedCase(scan, prepared, grid.image(trusted))


def _check_coverage(images: Sequence[sitk.Image], names: Sequence[str], body: sitk.Image) -> None:
    """Refuse further inputs that show less of the body than the first."""
    for name, image in zip(names[1:], images[1:], strict=True):
        covered = field_of_view(image, Grid.of(body))[voxels_of(body) > 0].mean()
        if covered < _LEAST_COVERED:
            raise UserError(
                f"The {name} image covers only {covered:.0%} of the body in the {names[0]} image. "
                "Align the inputs, or crop the first to the part that they share."
            )


def _on_grid(image: sitk.Image, grid: Grid, blank: float, transform: sitk.Transform | None = None) -> sitk.Image:
    """The image resampled to `grid`, with `blank` in the place of values that are not finite."""
    voxels = voxels_of(image)
    if voxels.dtype.kind == "f" and not np.isfinite(voxels).all():
        image = Grid.of(image).image(np.nan_to_num(voxels, nan=blank, posinf=blank, neginf=blank))
    if transform is None and grid.matches(Grid.of(image)):
        return image
    # Averaging first keeps the noise of much finer voxels from passing through.
    averaged = shrink(sitk.Cast(in_axial_order(image), sitk.sitkFloat32), grid.spacing)
    return resample(averaged, grid, outside=None, transform=transform)
