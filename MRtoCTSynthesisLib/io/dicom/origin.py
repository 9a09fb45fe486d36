"""The origin that a DICOM header states, and how an exported series keeps the origin of a synthetic CT."""

import re
from dataclasses import replace

from pydicom.dataset import Dataset

from ...core.findings import Finding, Kind
from ...core.origin import Origin
from ..released_flags import findings_of_version_0_2
from ..stamps import from_full_stamp, from_short_stamp, full_stamp, short_stamp
from .files import MANUFACTURER, patient_of

_PRIVATE_GROUP = 0x0071
_STAMP_ELEMENT = 0x01  # Within our block of the private group.
_SHORT_STAMP_IN_COMMENTS = re.compile(r"\[(mr2ct[^\]]*)\]$")
_MODEL_IN_COMMENTS = re.compile(r"^Synthetic CT from MR\. Model: (.*?, id \w+\))\.")
_DESCRIPTION_BYTES = 1024  # The most that Derivation Description holds.
_COMMENTS_CHARACTERS = 10_000  # Image Comments hold 10,240, and the short stamp comes on top.


def origin_in_header(header: Dataset) -> Origin:
    """The origin of an image, a dose or a plan, from the header of one of its files."""
    place = Origin.of_identifiers(
        patient=patient_of(header),
        frame_of_reference=str(header.get("FrameOfReferenceUID") or ""),
        series=str(header.get("SeriesInstanceUID") or ""),
    )
    origin = _stamped_origin(header).placed_like(place)
    if not origin.model and header.get("KVP"):  # An export states the usual voltage where its model knows none.
        origin = replace(origin, kvp=float(header.KVP))
    if "ND" in header.get("ImageType", ()):
        origin = origin.with_findings([Finding(Kind.NOT_DISTORTION_CORRECTED)])
    return origin


def stamp_header(header: Dataset, origin: Origin) -> None:
    """Write a synthetic CT's origin into the header of an exported image: in words for people, and as stamps."""
    words = " ".join([f"Synthetic CT from MR. Model: {origin.model or 'not recorded'}.", *origin.flags])
    header.DerivationDescription = words.encode()[:_DESCRIPTION_BYTES].decode(errors="ignore")
    # Planning systems often drop private elements, and keep the comments.
    header.ImageComments = f"{words[:_COMMENTS_CHARACTERS]} [{short_stamp(origin)}]"
    block = header.private_block(_PRIVATE_GROUP, MANUFACTURER, create=True)
    block.add_new(_STAMP_ELEMENT, "UT", full_stamp(origin))


def _stamped_origin(header: Dataset) -> Origin:
    if MANUFACTURER in header.private_creators(_PRIVATE_GROUP):
        block = header.private_block(_PRIVATE_GROUP, MANUFACTURER)
        if _STAMP_ELEMENT in block:
            value = block[_STAMP_ELEMENT].value
            # A file that was converted to implicit VR no longer says that the element is text.
            text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
            return from_full_stamp(text.strip(), str(header.filename))

    comments = str(header.get("ImageComments") or "").strip()
    if short := _SHORT_STAMP_IN_COMMENTS.search(comments):
        origin = from_short_stamp(short[1])
    else:
        origin = Origin(findings=findings_of_version_0_2(comments))
    if model := _MODEL_IN_COMMENTS.match(comments):
        origin = replace(origin, model=model[1], kvp=float(header.KVP) if header.get("KVP") else None)
    return origin
