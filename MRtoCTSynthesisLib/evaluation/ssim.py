"""The structural similarity (SSIM) of two CTs inside a mask, as the SynthRAD2023 challenge defines it."""

import numpy as np
from scipy import ndimage

from ..core.parallel import parallel_map

# SynthRAD clips both images to this range, for its SSIM and its PSNR.
LOWEST_HU = -1024
HIGHEST_HU = 3000
RANGE_HU = HIGHEST_HU - LOWEST_HU

_WINDOW = 7  # Voxels along each side of the uniform window.
_BORDER = _WINDOW // 2
_WITHOUT_BORDER = (slice(_BORDER, -_BORDER),) * 3  # The voxels whose whole window lies in the array.
_SAMPLE_VARIANCE = _WINDOW**3 / (_WINDOW**3 - 1)  # From the variance of a window to its unbiased estimate.
# SSIM's usual constants, which keep its two fractions stable where a mean or a variance is near zero.
_C1 = (0.01 * RANGE_HU) ** 2
_C2 = (0.03 * RANGE_HU) ** 2
_SLICES_PER_JOB = 32


def masked_ssim(sct: np.ndarray, ct: np.ndarray, inside: np.ndarray) -> float | None:
    """Average the SSIM over a mask, with both images set to `LOWEST_HU` outside it.

    Args:
        sct: In HU.
        ct: In HU, of the same shape.
        inside: Boolean, of the same shape, and not empty.

    Returns:
        1 for equal images. None if the whole mask lies within three voxels of the array's faces.
    """
    # Only the mask's bounding box is filtered, a slab at a time.
    (bounds,) = ndimage.find_objects(inside.view(np.uint8))
    box = tuple(slice(max(0, axis.start - _BORDER), axis.stop + _BORDER) for axis in bounds)

    def sum_and_count_from(first: int) -> tuple[float, int]:
        slab = slice(first, first + _SLICES_PER_JOB + 2 * _BORDER)
        values = _ssim_values(sct[box][slab], ct[box][slab], inside[box][slab])
        return float(values.sum(dtype=np.float64)), values.size

    scored_slices = len(inside[box]) - 2 * _BORDER
    slabs = parallel_map(sum_and_count_from, range(0, scored_slices, _SLICES_PER_JOB))
    total = sum(slab_sum for slab_sum, _ in slabs)
    count = sum(slab_count for _, slab_count in slabs)
    return total / count if count else None


def _ssim_values(sct: np.ndarray, ct: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The SSIM of each voxel of the mask that is not in the arrays' border. x and y are as in its usual equation."""
    x = _above_lowest(sct, inside)
    y = _above_lowest(ct, inside)
    scored = inside[_WITHOUT_BORDER]

    def local_mean(values: np.ndarray) -> np.ndarray:
        return ndimage.uniform_filter(values, _WINDOW)[_WITHOUT_BORDER][scored]

    mean_x = local_mean(x)
    mean_y = local_mean(y)
    sum_of_variances = _SAMPLE_VARIANCE * (local_mean(x * x + y * y) - mean_x**2 - mean_y**2)
    covariance = _SAMPLE_VARIANCE * (local_mean(x * y) - mean_x * mean_y)
    luminance = (2 * mean_x * mean_y + _C1) / (mean_x**2 + mean_y**2 + _C1)
    return luminance * (2 * covariance + _C2) / (sum_of_variances + _C2)


def _above_lowest(hu: np.ndarray, inside: np.ndarray) -> np.ndarray:
    return np.where(inside, hu.astype(np.float32).clip(LOWEST_HU, HIGHEST_HU) - LOWEST_HU, 0)
