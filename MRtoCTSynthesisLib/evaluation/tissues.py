"""Tissue classes by CT number."""

import numpy as np
import SimpleITK as sitk

from ..core.geometry import Grid, voxels_of
from ..preprocessing.couch import SKIN_HU, ct_body

BONE_HU = 250
# Each class reaches up to and including its limit.
TISSUE_LIMITS_HU = {"air": -400, "fat": -30, "soft tissue": BONE_HU, "bone": np.inf}
TISSUES = tuple(TISSUE_LIMITS_HU)


def classify(hu: np.ndarray) -> np.ndarray:
    """uint8 indices into TISSUES."""
    classes = np.zeros(hu.shape, np.uint8)
    for limit in list(TISSUE_LIMITS_HU.values())[:-1]:
        classes += hu > limit
    return classes


def tissue_masks(ct: sitk.Image) -> dict[str, sitk.Image]:
    """The body, and the bone and air inside it."""
    body, classes, grid = ct_body(ct), classify(voxels_of(ct)), Grid.of(ct)
    inside = voxels_of(body) > 0
    hollow = inside & (voxels_of(ct) <= SKIN_HU)  # At the limit of the class, the skin itself would count.
    return {"body": body, "bone": grid.image(inside & (classes == TISSUES.index("bone"))), "air": grid.image(hollow)}


def residual_map(sct: sitk.Image, ct: sitk.Image, mask: sitk.Image) -> sitk.Image:
    """float32 sCT less CT, and zero outside the mask. All three share a grid."""
    residual = np.subtract(voxels_of(sct), voxels_of(ct), dtype=np.float32)
    residual[voxels_of(mask) == 0] = 0
    return Grid.of(sct).image(residual)


def misclassification_map(sct: sitk.Image, ct: sitk.Image, mask: sitk.Image) -> sitk.Image:
    """uint8: 0 where the classes agree, and otherwise the CT's class, counted from 1."""
    true = classify(voxels_of(ct))
    return Grid.of(sct).image((true + 1) * ((classify(voxels_of(sct)) != true) & (voxels_of(mask) > 0)))
