"""Whose an exported series is: the source MR's patient, or a new one whom the user names."""

import datetime
from dataclasses import dataclass

from pydicom.dataset import Dataset
from pydicom.multival import MultiValue
from pydicom.uid import generate_uid

from ...core.errors import UserError
from .files import blaming

# Head or feet first, then supine, prone, or decubitus right or left.
PATIENT_POSITIONS = ("HFS", "HFP", "FFS", "FFP", "HFDR", "HFDL", "FFDR", "FFDL")
LONG_STRING_BYTES = 64  # The most that is written as a patient's name, their ID or a structure's name.
_STUDY_ID_CHARACTERS = 16  # The most that a Study ID holds.
_DEFAULT_STUDY_ID = "SCT"
_UTF_8 = "ISO_IR 192"
# An export has these elements even if they are empty.
_REQUIRED = (
    "PatientName",
    "PatientID",
    "PatientBirthDate",
    "PatientSex",
    "StudyInstanceUID",
    "StudyDate",
    "StudyTime",
    "StudyID",
    "AccessionNumber",
    "ReferringPhysicianName",
    "FrameOfReferenceUID",
    "PositionReferenceIndicator",
    "PatientPosition",
)
_COPIED_IF_PRESENT = ("IssuerOfPatientID", "StudyDescription", "PatientIdentityRemoved", "DeidentificationMethod")


@dataclass(frozen=True)
class NewPatient:
    """The patient of a DICOM export whose MR did not come from DICOM.

    Attributes:
        name: Written as Family^Given.
        id: The patient ID.
        position: How the patient lay: HFS, HFP, FFS, FFP, HFDR, HFDL, FFDR or FFDL, in any letter case.
    """

    name: str
    id: str
    position: str


def identity_of(source: Dataset | None, patient: NewPatient | None) -> tuple[Dataset, list[str]]:
    """Decide the patient, study and frame of reference of an export.

    Args:
        source: A header of the MR, or None if that did not come from DICOM.
        patient: Needed without a source. With one, it may give only the position, for an MR that lacks it.

    Returns:
        The elements that every exported file shares, and remarks on whatever had to be made up.

    Raises:
        UserError: Something that an export needs is not known or cannot be stored, or a DICOM MR is given a new name.
    """
    if source is None:
        return _new_identity(patient)
    return _copied_identity(source, patient)


def date_and_time_now() -> tuple[str, str]:
    """The local date and time, as DICOM writes them."""
    now = datetime.datetime.now()
    return now.strftime("%Y%m%d"), now.strftime("%H%M%S")


def _blank_identity() -> Dataset:
    identity = Dataset()
    identity.SpecificCharacterSet = _UTF_8
    for keyword in _REQUIRED:
        setattr(identity, keyword, "")
    return identity


def _copied_identity(source: Dataset, patient: NewPatient | None) -> tuple[Dataset, list[str]]:
    if patient is not None and (patient.name or patient.id):
        raise UserError("The MR is DICOM, and its export belongs to the same patient. Leave out the name and the ID.")
    identity = _blank_identity()
    with blaming(source.filename):
        for keyword in (*_REQUIRED, *_COPIED_IF_PRESENT):
            if source.get(keyword):
                setattr(identity, keyword, _as_text(source[keyword].value))
    if not (identity.StudyInstanceUID and identity.FrameOfReferenceUID):
        raise UserError(f"{source.filename} names no study or frame of reference. Export the MR again, with both.")
    if not identity.PatientPosition:
        identity.PatientPosition = _position(patient)

    remarks = []
    if not 0 < len(identity.StudyID) <= _STUDY_ID_CHARACTERS:
        identity.StudyID = identity.StudyID[:_STUDY_ID_CHARACTERS] or _DEFAULT_STUDY_ID
        remarks.append(
            f'The MR has no valid Study ID, which planning systems need. It is written as "{identity.StudyID}".'
        )
    return identity, remarks


def _new_identity(patient: NewPatient | None) -> tuple[Dataset, list[str]]:
    if patient is None or not (patient.name.strip() and patient.id.strip()):
        raise UserError(
            "The MR is not from DICOM, so the export needs a new patient. Give a patient name, ID and position."
        )
    _check_storable(patient.name)
    _check_storable(patient.id)
    identity = _blank_identity()
    identity.PatientName = patient.name
    identity.PatientID = patient.id
    identity.PatientPosition = _position(patient)
    identity.StudyInstanceUID = generate_uid(prefix=None)
    identity.FrameOfReferenceUID = generate_uid(prefix=None)
    identity.StudyID = _DEFAULT_STUDY_ID
    identity.StudyDate, identity.StudyTime = date_and_time_now()
    return identity, [f'The export starts a new study ("{_DEFAULT_STUDY_ID}", dated now) and a new frame of reference.']


def _as_text(value: object) -> str | list[str]:
    """So that a value is encoded anew, in the export's character set."""
    if isinstance(value, MultiValue):
        return [str(part) for part in value]
    return str(value)


def _position(patient: NewPatient | None) -> str:
    if patient is None or patient.position.upper() not in PATIENT_POSITIONS:
        raise UserError(
            f"The MR does not say how the patient lay. Give a patient position: {', '.join(PATIENT_POSITIONS)}."
        )
    return patient.position.upper()


def _check_storable(text: str) -> None:
    if len(text.encode()) > LONG_STRING_BYTES or "\\" in text or not text.isprintable():
        raise UserError(
            f"{text!r} cannot be stored in DICOM. Use at most {LONG_STRING_BYTES} characters, and no backslash."
        )
