"""Reasons to refuse an input, and things to say about one that is accepted."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from ..geometry import Grid, field_of_view, in_axial_order, voxels_of
from ..io.cohort import modality_of
from ..io.dicom.files import patient_of
from ..io.dicom.volume import UNEVEN_KEY, source_header
from ..preprocessing.hounsfield import looks_like_ct
from ..preprocessing.likeness import profile_of, unlikeness
from ..preprocessing.prepare import PreparedScan
from ..preprocessing.recipe import Recipe

_FACES = (("inferior", "superior"), ("anterior", "posterior"), ("right", "left"))
_CUT_CM2 = 3.0
_UNUSUAL = 0.6
INPUTS_APART_MM = 3.0


def objections_to_images(images: Sequence[sitk.Image], names: Sequence[str]) -> list[str]:
    objections, headers = [], [source_header(image) for image in images]
    for name, image, header in zip(names, images, headers, strict=True):
        is_ct = looks_like_ct(image) or (header is not None and header.get("Modality") == "CT")
        if is_ct and modality_of(name) == "MR":
            objections.append(f"The {name} image is a CT, not an MR.")
    if len({patient_of(header) for header in headers if header is not None}) > 1:
        objections.append("The images belong to different patients, by their DICOM patient IDs.")
    return objections


def objections_to_inputs(scan: PreparedScan, names: Sequence[str]) -> list[str]:
    """Further contrasts must lie on the first."""
    if len(names) == 1:
        return []
    from ..preprocessing.alignment.register import check_alignment  # Its optimiser takes long to import.

    objections = []
    for name, image in zip(names[1:], scan.inputs[1:], strict=True):
        as_given, apart = check_alignment(scan.inputs[0], image)
        if as_given.failed or apart > INPUTS_APART_MM:
            objections.append(
                f"The {name} image does not lie on the {names[0]} image: the patient moved, or is another."
            )
    return objections


def judge_contrast(scan: PreparedScan, names: Sequence[str], training: np.ndarray) -> tuple[list[str], list[str]]:
    """Objections, and flags."""
    objections, flags = [], []
    for name, distance in zip(names, unlikeness(profile_of(scan), training), strict=True):
        if distance > 1:
            objections.append(
                f"The {name} image is unlike the training images: another contrast or part of the body "
                f"({distance:.1f} times the limit)."
            )
        elif distance > _UNUSUAL:
            flags.append(f"The {name} image is unusual for this model. Look closely at the result.")
    return objections, flags


def dicom_flags(images: Sequence[sitk.Image]) -> list[str]:
    flags = []
    if any(header is not None and "ND" in header.get("ImageType", ()) for header in map(source_header, images)):
        flags.append("The MR is marked as not distortion-corrected, so its outline may be millimetres off.")
    if any(image.HasMetaDataKey(UNEVEN_KEY) for image in images):
        flags.append("Slices are unevenly spaced or missing, and were interpolated.")
    return flags


def geometry_flags(image: sitk.Image, scan: PreparedScan, recipe: Recipe) -> list[str]:
    flags, cells = [], Grid.of(scan.body)
    body, seen = voxels_of(scan.body) > 0, np.pad(field_of_view(image, cells), 1)
    cut = []
    for axis, faces in enumerate(_FACES):
        for face, step in zip(faces, (1, -1), strict=True):
            at_edge = body & ~np.roll(seen, step, axis)[1:-1, 1:-1, 1:-1] & seen[1:-1, 1:-1, 1:-1]
            if np.count_nonzero(at_edge) * cells.spacing.prod() / cells.spacing[2 - axis] > 100 * _CUT_CM2:
                cut.append(face)
    if cut:
        flags.append(f"The body is cut by the edge of the image ({', '.join(cut)}). No beam should enter there.")
    if (np.array(in_axial_order(image).GetSpacing()) > 2 * np.array(recipe.spacing)).any():
        flags.append("The MR's voxels are over twice as coarse as the training images', so thin bone may be lost.")
    return flags
