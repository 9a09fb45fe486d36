"""Whose an exported series is: the source MR's patient, or a new one whom the user names."""

import datetime
from dataclasses import dataclass

from pydicom.dataset import Dataset
from pydicom.multival import MultiValue
from pydicom.uid import generate_uid

from ...core.errors import UserError
from .files import blaming

PATIENT_POSITIONS = ("HFS", "HFP", "FFS", "FFP", "HFDR", "HFDL", "FFDR", "FFDL")
# Always present, even if empty.
_REQUIRED = (
    "PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyInstanceUID", "StudyDate", "StudyTime",
    "StudyID", "AccessionNumber", "ReferringPhysicianName", "FrameOfReferenceUID", "PositionReferenceIndicator",
    "PatientPosition",
)  # fmt: skip
_IF_PRESENT = ("IssuerOfPatientID", "StudyDescription", "PatientIdentityRemoved", "DeidentificationMethod")


@dataclass(frozen=True)
class NewPatient:
    """For an MR that did not come from DICOM. The name is written as Family^Given."""

    name: str
    id: str
    position: str


def identity_of(source: Dataset | None, patient: NewPatient | None) -> tuple[Dataset, list[str]]:
    """The patient, study and frame of reference, and remarks on whatever had to be made up."""
    identity = Dataset()
    identity.SpecificCharacterSet = "ISO_IR 192"
    for keyword in _REQUIRED:
        setattr(identity, keyword, "")
    if source is None:
        return identity, _name_new_patient(identity, patient)
    if patient is not None and (patient.name or patient.id):
        raise UserError("The MR is DICOM, and its export belongs to the same patient. Leave out the name and the ID.")
    remarks = []
    with blaming(source.filename):
        for keyword in (*_REQUIRED, *_IF_PRESENT):
            if source.get(keyword):
                setattr(identity, keyword, _plain(source[keyword].value))
    if not (identity.StudyInstanceUID and identity.FrameOfReferenceUID):
        raise UserError(f"{source.filename} names no study or frame of reference. Export the MR again, with both.")
    identity.PatientPosition = identity.PatientPosition or _position(patient)
    if not 0 < len(identity.StudyID) <= 16:
        identity.StudyID = identity.StudyID[:16] or "SCT"
        remarks.append(
            f'The MR has no valid Study ID, which planning systems need. It is written as "{identity.StudyID}".'
        )
    return identity, remarks


def _plain(value: object) -> str | list[str]:
    """As text, so that it is encoded anew."""
    return [str(part) for part in value] if isinstance(value, MultiValue) else str(value)


def _position(patient: NewPatient | None) -> str:
    if patient is None or patient.position.upper() not in PATIENT_POSITIONS:
        raise UserError(
            f"The MR does not say how the patient lay. Give a patient position: {', '.join(PATIENT_POSITIONS)}."
        )
    return patient.position.upper()


def _name_new_patient(identity: Dataset, patient: NewPatient | None) -> list[str]:
    if patient is None or not (patient.name.strip() and patient.id.strip()):
        raise UserError(
            "The MR is not from DICOM, so the export needs a new patient. Give a patient name, ID and position."
        )
    for text in (patient.name, patient.id):
        if len(text.encode()) > 64 or "\\" in text or not text.isprintable():
            raise UserError(f"{text!r} cannot be stored in DICOM. Use at most 64 characters, and no backslash.")
    now = datetime.datetime.now()
    identity.PatientName, identity.PatientID, identity.PatientPosition = patient.name, patient.id, _position(patient)
    identity.StudyInstanceUID, identity.FrameOfReferenceUID, identity.StudyID = (
        generate_uid(None),
        generate_uid(None),
        "SCT",
    )
    identity.StudyDate, identity.StudyTime = now.strftime("%Y%m%d"), now.strftime("%H%M%S")
    return ['The export starts a new study ("SCT", dated now) and a new frame of reference.']
