"""A synthetic CT's flags, as a few words in its own header, so that they survive being saved."""

from collections.abc import Sequence

import SimpleITK as sitk

from ..io.dicom.volume import source_header
from .card import TRAINING_PATIENT

_KEY = "ITK_FileNotes"  # The one text that NIfTI keeps, up to 80 characters.
# Each word, the part of a flag that calls for it, and the flag that it is read back as.
_WORDS = {
    "trained": ("trained on this patient", TRAINING_PATIENT),
    "overridden": ("OVERRIDDEN", "OVERRIDDEN: The MR was refused by the model's input checks."),
    "cut": ("is cut by the edge", "The body is cut by the edge of the image."),
    "distorted": ("not distortion-corrected", "The MR is marked as not distortion-corrected."),
    "unusual": ("is unusual", "The MR is unusual for the model."),
}


def stamp(image: sitk.Image, flags: Sequence[str]) -> None:
    words = [word for word, (part, _) in _WORDS.items() if any(part in flag for flag in flags)]
    image.SetMetaData(_KEY, " ".join(["mr2ct", *words]))


def stamped_flags(image: sitk.Image) -> list[str]:
    words = image.GetMetaData(_KEY).split() if image.HasMetaDataKey(_KEY) else []
    header = source_header(image)
    comments = "" if header is None else str(header.get("ImageComments", ""))
    return [flag for word, (part, flag) in _WORDS.items() if part in comments or (word in words and "mr2ct" in words)]
