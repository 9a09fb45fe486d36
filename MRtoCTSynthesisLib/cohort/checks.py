"""Checks of a patient's images that need no model. Training and prediction share them."""

from collections.abc import Sequence

import SimpleITK as sitk

from ..core.findings import Finding, Kind, merged
from ..core.origin import find_mismatch
from ..io.cohort import modality_of
from ..io.dicom.volume import source_header
from ..io.stamps import origin_of
from ..preprocessing.hounsfield import looks_like_ct
from ..preprocessing.prepare import PreparedScan

INPUTS_APART_MM = 3.0  # Contrasts that are further out of line no longer show the same tissue in a voxel.


def check_images(images: Sequence[sitk.Image], names: Sequence[str]) -> tuple[Finding, ...]:
    """Check one patient's images as they were read.

    Args:
        images: The images.
        names: What each is meant to be, such as "t1" or "ct".

    Returns:
        The reasons to refuse them, and then the findings that they came with.
    """
    findings = []
    for name, image in zip(names, images, strict=True):
        if modality_of(name) == "MR" and _is_ct(image):
            findings.append(Finding(Kind.CT_AS_INPUT, (name,)))
    origins = [origin_of(image) for image in images]
    mismatch = find_mismatch({f"{name} image": origin for name, origin in zip(names, origins, strict=True)})
    if mismatch is not None:
        findings.append(mismatch)
    return merged(findings, *(origin.findings for origin in origins))


def check_inputs_in_line(scan: PreparedScan, names: Sequence[str]) -> list[Finding]:
    """A reason to refuse each further contrast that does not lie on the first. `names` are those of the inputs."""
    if len(names) == 1:
        return []
    from ..registration.register import check_alignment  # Its optimiser takes long to import.

    findings = []
    for name, image in zip(names[1:], scan.inputs[1:], strict=True):
        as_given, apart_mm = check_alignment(scan.inputs[0], image)
        if as_given.failed or apart_mm > INPUTS_APART_MM:
            findings.append(Finding(Kind.INPUTS_APART, (name, names[0])))
    return findings


def _is_ct(image: sitk.Image) -> bool:
    header = source_header(image)
    return looks_like_ct(image) or (header is not None and header.get("Modality") == "CT")
