"""Whether a scan has the contrast of the training scans."""

import numpy as np
from scipy import ndimage

from ..core.geometry import shrink, voxels_of
from .body import CELL_MM, fill_slices
from .prepare import PreparedScan
from .recipe import BRIGHT_TISSUE

_DEPTHS_MM = ((4, 10), (10, 25), (25, np.inf))
_PERCENTILES = (5, 20, 35, 50, 65, 80, 95, 99)
_CORE_PERCENTILES = (1, 5, 15, 85, 95, 99)
PROFILE_LENGTH = len(_DEPTHS_MM) * len(_PERCENTILES) + len(_CORE_PERCENTILES)
_BLUR_MM = 1.5
_SKIN = 0.15 * BRIGHT_TISSUE
_LEAST_SPREAD = 0.2
_GAINS = (0.85, 0.92, 1, 1.09, 1.18)  # The forest is trained to tolerate these.
_LIMIT = 0.3  # Left out in turn, the limbs reach 0.14. Their fat-suppressed T2 has 0.66.


def profile_of(scan: PreparedScan) -> np.ndarray:
    """(inputs, PROFILE_LENGTH): how bright the tissue is at each depth below the skin, and the contrast in the core."""
    spacing = np.array(scan.body.GetSpacing()[::-1])
    cells = [
        ndimage.gaussian_filter(
            voxels_of(shrink(image, CELL_MM)), _BLUR_MM / spacing, output=np.float32, mode="nearest"
        )
        for image in scan.inputs
    ]
    body = voxels_of(scan.body) > 0
    # At one level for all scans: the body mask's own depends on the noise.
    bright = fill_slices(np.max(cells, axis=0) > _SKIN) & body
    body = bright if bright.any() else body
    depth = ndimage.distance_transform_edt(body, spacing)[body]

    def at_depth(values: np.ndarray, low: float, high: float) -> np.ndarray:
        band = values[(depth > low) & (depth <= high)]
        return band if len(band) > 20 else values

    profiles = []
    for image in cells:
        values = image[body] / (BRIGHT_TISSUE / 2)
        core = at_depth(values, 20, np.inf)
        bands = [np.percentile(at_depth(values, *band), _PERCENTILES) for band in _DEPTHS_MM]
        profiles.append(np.concatenate([*bands, np.percentile(core, _CORE_PERCENTILES) / np.median(core)]))
    return np.array(profiles)


def unlikeness(profile: np.ndarray, training: np.ndarray) -> np.ndarray:
    """For each input, how far it lies outside the range of the training scans. Above 1 is too far."""
    is_brightness = np.arange(PROFILE_LENGTH) < PROFILE_LENGTH - len(_CORE_PERCENTILES)
    scaled = profile * np.array(_GAINS)[:, None, None] ** is_brightness
    outside = np.maximum(scaled - training.max(axis=0), training.min(axis=0) - scaled).clip(0)
    # Capped, because anatomy changes a few values a lot, while another contrast changes most of them.
    distance = np.minimum(outside / (training.std(axis=0) + _LEAST_SPREAD), 2).mean(axis=2).min(axis=0)
    return distance / (_LIMIT * max(1, np.sqrt(6 / len(training))))
