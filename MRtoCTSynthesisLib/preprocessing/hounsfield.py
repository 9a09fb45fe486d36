"""Whether an image's values are Hounsfield units."""

import numpy as np
import SimpleITK as sitk

from ..core.geometry import voxels_of

_SAMPLES = 100_000  # About this many voxels are looked at.
_AIR_BELOW_HU = -850
_LEAST_AIR = 0.001  # As a fraction of all voxels.
_TISSUE_ABOVE_HU = -500
_FAT_HU = (-150, -40)
_LEAST_FAT = 0.02  # As a fraction of the tissue.
_SOFT_TISSUE_HU = 150  # The tissue's median lies at most this far from water.
_METAL_HU = 3000
_METAL_CC = 0.05  # Less than this does not count as metal.


def looks_like_ct(image: sitk.Image) -> bool:
    """Whether the image is a CT in HU, by the rules of `why_not_hu`."""
    return not why_not_hu(image)


def why_not_hu(image: sitk.Image) -> str:
    """Check that air is near -1000 and soft tissue near 0, as in every CT of a patient.

    Returns:
        What speaks against HU, as a clause for a message. It is empty if nothing does.

    Example:
        >>> why_not_hu(sitk.Image(8, 8, 8, sitk.sitkInt16))
        'it is empty'
    """
    values = _finite_samples(image)
    if not values.size or values.min() == values.max():
        return "it is empty"
    tissue = values[values > _TISSUE_ABOVE_HU]
    span = f"its values run from {values.min():.4g} to {values.max():.4g}"
    # A volume that lies wholly inside the body has no air, but it does have fat.
    if not tissue.size or not (_has_air(values) or _has_fat(tissue)):
        return f"{span}, with no air near -1000"
    median = float(np.median(tissue))
    if abs(median) > _SOFT_TISSUE_HU:
        return f"{span}, and its soft tissue is near {median:.0f}, not 0"
    return ""


def has_metal(ct: sitk.Image) -> bool:
    """Whether the CT holds more than a trace of anything as dense as metal."""
    metal_cc = np.count_nonzero(voxels_of(ct) >= _METAL_HU) * np.prod(ct.GetSpacing()) / 1000
    return bool(metal_cc > _METAL_CC)


def _finite_samples(image: sitk.Image) -> np.ndarray:
    stride = max(1, round((image.GetNumberOfPixels() / _SAMPLES) ** (1 / 3)))
    values = voxels_of(image)[::stride, ::stride, ::stride].astype(np.float32).ravel()
    return values[np.isfinite(values)]


def _has_air(values: np.ndarray) -> bool:
    return bool((values < _AIR_BELOW_HU).mean() > _LEAST_AIR)


def _has_fat(tissue: np.ndarray) -> bool:
    low, high = _FAT_HU
    is_fat = (tissue > low) & (tissue < high)
    return bool(is_fat.mean() > _LEAST_FAT)
