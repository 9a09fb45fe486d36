"""Whether an image's values are Hounsfield units."""

import numpy as np
import SimpleITK as sitk

from ..core.geometry import voxels_of

_METAL_HU = 3000
_METAL_CC = 0.05


def _sample(image: sitk.Image) -> np.ndarray:
    step = max(1, round((image.GetNumberOfPixels() / 100_000) ** (1 / 3)))
    values = voxels_of(image)[::step, ::step, ::step].astype(np.float32).ravel()
    return values[np.isfinite(values)]


def looks_like_ct(image: sitk.Image) -> bool:
    return not why_not_hu(image)


def why_not_hu(image: sitk.Image) -> str:
    """Nothing if air is near -1000 and soft tissue near 0, as in every CT of a patient."""
    values = _sample(image)
    if not values.size or values.min() == values.max():
        return "it is empty"
    tissue = values[values > -500]
    span = f"its values run from {values.min():.4g} to {values.max():.4g}"
    # A volume that lies wholly inside the body has no air, but it does have fat.
    if not tissue.size or not ((values < -850).mean() > 0.001 or ((tissue < -40) & (tissue > -150)).mean() > 0.02):
        return f"{span}, with no air near -1000"
    if abs(middle := float(np.median(tissue))) > 150:
        return f"{span}, and its soft tissue is near {middle:.0f}, not 0"
    return ""


def has_metal(ct: sitk.Image) -> bool:
    return bool(np.count_nonzero(voxels_of(ct) >= _METAL_HU) * np.prod(ct.GetSpacing()) / 1000 > _METAL_CC)
