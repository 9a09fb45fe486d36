"""Findings from version 0.2.0, whose DICOM exports and Slicer scenes hold them only as sentences.

The phrases here are those of that release. They are part of its file formats, and never change.
"""

from ..core.findings import Finding, Kind

_PHRASES = {
    Kind.OVERRIDDEN: "OVERRIDDEN",
    Kind.UNUSUAL_CONTRAST: "is unusual for this model",
    Kind.NOT_DISTORTION_CORRECTED: "not distortion-corrected",
    Kind.UNEVEN_SLICES: "unevenly spaced or missing",
    Kind.BODY_CUT: "is cut by the edge",
    Kind.COARSE_VOXELS: "over twice as coarse",
    Kind.TRAINING_PATIENT: "trained on this patient",
}


def findings_of_version_0_2(text: str) -> tuple[Finding, ...]:
    """The findings that version 0.2.0 meant by the sentences in `text`."""
    return tuple(Finding(kind) for kind, phrase in _PHRASES.items() if phrase in text)
