"""The Export section."""

import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.io.dicom.files import read_header
from MRtoCTSynthesisLib.io.dicom.identity import PATIENT_POSITIONS, NewPatient

from ..actions.export import export_dicom
from ..actions.transfer import absolute
from ..scene.dicom import dicom_file_of
from ..scene.images import Node
from ..scene.results import SOURCE
from .section import Section, path_in, show_text

if TYPE_CHECKING:
    from .panel import Panel


class ExportSection(Section):
    """Writes a synthetic CT as DICOM, for a planning system."""

    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, "Export", ["sct", "segmentation", "folder"])
        self._named: Node | None = None  # The volume that the typed name belongs to.
        self._needs_patient = False
        self.ui.position.addItems(["", *PATIENT_POSITIONS])
        # Not bound: a patient's name is neither saved with the scene nor kept for the next volume.
        for edit in (self.ui.patientName, self.ui.patientId):
            edit.connect("textChanged(QString)", lambda *_: self.refresh())
        self.ui.position.connect("currentIndexChanged(int)", lambda *_: self.refresh())
        self.ui.exportButton.connect("clicked()", self._export)

    def choose(self, sct: Node) -> None:
        """Select a synthetic CT, and deselect the segmentation of the patient before."""
        if self.ui.sct.currentNode() not in (None, sct):
            self.ui.segmentation.setCurrentNode(None)
        self.ui.sct.setCurrentNode(sct)

    def refresh(self) -> None:
        """Say whose the export will be, or ask for a new patient, and offer the button once all is known."""
        sct = self.ui.sct.currentNode()
        if sct is not self._named:
            self._named = sct
            self._clear_patient()
        source = None if sct is None else dicom_file_of(sct.GetNodeReference(SOURCE))
        self._needs_patient = sct is not None and source is None
        self.ui.newPatient.visible = self._needs_patient
        show_text(self.ui.identity, self._describe_patient(source))
        patient = self._typed_patient()
        is_named = not self._needs_patient or all((patient.name, patient.id, patient.position))
        needs = {
            _("a synthetic CT"): sct,
            _("the patient's name, ID and position"): is_named,
            _("a folder"): path_in(self.ui.folder),
        }
        self.offer(self.ui.exportButton, needs)

    def _clear_patient(self) -> None:
        self.ui.patientName.text = ""
        self.ui.patientId.text = ""
        self.ui.position.currentIndex = 0

    def _describe_patient(self, source: Path | None) -> str:
        if source is None:
            return _("The MR did not come from DICOM. Name a new patient.") if self._needs_patient else ""
        try:
            header = read_header(source)
        except UserError as error:
            return str(error)
        return _("Patient: {name} ({id})").format(name=header.get("PatientName"), id=header.get("PatientID"))

    def _typed_patient(self) -> NewPatient:
        return NewPatient(
            name=self.ui.patientName.text.strip(),
            id=self.ui.patientId.text.strip(),
            position=self.ui.position.currentText,
        )

    def _export(self) -> None:
        sct = self.ui.sct.currentNode()
        segmentation = self.ui.segmentation.currentNode()
        folder = _new_series_folder(absolute(path_in(self.ui.folder)))
        patient = self._typed_patient() if self._needs_patient else None
        self.panel.activity.start(
            lambda task: export_dicom(task, sct, folder, segmentation, patient),
            lambda remarks: "\n".join([_("Exported as {folder}.").format(folder=folder.name), *remarks]),
        )


def _new_series_folder(parent: Path) -> Path:
    """The first folder sCT-DATE-NUMBER of today that is not there yet."""
    stem = f"sCT-{datetime.date.today():%Y%m%d}"
    number = 1
    while (parent / f"{stem}-{number}").exists():
        number += 1
    return parent / f"{stem}-{number}"
