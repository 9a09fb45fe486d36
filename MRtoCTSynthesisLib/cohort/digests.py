"""Recognising an image again, without keeping it."""

import hashlib

import numpy as np
import SimpleITK as sitk

from ..core.geometry import in_axial_order, voxels_of


def image_digest(image: sitk.Image) -> str:
    """Hash an image's voxels, so that any file format, pixel type and order of axes gives the same result.

    Model files hold these hashes, so the way in which they are made must not change.
    """
    every_second_voxel = voxels_of(in_axial_order(image))[::2, ::2, ::2]
    little_endian_floats = every_second_voxel.astype("<f4", order="C")
    return hashlib.sha256(np.nan_to_num(little_endian_floats).data).hexdigest()


def salted(salt: str, digest: str) -> str:
    """Hash a digest again with a salt, so that one image has another hash in each model."""
    return hashlib.sha256(f"{salt}{digest}".encode()).hexdigest()


def digest_of_values(*values: object) -> str:
    """Hash the `repr` of some values, to a text that is short enough for a file's name."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:24]
