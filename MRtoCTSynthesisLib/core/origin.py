"""Where an image, a dose, a structure or a plan comes from, and whether several of them belong together."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from .errors import UserError
from .findings import Finding, Kind, as_flags, merged

USUAL_KVP = 120.0  # What is assumed for a synthetic CT whose training CTs state no tube voltage, or differ in it.
# A patient ID is so short that its whole hash could be traced back by trying all IDs. A hash this short is shared by
# many IDs, and still tells two patients apart in all but one case of 65,536.
_PATIENT_HASH_DIGITS = 4
_UID_HASH_DIGITS = 16


@dataclass(frozen=True)
class Origin:
    """What is known of where something comes from. It holds no identifier, only hashes, and empty means unknown.

    Attributes:
        patient: A hash of the DICOM patient ID.
        frame_of_reference: A hash of the UID of the DICOM frame of reference.
        series: A hash of the UID of the series that it was read from, made from, drawn on or calculated on.
        model: For a synthetic image, the name and ID of the model that made it.
        is_ct: False for a synthetic image of another MR contrast.
        kvp: The tube voltage of a CT, or of the training CTs of a synthetic one, in kilovolts.
        findings: What the checks have found so far.
    """

    patient: str = ""
    frame_of_reference: str = ""
    series: str = ""
    model: str = ""
    is_ct: bool = True
    kvp: float | None = None
    findings: tuple[Finding, ...] = ()

    @staticmethod
    def of_identifiers(patient: str = "", frame_of_reference: str = "", series: str = "") -> "Origin":
        """The origin that has the hashes of a patient ID and of two UIDs. Each may be empty."""
        return Origin(
            patient=_hashed(patient, _PATIENT_HASH_DIGITS),
            frame_of_reference=_hashed(frame_of_reference, _UID_HASH_DIGITS),
            series=_hashed(series, _UID_HASH_DIGITS),
        )

    @property
    def flags(self) -> list[str]:
        """The findings as sentences."""
        return as_flags(self.findings)

    def with_findings(self, findings: Iterable[Finding]) -> "Origin":
        """The same origin with these findings added."""
        return replace(self, findings=merged(self.findings, findings))

    def placed_like(self, other: "Origin") -> "Origin":
        """The same origin with the patient, the frame of reference and the series of `other`."""
        return replace(self, patient=other.patient, frame_of_reference=other.frame_of_reference, series=other.series)

    def without_frame(self) -> "Origin":
        """The origin of something that has been moved, and so has left its frame of reference."""
        return replace(self, frame_of_reference="")

    def model_rows(self) -> list[tuple[str, str]]:
        """The model and the tube voltage of a synthetic image, as names and texts, as far as they are known."""
        rows = []
        if self.model:
            rows.append(("Model", self.model))
        if self.kvp:
            rows.append(("Tube voltage", f"{self.kvp:g} kVp"))
        return rows

    def rows(self) -> list[tuple[str, str]]:
        """All that a person should be told of a synthetic image: `model_rows`, and a note for each finding."""
        return self.model_rows() + [("Note", flag) for flag in self.flags]

    def as_json(self) -> dict[str, Any]:
        """The origin as plain lists, texts and numbers."""
        findings = [
            {"kind": finding.kind.value, "names": list(finding.names), "numbers": list(finding.numbers)}
            for finding in self.findings
        ]
        return {**vars(self), "findings": findings}

    @staticmethod
    def from_json(entry: Mapping[str, Any]) -> "Origin":
        """The origin that `as_json` wrote.

        Raises:
            ValueError: The entry is not such an origin, or has a kind of finding that this version does not know.
        """
        try:
            origin = Origin(
                patient=str(entry["patient"]),
                frame_of_reference=str(entry["frame_of_reference"]),
                series=str(entry["series"]),
                model=str(entry["model"]),
                is_ct=bool(entry["is_ct"]),
                kvp=None if entry["kvp"] is None else float(entry["kvp"]),
                findings=tuple(map(_finding_from_json, entry["findings"])),
            )
            origin.rows()  # A finding that lacks its details fails here, and not in the middle of a report.
        except (LookupError, TypeError) as error:
            raise ValueError(f"it lacks a part: {error}") from error
        return origin


class HasOrigin(ABC):
    """A result that rests on a synthetic image, and so shows that image's findings."""

    @property
    @abstractmethod
    def origin(self) -> Origin:
        """That of the synthetic image."""

    @property
    def findings(self) -> tuple[Finding, ...]:
        """What the checks have found."""
        return self.origin.findings

    @property
    def flags(self) -> list[str]:
        """The findings as sentences."""
        return self.origin.flags


def find_mismatch(images: Mapping[str, Origin], placed: Mapping[str, Origin] | None = None) -> Finding | None:
    """Decide whether the inputs of a job belong together. What an origin does not state cannot disagree.

    Args:
        images: The scans, by what a message should call them. They must be of one patient, but may be in different
            frames of reference, because they can be aligned.
        placed: The structures, plans and doses. Nothing aligns those, so they must share a frame of reference, and
            it must be that of one of the images.

    Returns:
        The first mismatch, or None.

    Example:
        >>> first = Origin.of_identifiers(patient="1234")
        >>> second = Origin.of_identifiers(patient="5678")
        >>> find_mismatch({"CT": first, "MR": second}).kind.name
        'DIFFERENT_PATIENTS'
    """
    patients = {name: origin.patient for name, origin in images.items() if origin.patient}
    if names := _first_two_that_differ(patients):
        return Finding(Kind.DIFFERENT_PATIENTS, names)

    frames = {name: origin.frame_of_reference for name, origin in (placed or {}).items() if origin.frame_of_reference}
    if names := _first_two_that_differ(frames):
        return Finding(Kind.DIFFERENT_FRAMES, names[::-1])

    of_images = {origin.frame_of_reference for origin in images.values()}
    every_image_states_one = bool(images) and "" not in of_images
    for name, frame in frames.items():
        if every_image_states_one and frame not in of_images:
            return Finding(Kind.DIFFERENT_FRAMES, (name, " or the ".join(images)))
    return None


def require_together(images: Mapping[str, Origin], placed: Mapping[str, Origin] | None = None) -> None:
    """Stop a job whose inputs do not belong together. The arguments are those of `find_mismatch`.

    Raises:
        UserError: They do not.
    """
    if (mismatch := find_mismatch(images, placed)) is not None:
        raise UserError(mismatch.sentence)


def _first_two_that_differ(values: Mapping[str, str]) -> tuple[str, str] | None:
    names = list(values)
    other = next((name for name in names if values[name] != values[names[0]]), None)
    return None if other is None else (names[0], other)


def _hashed(identifier: str, digits: int) -> str:
    text = identifier.strip()
    return hashlib.sha256(text.encode()).hexdigest()[:digits] if text else ""


def _finding_from_json(entry: Mapping[str, Any]) -> Finding:
    return Finding(Kind(entry["kind"]), tuple(map(str, entry["names"])), tuple(map(float, entry["numbers"])))
