"""Recognising an image again, without keeping it."""

import hashlib

import numpy as np
import SimpleITK as sitk

from ..core.geometry import in_axial_order, voxels_of


def image_digest(image: sitk.Image) -> str:
    """The same for an image in any file format, pixel type and order of axes."""
    voxels = voxels_of(in_axial_order(image))[::2, ::2, ::2]
    return hashlib.sha256(np.nan_to_num(voxels.astype("<f4", order="C")).data).hexdigest()


def salted(salt: str, digest: str) -> str:
    return hashlib.sha256(f"{salt}{digest}".encode()).hexdigest()
