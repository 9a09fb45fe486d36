"""Bringing an MR's intensities, which have no unit, onto the scale that all scans share."""

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import Grid, voxels_of
from ..core.parallel import parallel_map
from .bias import fit_bias
from .recipe import BRIGHT_TISSUE, MAX_VALUE, NOISE_FLOOR, Recipe

_SAMPLES = 60_000  # Drawn from the whole image. Those that are tissue give the bias field and the scale.
_PEAK_PERCENTILE = 99
_TISSUE_LEVEL = 0.12  # As a fraction of that peak. Darker samples, such as air and bone, are left out.
_LEAST_TISSUE_SAMPLES = 50
_BRIGHT_PERCENTILE = 95
_SLICES_AT_ONCE = 4


def normalize_intensity(scan: sitk.Image, region: sitk.Image, recipe: Recipe) -> sitk.Image:
    """Remove an MR's bias field and background noise, and put it on the common scale.

    Args:
        scan: The MR on the working grid.
        region: A mask of the body on the same grid. All else becomes background.
        recipe: Says which of the two scales is used.

    Returns:
        An int16 image. For a CT target its bright tissue is at BRIGHT_TISSUE, and nothing is below NOISE_FLOOR.
        For an MR target its median tissue is at half of BRIGHT_TISSUE, and its background is zero.

    Raises:
        UserError: If the MR shows next to no tissue in the region.
    """
    voxels = voxels_of(scan)
    inside = voxels_of(region)
    indices, values = _sample_tissue(voxels, inside)
    bias = fit_bias(indices, values, voxels.shape, narrow=recipe.between_mrs)
    corrected = values / bias.at(indices)
    if recipe.between_mrs:
        scale = BRIGHT_TISSUE / 2 / np.percentile(corrected, 50)
        floor = 0
    else:
        scale = BRIGHT_TISSUE / np.percentile(corrected, _BRIGHT_PERCENTILE)
        floor = NOISE_FLOOR
    normalized = np.empty(voxels.shape, np.int16)

    def convert_slab(first: int) -> None:
        last = first + _SLICES_AT_ONCE
        slab = bias.correction(first, last) * np.float32(scale) * voxels[first:last] * inside[first:last]
        slab.clip(floor, MAX_VALUE, out=slab)
        normalized[first:last] = np.rint(slab, out=slab)

    parallel_map(convert_slab, range(0, len(normalized), _SLICES_AT_ONCE))
    return Grid.of(scan).image(normalized)


def _sample_tissue(voxels: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The z, y, x indices and the values of random voxels of tissue. A scan always gives the same ones."""
    indices = np.random.default_rng(0).integers(voxels.shape, size=(_SAMPLES, 3))
    indices = indices[inside[tuple(indices.T)] > 0]
    values = voxels[tuple(indices.T)].astype(float)
    peak = np.percentile(values, _PEAK_PERCENTILE) if len(values) else 0.0
    is_tissue = values > max(_TISSUE_LEVEL * peak, 0)
    if np.count_nonzero(is_tissue) < _LEAST_TISSUE_SAMPLES:
        raise UserError("An MR image is empty where the body is. Check that the images show the same patient.")
    return indices[is_tissue], values[is_tissue]
