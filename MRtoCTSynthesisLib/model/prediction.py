"""A prediction, and its way into a planning system."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import Grid, in_axial_order
from ..core.structures import Structure
from ..io.atomic import check_new_folder, whole_output
from ..io.dicom.export import axial, write_ct_series, write_rtstruct
from ..io.dicom.identity import NewPatient, identity_of
from ..io.dicom.volume import source_header
from ..io.limits import check_size
from ..preprocessing.hounsfield import why_not_hu
from .card import TRAINING_PATIENT

_USUAL_KVP = 120.0


@dataclass(frozen=True)
class Record:
    """How a synthetic image was made."""

    model: str = "not recorded"
    is_ct: bool = True
    kvp: float | None = None
    flags: list[str] = field(default_factory=list)  # What the user should know about it.


@dataclass(frozen=True)
class Prediction:
    image: sitk.Image
    record: Record
    source: sitk.Image | None = None  # The MR.
    uncertainty: sitk.Image | None = None

    @property
    def flags(self) -> list[str]:
        return self.record.flags

    @property
    def training_patient(self) -> bool:
        return TRAINING_PATIENT in self.flags

    def export_dicom(
        self, folder: str | Path, patient: NewPatient | None = None, structures: Sequence[Structure] = ()
    ) -> list[str]:
        """Write a CT series, and any structures, into a new folder. Returns remarks on what had to be filled in."""
        folder, record = Path(folder), self.record
        check_new_folder(folder)
        if reason := why_not_hu(self.image) if record.is_ct else "its model makes another MR contrast":
            raise UserError(f"The image cannot be exported as a CT, because it is not in HU: {reason}.")
        header = None if self.source is None else source_header(self.source)
        identity, remarks = identity_of(header, patient)
        if header is not None:
            self._check_place(structures, identity.FrameOfReferenceUID)
        if record.kvp is None:
            remarks.append(
                f"The training CTs have no one known kVp. The series states {_USUAL_KVP:g}: check the HU table."
            )
        about = " ".join([f"Synthetic CT from MR. Model: {record.model}.", *record.flags])
        image = axial(self.image)
        check_size("The axial series", image.GetSize(), image.GetSpacing())
        with whole_output(folder) as temporary:
            temporary.mkdir()
            slices = write_ct_series(temporary, image, identity, record.kvp or _USUAL_KVP, about)
            if structures:
                write_rtstruct(temporary / "RS.dcm", structures, Grid.of(image), slices, identity)
        return remarks

    def _check_place(self, structures: Sequence[Structure], frame: str) -> None:
        own, source = (Grid.of(in_axial_order(image)) for image in (self.image, self.source))
        if abs(own.corners() - source.corners()).max() > 0.25:
            raise UserError(
                "The image does not lie where its DICOM MR does: one was cropped, resampled or moved by a hardened "
                "transform. Load the MR again, and synthesize from it as it is."
            )
        if any(structure.frame_of_reference not in ("", frame) for structure in structures):
            raise UserError("The structures are in another frame of reference than the MR. Give those drawn on the MR.")
