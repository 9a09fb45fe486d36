"""The coarser copies of an image that a registration works through."""

import numpy as np
import SimpleITK as sitk

from ..core.geometry import Grid, shrink

_LEAST_VOXELS = 4  # Along each axis, so that a thin scan can still be interpolated.


def shrink_for_level(image: sitk.Image, spacing_mm: float) -> sitk.Image:
    """Average blocks of voxels up to `spacing_mm` wide, but less along an axis that would be left with too few."""
    widest = Grid.of(image).extent / _LEAST_VOXELS
    return shrink(image, np.minimum(spacing_mm, widest))
