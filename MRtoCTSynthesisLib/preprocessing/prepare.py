"""Scans on the working grid, with a body mask and a common intensity scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..errors import UserError
from ..geometry import AIR_HU, Grid, field_of_view, in_axial_order, resample, shrink, voxels_of
from ..parallel import parallel_map
from .body import find_body, with_margin
from .recipe import BRIGHT_TISSUE, MAX_VALUE, Recipe

MAX_WORKING_VOXELS = 2**28
_SAME_SPACING = 0.03
_MAX_TILT_DEGREES = 20
_LEAST_COVERED = 0.97


@dataclass(frozen=True)
class PreparedScan:
    inputs: list[sitk.Image]  # int16, bright tissue at BRIGHT_TISSUE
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


def working_grid(image: sitk.Image, spacing: Sequence[float]) -> Grid:
    """The model's spacing on the axes of `image`, which is in axial order. Slightly tilted axes spare a resampling."""
    own = Grid.of(image)
    if np.diag(own.direction).min() < np.cos(np.radians(_MAX_TILT_DEGREES)):
        grid = own.covering(spacing, np.eye(3))
    else:
        grid = own.covering(np.where(np.abs(own.spacing / spacing - 1) < _SAME_SPACING, own.spacing, spacing))
    if grid.size.prod(dtype=float) > MAX_WORKING_VOXELS:
        raise UserError(f"The image covers more than {MAX_WORKING_VOXELS:,} voxels of the working grid. Crop it.")
    return grid


def prepare_scan(images: Sequence[sitk.Image], recipe: Recipe) -> PreparedScan:
    first = in_axial_order(images[0])
    grid = working_grid(first, recipe.spacing)
    scans = [_on_grid(image, grid, 0) for image in (first, *images[1:])]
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
    to_common = np.eye(4)
    to_common[:3, 3] = -Grid.of(body).points(cells.mean(axis=0)[::-1])
    return PreparedScan([_normalized(scan, region) for scan in scans], body, region, to_common)


def prepare_case(
    images: Sequence[sitk.Image], target: sitk.Image, mask: sitk.Image | None, recipe: Recipe
) -> PreparedCase:
    scan = prepare_scan(images, recipe)
    grid = scan.grid
    trusted = (voxels_of(scan.region) > 0) & field_of_view(target, grid)
    if mask is not None:
        trusted &= voxels_of(resample(mask, grid, nearest=True)) > 0
    if not trusted.any():
        raise UserError(f"The {recipe.target} and the mask do not overlap the body in the MR. Check the files.")
    if recipe.target_is_ct:
        values = _to_int16(_on_grid(target, grid, AIR_HU), 1, AIR_HU)
    else:
        values = _normalized(_on_grid(target, grid, 0), scan.region)
    return PreparedCase(scan, values, grid.image(trusted))


def _on_grid(image: sitk.Image, grid: Grid, blank: float) -> sitk.Image:
    voxels = voxels_of(image)
    if voxels.dtype.kind == "f" and not np.isfinite(voxels).all():
        image = Grid.of(image).image(np.nan_to_num(voxels, nan=blank, posinf=blank, neginf=blank))
    if grid.matches(Grid.of(image)):
        return image
    # Averaging first keeps the noise of much finer voxels from passing through.
    return resample(shrink(sitk.Cast(in_axial_order(image), sitk.sitkFloat32), grid.spacing), grid, None)


def _normalized(scan: sitk.Image, region: sitk.Image) -> sitk.Image:
    step = max(1, round((scan.GetNumberOfPixels() / 200_000) ** (1 / 3)))
    some = (slice(None, None, step),) * 3
    values = voxels_of(scan)[some][voxels_of(region)[some] > 0]
    tissue = values[values > 0.1 * np.percentile(values, 99)]
    if not tissue.size or tissue.max() <= 0:
        raise UserError("An MR image is empty where the body is. Check that the images show the same patient.")
    return _to_int16(scan, BRIGHT_TISSUE / float(np.percentile(tissue, 95)), 0)


def _to_int16(image: sitk.Image, scale: float, lowest: int) -> sitk.Image:
    voxels = voxels_of(image)
    out = np.empty(voxels.shape, np.int16)

    def convert(z: int) -> None:
        planes = voxels[z : z + 4].astype(np.float32)
        planes *= np.float32(scale)
        out[z : z + 4] = np.rint(planes.clip(lowest, MAX_VALUE, out=planes), out=planes)

    parallel_map(convert, range(0, len(out), 4))
    return Grid.of(image).image(out)
