"""Synthetic CT from MR in 3D Slicer. The rest is imported on first use, so that Slicer starts no slower."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

from MRtoCTSynthesisSlicer.startup import attach_to_application
from MRtoCTSynthesisSlicer.task import Task

if TYPE_CHECKING:
    from MRtoCTSynthesisLib import NewPatient, Progress
    from MRtoCTSynthesisLib.model.card import Card
    from MRtoCTSynthesisSlicer.actions.dose_results import DoseResult
    from MRtoCTSynthesisSlicer.actions.review import Review
    from MRtoCTSynthesisSlicer.actions.samples import Sample
    from MRtoCTSynthesisSlicer.panel.panel import Panel
    from MRtoCTSynthesisSlicer.scene.images import Node


class MRtoCTSynthesis(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        ScriptedLoadableModule.__init__(self, parent)
        parent.title = _("MR to CT Synthesis")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Radiotherapy")]
        parent.dependencies = ["Colors", "Markups", "Plots", "Segmentations", "Tables", "Volumes"]
        parent.contributors = ["MRtoCTSynthesis contributors"]
        parent.helpText = _(
            "<p>Makes a synthetic CT from an MR scan, with a model that you train on your own patients.</p>"
            "<ol><li><b>Train</b> on patients who have both an MR and a CT.</li>"
            "<li><b>Synthesize</b>: choose the model and an MR, and click Apply.</li>"
            "<li><b>Review</b> the result beside the real CT, or beside its uncertainty.</li>"
            "<li>Compare the <b>Dose</b> on both, and write a report.</li>"
            "<li><b>Export</b> it as DICOM for your planning system.</li></ol>"
            "<p>To try it without data, load a phantom and train the demo model under <b>Sample data</b>.</p>"
        )
        parent.acknowledgementText = _(
            "The structured forest follows Huynh et al., IEEE Transactions on Medical Imaging 35(1), 174-183, 2016."
        )
        attach_to_application()


class MRtoCTSynthesisWidget(ScriptedLoadableModuleWidget):
    panel: "Panel | None" = None

    def setup(self) -> None:
        from MRtoCTSynthesisSlicer.panel.panel import Panel

        ScriptedLoadableModuleWidget.setup(self)
        self.logic = MRtoCTSynthesisLogic()
        self.panel = Panel(self.layout, self.logic.getParameterNode)

    def enter(self) -> None:
        from MRtoCTSynthesisSlicer.warm_worker import start_worker_early

        start_worker_early()

    def cleanup(self) -> None:
        if self.panel is not None:
            self.panel.close()


class MRtoCTSynthesisLogic(ScriptedLoadableModuleLogic):
    """Each action is one blocking call. What the user can mend raises MRtoCTSynthesisLib.UserError.

    Pass a MRtoCTSynthesisLib.Progress to follow or cancel a call.
    """

    def installPackages(self) -> Path:
        """Install the worker's packages without asking, and return their folder."""
        from MRtoCTSynthesisSlicer.packages import ensure_packages

        return Task(lambda task: ensure_packages(task, ask=False)).run()

    def loadSampleData(self, site: str = "head", seed: int = 0) -> "Sample":
        """A "head" or "pelvis" phantom, with `mr`, `ct` and `segmentation`. The demo model never saw seed 0."""
        from MRtoCTSynthesisSlicer.actions.samples import load_sample

        return Task(lambda task: load_sample(task, site, seed)).run()

    def trainDemoModel(self, site: str = "head", progress: "Progress | None" = None) -> Path:
        from MRtoCTSynthesisSlicer.actions.samples import train_demo_model

        return Task(lambda task: train_demo_model(task, site), progress).run()

    def train(
        self,
        cohort: "str | Path | Sequence[Sequence[Node]]",
        model: str | Path,
        progress: "Progress | None" = None,
        **options: Any,
    ) -> "Card":
        """Train on a cohort on disk, or on (MR, CT) pairs of volumes. Options are those of MRtoCTSynthesisLib.train."""
        from MRtoCTSynthesisSlicer.actions.training import train

        return Task(lambda task: train(task, cohort, model, **options), progress).run()

    def crossValidate(
        self,
        cohort: "str | Path | Sequence[Sequence[Node]]",
        folder: str | Path,
        methods: Sequence[str] = ("forest",),
        progress: "Progress | None" = None,
        **options: Any,
    ) -> dict[str, str]:
        """Each method's result, and the report's path. Options are those of MRtoCTSynthesisLib.crossval."""
        from MRtoCTSynthesisSlicer.actions.training import cross_validate

        return Task(lambda task: cross_validate(task, cohort, folder, methods, **options), progress).run()

    def synthesize(
        self,
        model: str | Path,
        mr: "Node | Sequence[Node]",
        output: "Node | None" = None,
        uncertainty: bool = True,
        progress: "Progress | None" = None,
        **options: Any,
    ) -> "Node":
        """The synthetic CT of one volume for each of the model's inputs."""
        from MRtoCTSynthesisSlicer.actions.synthesis import synthesize

        inputs = list(mr) if isinstance(mr, list | tuple) else [mr]
        return Task(lambda task: synthesize(task, model, inputs, output, uncertainty, **options), progress).run()

    def review(
        self,
        sct: "Node",
        ct: "Node | None" = None,
        mr: "Node | None" = None,
        segmentation: "Node | None" = None,
        line: "Node | None" = None,
        model: str | Path | None = None,
        alignment: str = "auto",
        progress: "Progress | None" = None,
    ) -> "Review":
        """Maps, scores and views. `model` lets it recognise a training patient in an sCT that came from a file."""
        from MRtoCTSynthesisSlicer.actions.review import review

        return Task(lambda task: review(task, sct, ct, mr, segmentation, line, model, alignment), progress).run()

    def loadRT(self, path: str | Path) -> "Node":
        """A volume from an RTDOSE file, or a segmentation from an RTSTRUCT."""
        from MRtoCTSynthesisSlicer.actions.rt_import import load_rt

        return Task(lambda task: load_rt(task, path)).run()

    def compareDoses(self, dose: "Node", against: "Node | None", segmentation: "Node", **options: Any) -> "DoseResult":
        """DVHs of the dose on the CT and, if given, of the one on the sCT.

        Options are those of `mr2ct dvh`, and for the views `target` (a segment's name), `ct` and `sct`.
        """
        from MRtoCTSynthesisSlicer.actions.dose import compare_doses

        return Task(lambda task: compare_doses(task, dose, against, segmentation, **options)).run()

    def recalculateDose(self, sct: "Node", ct: "Node", segmentation: "Node | None", **options: Any) -> "DoseResult":
        """The same beams on both images. Give `plan`, or `target` and `prescription`."""
        from MRtoCTSynthesisSlicer.actions.dose import recalculate

        return Task(lambda task: recalculate(task, sct, ct, segmentation, **options)).run()

    def plotStructures(self, result: "DoseResult", names: Sequence[str]) -> None:
        """Choose the structures whose DVHs both charts of `result` show."""
        from MRtoCTSynthesisSlicer.actions.dose_results import plot_structures

        plot_structures([result.chart, result.differentialChart], names)

    def writeReport(
        self, path: str | Path, sct: "Node", ct: "Node", segmentation: "Node | None", **options: Any
    ) -> str:
        """Returns the verdict. Takes `tolerances`, and `doses` (two volumes) or `recalculateDose`'s options."""
        from MRtoCTSynthesisSlicer.actions.dose import write_report

        return Task(lambda task: write_report(task, path, sct, ct, segmentation, **options)).run()

    def attenuationMap(self, sct: "Node", kvp: float | None = None) -> "Node":
        from MRtoCTSynthesisSlicer.actions.dose import attenuation

        return Task(lambda task: attenuation(task, sct, None, kvp)).run()[0]

    def exportDicom(
        self, sct: "Node", folder: str | Path, segmentation: "Node | None" = None, patient: "NewPatient | None" = None
    ) -> list[str]:
        """Write a CT series into a new folder, and return remarks on it. An MR that is not DICOM needs `patient`."""
        from MRtoCTSynthesisSlicer.actions.export import export_dicom

        return Task(lambda task: export_dicom(task, sct, folder, segmentation, patient)).run()

    def plotProfile(self, sct: "Node", ct: "Node | None", line: "Node") -> "Node":
        from MRtoCTSynthesisSlicer.actions.profile import plot_profile

        return plot_profile(sct, ct, line)


class MRtoCTSynthesisTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def test_whole_workflow(self) -> None:
        from MRtoCTSynthesisSlicer.selftest.run import run_self_test

        run_self_test(self, MRtoCTSynthesisLogic(), self.delayDisplay)
