"""Super-resolution across slices, learned from the scan itself and a finer guide of another contrast.

The thick scan is fine within its slices. So it is made coarse along one of those axes too, REPLICA learns what that
took away, and the same is then put back across the slices. No other patient is needed.

In the arrays of this module, the slices are stacked along the first axis.
"""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.errors import UserError
from ..core.geometry import Grid, field_of_view, resample, voxels_of
from ..core.progress import Progress
from ..preprocessing.body import tissue_mask
from ..preprocessing.prepare import MAX_WORKING_VOXELS, PreparedCase, PreparedScan
from ..preprocessing.recipe import BRIGHT_TISSUE, MAX_VALUE, Recipe
from .replica import method as replica
from .replica.settings import ReplicaSettings

_SETTINGS = ReplicaSettings(scales=1, trees=16, min_leaf=10, samples=200_000, stratified=0.0)
# The spacing is nominal: the forest counts in voxels, so that what it learns along one axis holds along another.
_RECIPE = Recipe(inputs=("thick", "thick detail", "fine detail"), target="detail", spacing=(1.0, 1.0, 1.0))
_BACK_PROJECTIONS = 3  # Rounds of making the thin slices average to the measured ones.
_FEWEST_SHARED_VOXELS = 1000  # With less tissue in both images, there is too little to learn from.
_BRIGHT_PERCENTILE = 95  # What is scaled to `BRIGHT_TISSUE`.
_LEAST_BRIGHTNESS = 1e-9  # Prevents a division by zero.


def make_thin_slices(thick: sitk.Image, guide: sitk.Image, progress: Progress) -> sitk.Image:
    """Split each slice of an MR into several, about as thin as the guide's.

    Args:
        thick: float32, in axial order. Its slices lie across the axis with the largest spacing.
        guide: float32, a finer MR that lies on `thick`.
        progress: Gets reports, and may cancel the work.

    Returns:
        A float32 image in the units of `thick`, with its pixels and its extent.

    Raises:
        UserError: If the slices are hardly thicker than the guide's, the result would be too large, or the images
            hardly overlap.
    """
    thick_grid = Grid.of(thick)
    axis = int(np.argmax(thick_grid.spacing))
    array_axis = 2 - axis  # Arrays run z, y, x.
    factor = _thin_slices_per_thick(thick_grid, Grid.of(guide), axis)
    thin_grid = _thin_grid(thick_grid, axis, factor)
    tissue = (voxels_of(tissue_mask(thick)) > 0).repeat(factor, array_axis)
    shared = tissue & field_of_view(guide, thin_grid)
    if np.count_nonzero(shared) < _FEWEST_SHARED_VOXELS:
        raise UserError("The images hardly overlap. Check that they show the same patient.")

    measured = np.moveaxis(voxels_of(thick), array_axis, 0)
    guide_voxels = np.moveaxis(voxels_of(resample(guide, thin_grid, None)), array_axis, 0)
    shared = np.moveaxis(shared, array_axis, 0)
    pixel_mm = np.delete(thick_grid.spacing, axis)[0]  # Along the arrays' last axis.
    pixels_per_slice = round(thick_grid.spacing[axis] / pixel_mm)

    thin = _upsample(measured, factor)
    thin += _learn_detail(thin, guide_voxels, shared, factor, pixels_per_slice, progress)
    for _ in range(_BACK_PROJECTIONS):
        thin += _upsample(measured - _downsample(thin, factor), factor)
    thin = np.maximum(thin, min(measured.min(), 0))  # Interpolation can overshoot into negative values.
    return thin_grid.image(np.ascontiguousarray(np.moveaxis(thin, 0, array_axis), np.float32))


def _thin_slices_per_thick(thick: Grid, guide: Grid, axis: int) -> int:
    """The thin slices follow the guide's spacing, but get no thinner than the pixels that they are learned from."""
    guide_axis = np.argmax(np.abs(thick.direction[:, axis] @ guide.direction))
    thin_mm = max(guide.spacing[guide_axis], thick.spacing.min())
    factor = round(thick.spacing[axis] / thin_mm)
    if factor < 2:
        raise UserError("The second image's slices are not much thicker than the first's. Give the fine image first.")
    return factor


