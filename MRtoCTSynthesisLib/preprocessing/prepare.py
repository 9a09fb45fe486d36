"""Scans on the working grid, with a body mask and a common intensity scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import AIR_HU, Grid, field_of_view, in_axial_order, resample, shrink, voxels_of
from ..core.parallel import parallel_map
from .bias import fit_bias
from .body import fill_slices, find_body, with_margin
from .masks import place_mask
from .recipe import BRIGHT_TISSUE, MAX_VALUE, NOISE_FLOOR, Recipe

MAX_WORKING_VOXELS = 2**28
_SAME_SPACING = 0.03
_MAX_TILT_DEGREES = 20
_LEAST_COVERED = 0.97
_INTENSITY_SAMPLES = 60_000


@dataclass(frozen=True)
class PreparedScan:
    inputs: list[sitk.Image]  # int16, on the common scale
    body: sitk.Image  # on coarse cells
    region: sitk.Image  # The body with a margin: where to predict.
    to_common: np.ndarray  # 4 x 4, from patient coordinates to the space that all patients share

    @property
    def grid(self) -> Grid:
        return Grid.of(self.region)


@dataclass(frozen=True)
class PreparedCase:
    scan: PreparedScan
    target: sitk.Image  # int16
    mask: sitk.Image  # Where the pair can be trusted.
    further: Mapping[str, sitk.Image] = field(default_factory=dict)  # What else a method asked for.


def working_grid(image: sitk.Image, spacing: Sequence[float]) -> Grid:
    """The model's spacing on the axes of `image`, which is in axial order. Slightly tilted axes spare a resampling."""
    own = Grid.of(image)
    if np.diag(own.direction).min() < np.cos(np.radians(_MAX_TILT_DEGREES)):
        grid = own.covering(spacing, np.eye(3))
    else:
        grid = own.covering(np.where(np.abs(own.spacing / spacing - 1) < _SAME_SPACING, own.spacing, spacing))
    if grid.size.prod(dtype=float) > MAX_WORKING_VOXELS:
        raise UserError(f"The image covers more than {MAX_WORKING_VOXELS:,} voxels of the working grid. Crop it.")
    if grid.size.min() < 2:
        raise UserError("The image is thinner than two voxels of the working grid. Give the whole scan.")
    return grid


def prepare_scan(images: Sequence[sitk.Image], recipe: Recipe) -> PreparedScan:
    first = in_axial_order(images[0])
    images = [first, *map(in_axial_order, images[1:])]
    grid = working_grid(first, recipe.spacing)
    scans = [_on_grid(image, grid, 0) for image in images]
    body = find_body(scans)
    cells = np.argwhere(voxels_of(body))
    if len(cells) < 8:
        raise UserError("The MR is empty: no body was found in it. Check that it is the right image.")
    for name, image in zip(recipe.inputs[1:], images[1:], strict=True):
        if (covered := field_of_view(image, Grid.of(body))[voxels_of(body) > 0].mean()) < _LEAST_COVERED:
            raise UserError(
                f"The {name} image covers only {covered:.0%} of the body in the {recipe.inputs[0]} image. "
                "Align the inputs, or crop the first to the part that they share."
            )
    region = with_margin(body, grid)
    if recipe.between_mrs:  # What was masked out, as the skull often is, stays out.
        region = grid.image(voxels_of(region) * fill_slices(voxels_of(scans[0]) != 0))
    to_common = np.eye(4)
    to_common[:3, 3] = -Grid.of(body).points(cells.mean(axis=0)[::-1])
    return PreparedScan([_normalized(scan, region, recipe) for scan in scans], body, region, to_common)


def add_target(
    scan: PreparedScan, mr: sitk.Image, target: sitk.Image, mask: sitk.Image | None, recipe: Recipe,
    transform: sitk.Transform | None = None,
) -> PreparedCase:  # fmt: skip
    """`transform` takes the MR's points to the target's. A mask on the target's own grid moves with the target."""
    grid = scan.grid
    trusted = (voxels_of(scan.region) > 0) & field_of_view(mr, grid) & field_of_view(target, grid, transform)
    if mask is not None:
        trusted &= voxels_of(place_mask(mask, mr, target, grid, transform)) > 0
    if recipe.target_is_ct:
        values = grid.image(
            np.rint(voxels_of(_on_grid(target, grid, AIR_HU, transform)).clip(AIR_HU, MAX_VALUE)).astype(np.int16)
        )
    else:
        values = _normalized(_on_grid(target, grid, 0, transform), scan.region, recipe)
    return PreparedCase(scan, values, grid.image(trusted))


def _on_grid(image: sitk.Image, grid: Grid, blank: float, transform: sitk.Transform | None = None) -> sitk.Image:
    voxels = voxels_of(image)
    if voxels.dtype.kind == "f" and not np.isfinite(voxels).all():
        image = Grid.of(image).image(np.nan_to_num(voxels, nan=blank, posinf=blank, neginf=blank))
    if transform is None and grid.matches(Grid.of(image)):
        return image
    # Averaging first keeps the noise of much finer voxels from passing through.
    return resample(shrink(sitk.Cast(in_axial_order(image), sitk.sitkFloat32), grid.spacing), grid, None, transform)


def _normalized(scan: sitk.Image, region: sitk.Image, recipe: Recipe) -> sitk.Image:
    """Without its bias field and background noise, and on the common scale."""
    voxels, inside = voxels_of(scan), voxels_of(region)
    indices = np.random.default_rng(0).integers(voxels.shape, size=(_INTENSITY_SAMPLES, 3))
    indices = indices[inside[tuple(indices.T)] > 0]
    values = voxels[tuple(indices.T)].astype(float)
    tissue = values > max(0.12 * np.percentile(values, 99), 0) if len(values) else values > 0
    if np.count_nonzero(tissue) < 50:
        raise UserError("An MR image is empty where the body is. Check that the images show the same patient.")
    bias = fit_bias(indices[tissue], values[tissue], voxels.shape, narrow=recipe.between_mrs)
    percentile, level, floor = (50, BRIGHT_TISSUE / 2, 0) if recipe.between_mrs else (95, BRIGHT_TISSUE, NOISE_FLOOR)
    scale = level / np.percentile(values[tissue] / bias.at(indices[tissue]), percentile)
    out = np.empty(voxels.shape, np.int16)

    def convert(z: int) -> None:
        planes = bias.correction(z, z + 4) * np.float32(scale) * voxels[z : z + 4] * inside[z : z + 4]
        out[z : z + 4] = np.rint(planes.clip(floor, MAX_VALUE, out=planes), out=planes)

    parallel_map(convert, range(0, len(out), 4))
    return Grid.of(scan).image(out)
