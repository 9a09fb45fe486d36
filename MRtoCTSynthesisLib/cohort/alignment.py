"""Bringing a case's target onto its MR, or checking that it is there already."""

import hashlib

import SimpleITK as sitk

from .. import __version__
from ..core.geometry import Grid, voxels_of
from ..io.cache import recall, remember
from ..registration.register import Alignment, check_alignment, register
from .case_findings import CaseFinding, CaseKind
from .cases import Pairing

_NOT_ALIGNED_MM = 5.0  # A pair that was said to be aligned is left out if a clearly better fit is further away.


def align_target(mr: sitk.Image, target: sitk.Image, pairing: Pairing) -> tuple[Alignment, list[CaseFinding]]:
    """Register a target to its MR. A pair that is said to be aligned already is only checked.

    Args:
        mr: The case's first input.
        target: The image to learn. A CT should be without its couch.
        pairing: Says which kind of registration to use.

    Returns:
        The alignment, and a finding if the target does not lie on the MR after it.
    """
    if pairing.already_aligned:
        alignment, apart_mm = check_alignment(mr, target)
        if alignment.failed or apart_mm > _NOT_ALIGNED_MM:
            return alignment, [CaseFinding(CaseKind.NOT_ALIGNED, pairing.target)]
        return alignment, []
    alignment = cached_alignment(mr, target, pairing.alignment)
    if alignment.failed:
        return alignment, [CaseFinding(CaseKind.REGISTRATION_FAILED, pairing.target)]
    return alignment, []


def cached_alignment(fixed: sitk.Image, moving: sitk.Image, kind: str) -> Alignment:
    """Do what `register` does, or take its result from the cache if these very images were registered before."""
    key = _cache_key(fixed, moving, kind)
    stored = recall(key)
    if stored is not None:
        return Alignment.from_arrays(stored)
    alignment = register(fixed, moving, kind)
    remember(key, alignment.arrays())
    return alignment


def _cache_key(fixed: sitk.Image, moving: sitk.Image, kind: str) -> str:
    """Hash everything that a registration depends on."""
    digest = hashlib.sha256(f"{__version__} {kind}".encode())
    for image in (fixed, moving):
        voxels = voxels_of(image)
        digest.update(Grid.of(image).corners().round(3).tobytes())
        digest.update(str(image.GetSize()).encode())
        digest.update(voxels.dtype.str.encode())
        digest.update(voxels.data)
    return digest.hexdigest()
