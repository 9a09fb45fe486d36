"""Telling the patient from the couch, in a CT."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..geometry import Grid, in_axial_order, resample, shrink, voxels_of
from .body import CELL_MM, fill_slices, with_margin, without_specks

SKIN_HU = -500
_THINNEST_MM = 10  # Couches and masks are thin shells; a body is thicker.


def ct_body(ct: sitk.Image) -> sitk.Image:
    """A mask of everything inside the skin, on the CT's grid."""
    axial = in_axial_order(ct)
    grid, cells = Grid.of(axial), shrink(axial, CELL_MM)
    coarse = Grid.of(cells)
    window = 2 * np.maximum(np.rint(_THINNEST_MM / 2 / coarse.spacing[::-1]), 1).astype(int) + 1
    window[0] = 1
    cores = without_specks(ndimage.minimum_filter(voxels_of(cells) > SKIN_HU, window, mode="nearest"), coarse)
    solid = coarse.image(fill_slices(ndimage.maximum_filter(cores, window, mode="nearest")))
    body = fill_slices((voxels_of(axial) > SKIN_HU) & (voxels_of(with_margin(solid, grid)) > 0))
    return resample(grid.image(body), Grid.of(ct), nearest=True)
