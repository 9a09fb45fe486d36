"""Tissue classes by CT number, and maps of where a synthetic CT is wrong."""

import numpy as np
import SimpleITK as sitk

from ..core.geometry import Grid, voxels_of
from ..preprocessing.couch import SKIN_HU, ct_body

BONE_HU = 250
# Each class reaches up to and including its limit.
TISSUE_LIMITS_HU = {"air": -400, "fat": -30, "soft tissue": BONE_HU, "bone": np.inf}
TISSUES = tuple(TISSUE_LIMITS_HU)
BONE_CLASS = TISSUES.index("bone")


def classify(hu: np.ndarray) -> np.ndarray:
    """Give each CT number its class, as a uint8 index into `TISSUES`.

    Example:
        >>> [TISSUES[index] for index in classify(np.array([-1000, -100, 250, 251]))]
        ['air', 'fat', 'soft tissue', 'bone']
    """
    *limits, _infinity = TISSUE_LIMITS_HU.values()
    classes = np.zeros(hu.shape, np.uint8)
    for limit in limits:
        classes += hu > limit  # A class's index is the number of limits below it.
    return classes


def tissue_masks(ct: sitk.Image) -> dict[str, sitk.Image]:
    """Segment a CT into "body", and the "bone" and "air" inside it. The masks have the CT's grid."""
    grid = Grid.of(ct)
    hu = voxels_of(ct)
    body = ct_body(ct)
    inside = voxels_of(body) > 0
    bone = inside & (classify(hu) == BONE_CLASS)
    air = inside & (hu <= SKIN_HU)  # At the limit of the class, the skin itself would count.
    return {"body": body, "bone": grid.image(bone), "air": grid.image(air)}


def residual_map(sct: sitk.Image, ct: sitk.Image, mask: sitk.Image) -> sitk.Image:
    """Subtract the CT from the synthetic CT. All three images share a grid.

    Returns:
        float32 HU, and zero outside the mask.
    """
    residual = np.subtract(voxels_of(sct), voxels_of(ct), dtype=np.float32)
    residual[voxels_of(mask) == 0] = 0
    return Grid.of(sct).image(residual)


def misclassification_map(sct: sitk.Image, ct: sitk.Image, mask: sitk.Image) -> sitk.Image:
    """Mark the voxels that the synthetic CT puts into the wrong tissue class. All three images share a grid.

    Returns:
        uint8: the CT's class, counted from 1, at those voxels. Zero at the others, and outside the mask.
    """
    true_class = classify(voxels_of(ct))
    is_wrong = (classify(voxels_of(sct)) != true_class) & (voxels_of(mask) > 0)
    return Grid.of(sct).image(np.where(is_wrong, true_class + 1, np.uint8(0)))