def _thin_grid(thick: Grid, axis: int, factor: int) -> Grid:
    spacing = thick.spacing.copy()
    spacing[axis] /= factor
    grid = thick.covering(spacing)
    if grid.size.prod(dtype=float) > MAX_WORKING_VOXELS:
        raise UserError(f"The thin slices would hold more than {MAX_WORKING_VOXELS:,} voxels. Crop the images.")
    return grid


def _learn_detail(
    upsampled: np.ndarray,
    guide: np.ndarray,
    region: np.ndarray,
    factor: int,
    pixels_per_slice: int,
    progress: Progress,
) -> np.ndarray:
    """Predict what interpolation misses across the slices.

    Args:
        upsampled: The thick scan, interpolated onto the thin slices.
        guide: The finer scan on the same voxels.
        region: Where to learn and to predict.
        factor: The thickness of a thick slice, in voxels of the first axis.
        pixels_per_slice: The same thickness, in voxels of the last axis.
        progress: Gets reports, and may cancel the work.

    Returns:
        What to add to `upsampled`.
    """
    gain = _gain_to_common_scale(upsampled[region])
    upsampled = upsampled * gain
    guide = guide * _gain_to_common_scale(guide[region])

    # Training swaps the first and the last axis. Along the new first axis the scan is sharp, so the answer is known.
    sharp = upsampled.T
    blurred = _blur(sharp, pixels_per_slice)
    training_guide = _blur(guide, factor).T  # Across the slices it must show no more than the answer does.
    training_scan = _as_scan(blurred, training_guide, region.T, pixels_per_slice)
    case = PreparedCase(training_scan, target=_as_image(sharp - blurred), mask=training_scan.region)
    cascade = replica.fit([case], _RECIPE, _SETTINGS, seed=0, progress=progress.part(0.6)).synthesizer

    scan = _as_scan(upsampled, guide, region, factor)
    detail = cascade.predict(scan, uncertainty=False, progress=progress.part(0.4)).image
    return voxels_of(detail) / gain


def _gain_to_common_scale(tissue_values: np.ndarray) -> float:
    brightness = float(np.percentile(tissue_values, _BRIGHT_PERCENTILE))
    return BRIGHT_TISSUE / max(brightness, _LEAST_BRIGHTNESS)


def _as_scan(blurred: np.ndarray, guide: np.ndarray, region: np.ndarray, factor: int) -> PreparedScan:
    """The inputs of `_RECIPE`. A volume's detail is what slices `factor` voxels thick would take from it."""
    blurred_detail = blurred - _blur(blurred, factor)
    guide_detail = guide - _blur(guide, factor)
    inputs = [_as_image(volume) for volume in (blurred, blurred_detail, guide_detail)]
    mask = sitk.GetImageFromArray(region.astype(np.uint8, order="C"))
    to_centre = np.eye(4)
    to_centre[:3, 3] = -Grid.of(mask).centre
    return PreparedScan(inputs, body=mask, region=mask, to_common=to_centre)


def _as_image(volume: np.ndarray) -> sitk.Image:
    return sitk.GetImageFromArray(np.rint(volume.clip(-MAX_VALUE, MAX_VALUE)).astype(np.int16, order="C"))


def _downsample(volume: np.ndarray, factor: int) -> np.ndarray:
    """The mean of every `factor` slices. The last slice is repeated to fill the last group."""
    missing = -len(volume) % factor
    padded = np.pad(volume, [(0, missing), (0, 0), (0, 0)], "edge")
    return padded.reshape(-1, factor, *volume.shape[1:]).mean(axis=1)


def _upsample(slices: np.ndarray, factor: int) -> np.ndarray:
    """`factor` times as many slices, by a cubic spline."""
    # Interpolating the identity matrix gives the weight of each old slice in each new one.
    identity = np.eye(len(slices), dtype=np.float32)
    weights = ndimage.zoom(identity, (factor, 1), order=3, mode="nearest", grid_mode=True)
    return np.tensordot(weights, slices, 1)


def _blur(volume: np.ndarray, factor: int) -> np.ndarray:
    """The volume as if it had been measured in slices `factor` times as thick, and interpolated."""
    return _upsample(_downsample(volume, factor), factor)[: len(volume)]
