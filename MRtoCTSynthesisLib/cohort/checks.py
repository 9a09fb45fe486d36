"""Reasons to refuse an input, and things to say about one that is accepted."""

from collections.abc import Sequence

import SimpleITK as sitk

from ..io.cohort import modality_of
from ..io.dicom.files import patient_of
from ..io.dicom.volume import UNEVEN_KEY, source_header
from ..preprocessing.hounsfield import looks_like_ct
from ..preprocessing.prepare import PreparedScan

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
    from ..registration.register import check_alignment  # Its optimiser takes long to import.

    objections = []
    for name, image in zip(names[1:], scan.inputs[1:], strict=True):
        as_given, apart = check_alignment(scan.inputs[0], image)
        if as_given.failed or apart > INPUTS_APART_MM:
            objections.append(
                f"The {name} image does not lie on the {names[0]} image: the patient moved, or is another."
            )
    return objections


def dicom_flags(images: Sequence[sitk.Image]) -> list[str]:
    flags = []
    if any(header is not None and "ND" in header.get("ImageType", ()) for header in map(source_header, images)):
        flags.append("The MR is marked as not distortion-corrected, so its outline may be millimetres off.")
    if any(image.HasMetaDataKey(UNEVEN_KEY) for image in images):
        flags.append("Slices are unevenly spaced or missing, and were interpolated.")
    return flags
