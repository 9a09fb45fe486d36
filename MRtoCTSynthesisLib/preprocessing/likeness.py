"""Whether a scan has the contrast of the training scans."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.geometry import shrink, voxels_of
from .body import CELL_MM, fill_slices
from .prepare import PreparedScan
from .recipe import BRIGHT_TISSUE

# What a profile is made of. Models store profiles, so these cannot change without a new model format.
_DEPTH_BANDS_MM = ((4, 10), (10, 25), (25, np.inf))
_BAND_PERCENTILES = (5, 20, 35, 50, 65, 80, 95, 99)
_CORE_MM = (20, np.inf)
_CORE_PERCENTILES = (1, 5, 15, 85, 95, 99)
_THIN_BAND_CELLS = 20  # A band with no more cells than this is replaced by the whole body.
_BLUR_MM = 1.5
_SKIN_LEVEL = 0.15 * BRIGHT_TISSUE  # One level for all scans, because that of the body mask depends on the noise.
_BRIGHTNESS_LENGTH = len(_DEPTH_BANDS_MM) * len(_BAND_PERCENTILES)
PROFILE_LENGTH = _BRIGHTNESS_LENGTH + len(_CORE_PERCENTILES)

# How profiles are compared.
_GAINS = (0.85, 0.92, 1, 1.09, 1.18)  # The forest is trained to tolerate these changes of brightness.
_LEAST_SPREAD = 0.2  # Is added to the training scans' standard deviation, which may be close to zero.
_LARGEST_DEVIATION = 2  # A cap: anatomy changes a few values a lot, while another contrast changes most of them.
_LIMIT = 0.3  # Left out in turn, the limbs reach 0.14. Their fat-suppressed T2 has 0.66.
_ENOUGH_CASES = 6  # Fewer training scans span less of the normal range, so the limit is widened.


def profile_of(scan: PreparedScan) -> np.ndarray:
    """Describe the contrast of each input by a few numbers.

    Returns:
        (inputs, PROFILE_LENGTH): percentiles of the brightness in bands of depth below the skin, and then
        percentiles of the body's core relative to its median.
    """
    spacing = np.array(scan.body.GetSpacing()[::-1])
    inputs = [_blurred_cells(image, spacing) for image in scan.inputs]
    body = voxels_of(scan.body) > 0
    inside_skin = fill_slices(np.max(inputs, axis=0) > _SKIN_LEVEL) & body
    if inside_skin.any():
        body = inside_skin
    depths = ndimage.distance_transform_edt(body, spacing)[body]
    return np.array([_profile(cells[body] / (BRIGHT_TISSUE / 2), depths) for cells in inputs])


def unlikeness(profile: np.ndarray, training: np.ndarray) -> np.ndarray:
    """How far a scan's contrast lies outside the range of the training scans, at the gain that suits it best.

    Args:
        profile: (inputs, PROFILE_LENGTH), from `profile_of`.
        training: (cases, inputs, PROFILE_LENGTH), the profiles of the training scans.

    Returns:
        One number for each input. Above 1 is too far.
    """
    gains = np.ones((len(_GAINS), 1, PROFILE_LENGTH))
    gains[:, 0, :_BRIGHTNESS_LENGTH] = np.array(_GAINS)[:, None]  # The core's ratios do not change with the gain.
    scaled = profile * gains
    outside_range = np.maximum(scaled - training.max(axis=0), training.min(axis=0) - scaled).clip(0)
    deviations = np.minimum(outside_range / (training.std(axis=0) + _LEAST_SPREAD), _LARGEST_DEVIATION)
    at_best_gain = deviations.mean(axis=2).min(axis=0)
    widening = max(1, np.sqrt(_ENOUGH_CASES / len(training)))
    return at_best_gain / (_LIMIT * widening)


def _blurred_cells(image: sitk.Image, cell_spacing: np.ndarray) -> np.ndarray:
    cells = voxels_of(shrink(image, CELL_MM))
    return ndimage.gaussian_filter(cells, _BLUR_MM / cell_spacing, output=np.float32, mode="nearest")


def _profile(values: np.ndarray, depths: np.ndarray) -> np.ndarray:
    """The profile of one input, from the value and the depth in mm of each cell of the body."""
    brightness = [np.percentile(_in_band(values, depths, band), _BAND_PERCENTILES) for band in _DEPTH_BANDS_MM]
    core = _in_band(values, depths, _CORE_MM)
    core_contrast = np.percentile(core, _CORE_PERCENTILES) / np.median(core)
    return np.concatenate([*brightness, core_contrast])


def _in_band(values: np.ndarray, depths: np.ndarray, band_mm: tuple[float, float]) -> np.ndarray:
    shallowest, deepest = band_mm
    band = values[(depths > shallowest) & (depths <= deepest)]
    return band if len(band) > _THIN_BAND_CELLS else values
