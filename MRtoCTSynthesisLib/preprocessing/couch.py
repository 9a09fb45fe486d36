"""Telling the patient from the couch, in a CT."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.geometry import AIR_HU, Grid, in_axial_order, resample, shrink, voxels_of
from .body import CELL_MM, fill_slices, with_margin, without_specks

SKIN_HU = -500
_THINNEST_MM = 10  # Couches and masks are thin shells; a body is thicker.


def coarse_ct_body(axial: sitk.Image) -> sitk.Image:
    """On cells, as `find_body` is for an MR."""
    cells = shrink(axial, CELL_MM)
    grid = Grid.of(cells)
    window = 2 * np.maximum(np.rint(_THINNEST_MM / 2 / grid.spacing[::-1]), 1).astype(int) + 1
    window[0] = 1
    cores = without_specks(ndimage.minimum_filter(voxels_of(cells) > SKIN_HU, window, mode="nearest"), grid)
    return grid.image(fill_slices(ndimage.maximum_filter(cores, window, mode="nearest")))


def without_couch(ct: sitk.Image) -> sitk.Image:
    """int16 in axial order, with air in the place of the couch, the padding and any NaN."""
    axial = in_axial_order(ct)
    grid, values = Grid.of(axial), voxels_of(axial)
    if values.dtype.kind == "f":
        values = np.rint(np.nan_to_num(values, nan=AIR_HU).clip(-1024, 32767))
    values = np.maximum(values.astype(np.int16), -1024)
    values[voxels_of(with_margin(coarse_ct_body(grid.image(values)), grid)) == 0] = AIR_HU
    return grid.image(values)


def ct_body(ct: sitk.Image) -> sitk.Image:
    """A mask of everything inside the skin, on the CT's grid."""
    patient = without_couch(ct)
    return resample(Grid.of(patient).image(fill_slices(voxels_of(patient) > SKIN_HU)), Grid.of(ct), nearest=True)
