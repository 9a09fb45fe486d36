"""Telling the patient from the couch, in a CT."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.geometry import AIR_HU, Grid, in_axial_order, resample, shrink, voxels_of
from .body import CELL_MM, fill_slices, window_in_slice, with_margin, without_specks

SKIN_HU = -500  # Half-way between air and water.
_THINNEST_MM = 10  # Couches and masks are thin shells; a body is thicker.
_LOWEST_HU = -1024  # Anything lower is padding outside the reconstructed circle.
_HIGHEST_HU = 32767  # The most that int16 holds.


def coarse_ct_body(axial: sitk.Image) -> sitk.Image:
    """The body in a CT that is in axial order, as a mask on coarse cells like that of `find_body`."""
    cells = shrink(axial, CELL_MM)
    grid = Grid.of(cells)
    radii = np.maximum(np.rint(_THINNEST_MM / 2 / grid.spacing), 1)
    window = window_in_slice(radii)
    # Erosion removes all that is thin, and dilation gives the rest its size back.
    eroded = ndimage.minimum_filter(voxels_of(cells) > SKIN_HU, window, mode="nearest")
    opened = ndimage.maximum_filter(without_specks(eroded, grid), window, mode="nearest")
    return grid.image(fill_slices(opened))


def without_couch(ct: sitk.Image) -> sitk.Image:
    """The CT as int16 in axial order, with air in the place of the couch, the padding and any NaN."""
    axial = in_axial_order(ct)
    grid = Grid.of(axial)
    hu = voxels_of(axial)
    if hu.dtype.kind == "f":
        hu = np.rint(np.nan_to_num(hu, nan=AIR_HU).clip(_LOWEST_HU, _HIGHEST_HU))
    hu = np.maximum(hu.astype(np.int16), _LOWEST_HU)
    patient = with_margin(coarse_ct_body(grid.image(hu)), grid)
    hu[voxels_of(patient) == 0] = AIR_HU
    return grid.image(hu)


def ct_body(ct: sitk.Image) -> sitk.Image:
    """A mask of everything inside the skin, on the CT's grid."""
    patient = without_couch(ct)
    inside_skin = fill_slices(voxels_of(patient) > SKIN_HU)
    return resample(Grid.of(patient).image(inside_skin), Grid.of(ct), nearest=True)
