"""Attenuation at 511 keV, for PET (Carney et al. 2006)."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from ..core.errors import UserError
from ..core.geometry import Grid, in_axial_order, resample, shrink, voxels_of
from ..core.parallel import parallel_map

_WATER = 9.6e-5
# For each kVp: the slope and intercept above the break point, and the break point in HU.
_BONE = {
    80: (3.64e-5, 6.26e-2, 50),
    100: (4.43e-5, 5.44e-2, 52),
    110: (4.92e-5, 4.88e-2, 43),
    120: (5.10e-5, 4.71e-2, 47),
    130: (5.51e-5, 4.24e-2, 37),
    140: (5.64e-5, 4.08e-2, 30),
}
_ANGLES = 36
_PIXEL_MM = 2.5


@dataclass(frozen=True)
class FactorErrors:
    """Of the attenuation correction factors, in percent, over transaxial lines through at least 1 cm of water."""

    mean: float
    mean_absolute: float
    percentile_95: float


def attenuation_map(ct: sitk.Image, kvp: float) -> sitk.Image:
    """float32, per centimetre."""
    if kvp not in _BONE:
        raise UserError(f"There is no conversion for {kvp:g} kVp. Choose from {', '.join(map(str, _BONE))}.")
    slope, intercept, knee = _BONE[round(kvp)]
    above_air = (voxels_of(ct).astype(np.float32) + 1000).clip(0)
    return Grid.of(ct).image(np.where(above_air < knee + 1000, _WATER * above_air, slope * above_air + intercept))


def factor_errors(synthetic: sitk.Image, real: sitk.Image) -> FactorErrors:
    """From two attenuation maps on one grid."""
    maps = [shrink(in_axial_order(image), _PIXEL_MM) for image in (synthetic, real)]
    own = Grid.of(maps[0])

    def errors_at(angle: float) -> np.ndarray:
        grid = own.covering([_PIXEL_MM, _PIXEL_MM, own.spacing[2]], Rotation.from_euler("z", angle).as_matrix())
        got, true = (voxels_of(resample(image, grid)).sum(axis=2, dtype=float) * _PIXEL_MM / 10 for image in maps)
        return 100 * np.expm1(got - true)[true > 1000 * _WATER]

    errors = np.concatenate(parallel_map(errors_at, np.arange(_ANGLES) * np.pi / _ANGLES))
    return FactorErrors(float(errors.mean()), float(np.abs(errors).mean()), float(np.percentile(np.abs(errors), 95)))
