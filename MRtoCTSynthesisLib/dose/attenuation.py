"""Attenuation at 511 keV, for PET (Carney et al. 2006)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from ..core.errors import UserError
from ..core.geometry import AIR_HU, Grid, in_axial_order, resample, shrink, voxels_of
from ..core.parallel import parallel_map


class _BoneLine(NamedTuple):
    """Above the break point, the attenuation per centimetre is slope * (HU + 1000) + intercept."""

    slope: float
    intercept: float
    break_point_hu: int


# Below the break point, the attenuation per centimetre is this times (HU + 1000), at any kVp.
_SOFT_TISSUE_SLOPE = 9.6e-5
_BONE_LINE_AT_KVP = {
    80: _BoneLine(3.64e-5, 6.26e-2, 50),
    100: _BoneLine(4.43e-5, 5.44e-2, 52),
    110: _BoneLine(4.92e-5, 4.88e-2, 43),
    120: _BoneLine(5.10e-5, 4.71e-2, 47),
    130: _BoneLine(5.51e-5, 4.24e-2, 37),
    140: _BoneLine(5.64e-5, 4.08e-2, 30),
}

# The lines of response: their angles over half a turn, and the distance between them.
_ANGLES = 36
_PIXEL_MM = 2.5
_MM_PER_CM = 10
# The line integral of 1 cm of water. Lines with less miss the patient, or only graze the skin.
_LEAST_INTEGRAL = 1000 * _SOFT_TISSUE_SLOPE


@dataclass(frozen=True)
class FactorErrors:
    """Errors of the attenuation correction factors, over transaxial lines through at least 1 cm of water.

    Attributes:
        mean: In percent of the real factor. Positive if the synthetic map corrects too much.
        mean_absolute: In percent.
        percentile_95: Of the absolute errors, in percent.
    """

    mean: float
    mean_absolute: float
    percentile_95: float


def attenuation_map(ct: sitk.Image, kvp: float) -> sitk.Image:
    """Convert a CT to linear attenuation coefficients at 511 keV.

    Args:
        ct: In HU.
        kvp: The tube voltage that the CT numbers belong to.

    Returns:
        float32, per centimetre.

    Raises:
        UserError: There is no conversion for this voltage.

    Example:
        >>> water = sitk.Image(2, 2, 2, sitk.sitkInt16)
        >>> round(attenuation_map(water, 120)[0, 0, 0], 3)
        0.096
    """
    if kvp not in _BONE_LINE_AT_KVP:
        known = ", ".join(map(str, _BONE_LINE_AT_KVP))
        raise UserError(f"There is no conversion for {kvp:g} kVp. Choose from {known}.")
    bone = _BONE_LINE_AT_KVP[round(kvp)]
    above_air = (voxels_of(ct).astype(np.float32) - AIR_HU).clip(0)
    is_soft = above_air < bone.break_point_hu - AIR_HU
    per_cm = np.where(is_soft, _SOFT_TISSUE_SLOPE * above_air, bone.slope * above_air + bone.intercept)
    return Grid.of(ct).image(per_cm)


def factor_errors(synthetic: sitk.Image, real: sitk.Image) -> FactorErrors:
    """Compare the attenuation correction factors of two maps. A line's factor is the exponential of its integral.

    Args:
        synthetic: The attenuation map of the synthetic CT, per centimetre.
        real: That of the CT, on the same grid.
    """
    synthetic = shrink(in_axial_order(synthetic), _PIXEL_MM)
    real = shrink(in_axial_order(real), _PIXEL_MM)
    grid = Grid.of(synthetic)

    def percent_errors_at(angle: float) -> np.ndarray:
        axes = Rotation.from_euler("z", angle).as_matrix()
        rotated = grid.covering([_PIXEL_MM, _PIXEL_MM, grid.spacing[2]], axes)
        synthetic_integrals = _integrals_along_x(synthetic, rotated)
        real_integrals = _integrals_along_x(real, rotated)
        return 100 * np.expm1(synthetic_integrals - real_integrals)[real_integrals > _LEAST_INTEGRAL]

    angles = np.arange(_ANGLES) * np.pi / _ANGLES
    errors = np.concatenate(parallel_map(percent_errors_at, angles))
    absolute = np.abs(errors)
    return FactorErrors(float(errors.mean()), float(absolute.mean()), float(np.percentile(absolute, 95)))


def _integrals_along_x(per_cm: sitk.Image, grid: Grid) -> np.ndarray:
    return voxels_of(resample(per_cm, grid)).sum(axis=2, dtype=float) * _PIXEL_MM / _MM_PER_CM
