"""The Export section."""

import datetime
import itertools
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
    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, "Export", "sct", "segmentation", "folder")
        self._named: Node | None = None  # The volume that the typed name belongs to.
        self._needs_patient = False
        self.ui.position.addItems(["", *PATIENT_POSITIONS])
        # Not bound: a patient's name is neither saved with the scene nor kept for the next volume.
        for edit in (self.ui.patientName, self.ui.patientId):
            edit.connect("textChanged(QString)", lambda *_: self.refresh())
        self.ui.position.connect("currentIndexChanged(int)", lambda *_: self.refresh())
        self.ui.exportButton.connect("clicked()", self._export)

    def choose(self, sct: Node) -> None:
        if self.ui.sct.currentNode() not in (None, sct):
            self.ui.segmentation.setCurrentNode(None)
        self.ui.sct.setCurrentNode(sct)

    def refresh(self) -> None:
        sct = self.ui.sct.currentNode()
        if sct is not self._named:
            self._named = sct
            self.ui.patientName.text = self.ui.patientId.text = ""
            self.ui.position.currentIndex = 0
        source = dicom_file_of(sct and sct.GetNodeReference(SOURCE))
        self._needs_patient = self.ui.newPatient.visible = sct is not None and source is None
        about = _("The MR did not come from DICOM. Name a new patient.") if self._needs_patient else ""
        try:
            if source is not None:
                header = read_header(source)
                about = _("Patient: {name} ({id})").format(name=header.get("PatientName"), id=header.get("PatientID"))
        except UserError as error:
            about = str(error)
        show_text(self.ui.identity, about)
        named = not self._needs_patient or all(vars(self._patient()).values())
        needs = {_("a synthetic CT"): sct, _("the patient's name, ID and position"): named}
        self.offer(self.ui.exportButton, needs | {_("a folder"): path_in(self.ui.folder)})

    def _patient(self) -> NewPatient:
        return NewPatient(
            self.ui.patientName.text.strip(), self.ui.patientId.text.strip(), self.ui.position.currentText
        )

    def _export(self) -> None:
        sct, segmentation = self.ui.sct.currentNode(), self.ui.segmentation.currentNode()
        parent, day = absolute(path_in(self.ui.folder)), f"{datetime.date.today():%Y%m%d}"
        folder = next(path for number in itertools.count(1) if not (path := parent / f"sCT-{day}-{number}").exists())
        patient = self._patient() if self._needs_patient else None
        self.panel.activity.start(
            lambda task: export_dicom(task, sct, folder, segmentation, patient),
            lambda remarks: "\n".join([_("Exported as {folder}.").format(folder=folder.name), *remarks]),
        )
