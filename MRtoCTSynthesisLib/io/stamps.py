"""An image's origin as text in its header, so that it survives being saved.

There are two stamps. The full one holds the whole origin. The short one holds the gravest part in the 80 characters
of a NIfTI header's description, which other programs keep when they write the image again.

Slicer imports this at start-up, so it needs nothing heavy.
"""

import gzip
import json
import re
import zlib
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from ..core.errors import UserError
from ..core.findings import Finding, Kind, has_kind, refusals
from ..core.origin import Origin

if TYPE_CHECKING:
    import SimpleITK as sitk

FULL_STAMP_KEY = "mr2ct_origin"  # In an image's metadata, which NRRD and MetaImage files keep.
_SHORT_STAMP_KEY = "ITK_FileNotes"  # ITK's name for the description of a NIfTI file.
_FULL_STAMP_START = "mr2ct-origin:"
_SHORT_STAMP_START = "mr2ct"
_SHORT_STAMP_LENGTH = 79  # With the closing zero, that fills the description.
# The kinds that a short stamp names, the gravest first. All of them fit, with the tube voltage and the patient.
_IN_SHORT_STAMP = (
    Kind.TRAINING_PATIENT,
    Kind.OVERRIDDEN,
    Kind.BODY_CUT,
    Kind.NOT_DISTORTION_CORRECTED,
    Kind.UNUSUAL_CONTRAST,
    Kind.UNEVEN_SLICES,
    Kind.COARSE_VOXELS,
)
_HEADER_BYTES = 2**16  # Every format's header lies within so many bytes of the start of the file.
_FULL_STAMP_PATTERN = re.compile(_FULL_STAMP_START.encode() + rb"[!-~]+")
_SHORT_STAMP_PATTERN = re.compile(rb"\bmr2ct(?: [\w.=]+)+")


def origin_of(image: "sitk.Image") -> Origin:
    """What an image's metadata say of its origin. For an image that says nothing, all of it is unknown."""
    if image.HasMetaDataKey(FULL_STAMP_KEY):
        return from_full_stamp(image.GetMetaData(FULL_STAMP_KEY), "The image")
    if image.HasMetaDataKey(_SHORT_STAMP_KEY):
        return from_short_stamp(image.GetMetaData(_SHORT_STAMP_KEY))
    return Origin()


def set_origin(image: "sitk.Image", origin: Origin) -> None:
    """Put both stamps into an image's metadata. A filter's output has none, and must be given them again."""
    image.SetMetaData(FULL_STAMP_KEY, full_stamp(origin))
    image.SetMetaData(_SHORT_STAMP_KEY, short_stamp(origin))


def origin_in_file(path: Path) -> Origin | None:
    """Read the stamp in the header of a NIfTI, NRRD or MetaImage file, without reading its voxels.

    Returns:
        None if the file has no stamp or cannot be read.

    Raises:
        UserError: The stamp is damaged, or was written by a newer version.
    """
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            header = file.read(_HEADER_BYTES)
    except (OSError, EOFError, zlib.error):
        return None
    if found := _FULL_STAMP_PATTERN.search(header):
        return from_full_stamp(found[0].decode(), str(path))
    if found := _SHORT_STAMP_PATTERN.search(header):
        return from_short_stamp(found[0].decode())
    return None


def full_stamp(origin: Origin) -> str:
    """The whole origin as one word of ASCII, which every format can hold."""
    text = json.dumps(origin.as_json(), separators=(",", ":"), ensure_ascii=False)
    return _FULL_STAMP_START + quote(text, safe='{}[]":,()', errors="replace")


def from_full_stamp(stamp: str, place: str) -> Origin:
    """The origin that `full_stamp` wrote. `place` is what an error calls the file."""
    try:
        return Origin.from_json(json.loads(unquote(stamp.removeprefix(_FULL_STAMP_START))))
    except ValueError as error:
        raise UserError(
            f"{place} has a record of its origin that is damaged or from a newer mr2ct ({error}). "
            "Upgrade mr2ct, or make the image again."
        ) from error


def short_stamp(origin: Origin) -> str:
    """The kinds of the findings, the tube voltage and the patient's hash, as a few words.

    Example:
        >>> short_stamp(Origin(kvp=80, findings=(Finding(Kind.POOR_FIT), Finding(Kind.TRAINING_PATIENT))))
        'mr2ct trained overridden kVp=80'
    """
    findings = list(origin.findings)
    if refusals(findings):
        findings.append(Finding(Kind.OVERRIDDEN))
    words = [_SHORT_STAMP_START, *(kind.value for kind in _IN_SHORT_STAMP if has_kind(findings, kind))]
    if origin.kvp:
        words.append(f"kVp={origin.kvp:.4g}")
    if origin.patient:
        words.append(f"p={origin.patient}")
    return " ".join(words)[:_SHORT_STAMP_LENGTH]


def from_short_stamp(stamp: str) -> Origin:
    """As much of an origin as `short_stamp` wrote. Any other text gives an unknown origin."""
    words = stamp.split()
    if words[:1] != [_SHORT_STAMP_START]:
        return Origin()
    kvp = re.search(r"\bkVp=(\d+(?:\.\d+)?)", stamp)
    patient = re.search(r"\bp=([0-9a-f]+)", stamp)
    return Origin(
        patient=patient[1] if patient else "",
        kvp=float(kvp[1]) if kvp else None,
        findings=tuple(Finding(kind) for kind in _IN_SHORT_STAMP if kind.value in words),
    )
