"""Thin slices from thick ones, guided by a finer scan of another contrast.

The thick scan is fine within its slices. So it is made coarse along one of those axes too, REPLICA learns what that
took away, and the same is then put back across the slices. No other patient is needed.
"""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..cohort.checks import INPUTS_APART_MM, objections_to_images
from ..core.errors import UserError
from ..core.geometry import Grid, field_of_view, in_axial_order, resample, voxels_of
from ..core.progress import Progress
from ..io.volumes import ImageSource, read_volume
from ..methods.replica import method as replica
from ..methods.replica.settings import ReplicaSettings
from ..preprocessing.body import tissue_mask
from ..preprocessing.prepare import MAX_WORKING_VOXELS, PreparedCase, PreparedScan
from ..preprocessing.recipe import BRIGHT_TISSUE, MAX_VALUE, Recipe
from ..registration.register import check_alignment

_SETTINGS = ReplicaSettings(scales=1, trees=16, min_leaf=10, samples=200_000, stratified=0.0)
_RECIPE = Recipe(("thick", "thick detail", "fine detail"), "detail", (1.0, 1.0, 1.0))
_CORRECTIONS = 3


def sharpen(fine: ImageSource, thick: ImageSource, progress: Progress | None = None) -> sitk.Image:
    """`thick`, in its own units, as float32 on the grid of `fine`. The two must lie on one another."""
    guide, coarse = _read_pair(fine, thick)
    own = Grid.of(coarse)
    axis = int(np.argmax(own.spacing))
    factor = round(own.spacing[axis] / max(_spacing_along(guide, own.direction[:, axis]), own.spacing.min()))
    if factor < 2:
        raise UserError("The second image's slices are not much thicker than the first's. Give the fine image first.")
    grid = own.covering(own.spacing / np.where(np.arange(3) == axis, factor, 1))
    if grid.size.prod(dtype=float) > MAX_WORKING_VOXELS:
        raise UserError(f"The thin slices would hold more than {MAX_WORKING_VOXELS:,} voxels. Crop the images.")
    inside = (voxels_of(tissue_mask(coarse)) > 0).repeat(factor, 2 - axis) & field_of_view(guide, grid)
    if np.count_nonzero(inside) < 1000:
        raise UserError("The images hardly overlap. Check that they show the same patient.")
    # From here on the slices are stacked along the first axis, and the last axis stands in for it in training.
    slices, detailed, inside = (
        np.moveaxis(one, 2 - axis, 0) for one in (voxels_of(coarse), voxels_of(resample(guide, grid, None)), inside)
    )
    stand_in = round(own.spacing[axis] / np.delete(own.spacing, axis)[0])
    result = _cubic(slices, factor)
    result += _learned_detail(result, detailed, inside, factor, stand_in, progress or Progress())
    for _ in range(_CORRECTIONS):  # The thin slices must average to the measured ones.
        result += _cubic(slices - _slab_means(result, factor), factor)
    result = np.moveaxis(np.maximum(result, min(slices.min(), 0)), 0, 2 - axis)
    return resample(grid.image(np.ascontiguousarray(result, np.float32)), Grid.of(guide))


def _read_pair(fine: ImageSource, thick: ImageSource) -> tuple[sitk.Image, sitk.Image]:
    images = [read_volume(source, "MR") for source in (fine, thick)]
    objections = objections_to_images(images, ("fine", "thick"))
    guide, coarse = (Grid.of(one).image(np.nan_to_num(voxels_of(one).astype(np.float32))) for one in images)
    as_given, apart = check_alignment(guide, coarse)
    if as_given.failed or apart > INPUTS_APART_MM / 2:
        objections.append("The images do not lie on one another. Align the fine one to the thick one first.")
    if objections:
        raise UserError(" ".join(objections))
    return guide, in_axial_order(coarse)


def _spacing_along(image: sitk.Image, direction: np.ndarray) -> float:
    grid = Grid.of(image)
    return float(grid.spacing[np.argmax(np.abs(direction @ grid.direction))])


def _slab_means(volume: np.ndarray, factor: int) -> np.ndarray:
    padded = np.pad(volume, [(0, -len(volume) % factor), (0, 0), (0, 0)], "edge")
    return padded.reshape(-1, factor, *volume.shape[1:]).mean(axis=1)


def _cubic(slices: np.ndarray, factor: int) -> np.ndarray:
    weights = ndimage.zoom(np.eye(len(slices), dtype=np.float32), (factor, 1), order=3, mode="nearest", grid_mode=True)
    return np.tensordot(weights, slices, 1)


def _blurred(volume: np.ndarray, factor: int) -> np.ndarray:
    return _cubic(_slab_means(volume, factor), factor)[: len(volume)]


def _learned_detail(
    thick: np.ndarray, guide: np.ndarray, inside: np.ndarray, factor: int, stand_in: int, progress: Progress
) -> np.ndarray:
    scale, guide_scale = (BRIGHT_TISSUE / max(float(np.percentile(one[inside], 95)), 1e-9) for one in (thick, guide))
    thick, guide = thick * scale, guide * guide_scale

    def as_image(volume: np.ndarray) -> sitk.Image:
        return sitk.GetImageFromArray(np.rint(volume.clip(-MAX_VALUE, MAX_VALUE)).astype(np.int16, order="C"))

    def scan_of(blurred: np.ndarray, sharp_guide: np.ndarray, region: np.ndarray, width: int) -> PreparedScan:
        inputs = blurred, blurred - _blurred(blurred, width), sharp_guide - _blurred(sharp_guide, width)
        mask, to_centre = sitk.GetImageFromArray(region.astype(np.uint8, order="C")), np.eye(4)
        to_centre[:3, 3] = -Grid.of(mask).centre
        return PreparedScan(list(map(as_image, inputs)), mask, mask, to_centre)

    turned, turned_guide, turned_inside = (one.T for one in (thick, _blurred(guide, factor), inside))
    degraded = _blurred(turned, stand_in)
    training = scan_of(degraded, turned_guide, turned_inside, stand_in)
    case = PreparedCase(training, as_image(turned - degraded), training.region)
    cascade = replica.fit([case], _RECIPE, _SETTINGS, 0, progress.part(0.6)).synthesizer
    return voxels_of(cascade.predict(scan_of(thick, guide, inside, factor), False, progress.part(0.4)).image) / scale
