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
    from MRtoCTSynthesisSlicer.actions.training import Cases
    from MRtoCTSynthesisSlicer.panel.panel import Panel
    from MRtoCTSynthesisSlicer.scene.images import Node


class MRtoCTSynthesis(ScriptedLoadableModule):
    """The module's entry in Slicer's list: its title, category and help."""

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
    """The module's panel."""

    panel: "Panel | None" = None

    def setup(self) -> None:
        """Build the panel. Slicer calls this when the module is first opened."""
        from MRtoCTSynthesisSlicer.panel.panel import Panel

        ScriptedLoadableModuleWidget.setup(self)
        self.logic = MRtoCTSynthesisLogic()
        self.panel = Panel(self.layout, self.logic.getParameterNode)

    def enter(self) -> None:
        """Start the worker, so that it is ready for the first click. Slicer calls this at each opening."""
        from MRtoCTSynthesisSlicer.warm_worker import start_worker_early

        start_worker_early()

    def cleanup(self) -> None:
        """End any run, and let go of the scene."""
        if self.panel is not None:
            self.panel.close()


class MRtoCTSynthesisLogic(ScriptedLoadableModuleLogic):
    """The module's actions for scripts. Each is one blocking call, and needs no main window.

    What the user can mend raises `MRtoCTSynthesisLib.UserError`, and so does an unknown option. A call that takes a
    `MRtoCTSynthesisLib.Progress` can be followed through it, and raises `Cancelled` once that is cancelled. Among the
    `options` of any call, `threads` limits the worker's threads.
    """

    def installPackages(self) -> Path:
        """Install the worker's packages without asking, unless they are there.

        Returns:
            Their folder.

        Raises:
            UserError: They cannot be installed.
        """
        from MRtoCTSynthesisSlicer.packages import ensure_packages

        return Task(lambda task: ensure_packages(task, ask=False)).run()

    def loadSampleData(self, site: str = "head", seed: int = 0) -> "Sample":
        """Add a generated phantom to the scene.

        Args:
            site: "head" or "pelvis".
            seed: Each gives another anatomy. The demo model never saw seed 0.

        Returns:
            Its nodes, as `mr`, `ct` and `segmentation`.

        Raises:
            UserError: There is no such site.
        """
        from MRtoCTSynthesisSlicer.actions.samples import load_sample

        return Task(lambda task: load_sample(task, site, seed)).run()

    def trainDemoModel(self, site: str = "head", progress: "Progress | None" = None) -> Path:
        """Train a model on phantoms. It is of no use for real scans.

        Args:
            site: "head" or "pelvis".
            progress: Follows the work, and can cancel it.

        Returns:
            The model's file.

        Raises:
            UserError: There is no such site.
        """
        from MRtoCTSynthesisSlicer.actions.samples import train_demo_model

        return Task(lambda task: train_demo_model(task, site), progress).run()

    def train(self, cohort: "Cases", model: str | Path, progress: "Progress | None" = None, **options: Any) -> "Card":
        """Train a model, and save it with a picture of each case beside it.

        Args:
            cohort: The path of a cohort, or a list of (MR, CT) pairs of volumes. With several inputs, each case lists
                those and then the target.
            model: The file to write.
            progress: Follows the work, and can cancel it.
            **options: `method`, `preset`, any of the method's settings, `inputs`, `target`, `aligned`, `alignment`,
                `series` and `seed`, as for `MRtoCTSynthesisLib.train`.

        Returns:
            The model's card.

        Raises:
            UserError: The cohort or an option is refused, or the model cannot be written.
        """
        from MRtoCTSynthesisSlicer.actions.choices import TrainingChoices
        from MRtoCTSynthesisSlicer.actions.keywords import from_keywords
        from MRtoCTSynthesisSlicer.actions.training import train

        choices = from_keywords(TrainingChoices, options)
        return Task(lambda task: train(task, cohort, model, choices), progress).run()

    def crossValidate(
        self,
        cohort: "Cases",
        folder: str | Path,
        methods: Sequence[str] = ("forest",),
        progress: "Progress | None" = None,
        **options: Any,
    ) -> dict[str, str]:
        """Compare methods on patients that they never saw.

        Args:
            cohort: As for `train`.
            folder: For the results. Finished folds in it are used again.
            methods: Each is written [LABEL=]METHOD[:PRESET,setting=value,...].
            progress: Follows the work, and can cancel it.
            **options: `folds`, `structure`, `scheduler`, `inputs`, `target`, `aligned`, `alignment`, `series` and
                `seed`, as for `MRtoCTSynthesisLib.crossval`.

        Returns:
            Each method's result by its label, and the report's path under "Report".

        Raises:
            UserError: The cohort, a method or an option is refused.
        """
        from MRtoCTSynthesisSlicer.actions.choices import CrossvalChoices
        from MRtoCTSynthesisSlicer.actions.keywords import from_keywords
        from MRtoCTSynthesisSlicer.actions.training import cross_validate

        choices = from_keywords(CrossvalChoices, options)
        compared = (methods,) if isinstance(methods, str) else tuple(methods)
        return Task(lambda task: cross_validate(task, cohort, folder, compared, choices), progress).run()

    def synthesize(
        self,
        model: str | Path,
        mr: "Node | Sequence[Node]",
        output: "Node | None" = None,
        uncertainty: bool = True,
        progress: "Progress | None" = None,
        **options: Any,
    ) -> "Node":
        """Make one patient's synthetic CT.

        Args:
            model: The model file.
            mr: A volume, or a list with one for each of the model's inputs.
            output: An empty volume or an earlier result, to fill. By default, the MR's own result.
            uncertainty: Whether to make the uncertainty map too.
            progress: Follows the work, gets each finding as a note, and can cancel.
            **options: `override=True` accepts an MR that the checks refuse.

        Returns:
            The volume with the synthetic CT.

        Raises:
            UserError: The model cannot be read, the MR is refused, or `output` holds voxels that would be lost.
        """
        from MRtoCTSynthesisSlicer.actions.choices import SynthesisChoices
        from MRtoCTSynthesisSlicer.actions.keywords import from_keywords
        from MRtoCTSynthesisSlicer.actions.synthesis import synthesize

        choices = from_keywords(SynthesisChoices, options)
        inputs = list(mr) if isinstance(mr, list | tuple) else [mr]
        return Task(lambda task: synthesize(task, model, inputs, output, uncertainty, choices), progress).run()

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
        """Score a synthetic CT against the real one, and show both with their maps.

        Args:
            sct: The synthetic CT.
            ct: The real CT. Without one there are no scores, and the uncertainty is shown.
            mr: Shown too. By default, the one that the synthetic CT was made from.
            segmentation: Each of its segments gets scores of its own.
            line: A markups line, along which both images are plotted.
            model: Lets a training patient be recognised in a synthetic CT that does not know its model.
            alignment: How the CT is moved onto the synthetic CT: "auto", "none", "rigid", "affine" or "bspline".
            progress: Follows the work, and can cancel it.

        Returns:
            The scores, and the nodes of the table, the maps and the chart.

        Raises:
            UserError: An image is not in HU, or the two do not belong together.
        """
        from MRtoCTSynthesisSlicer.actions.review import review

        alignment = alignment or "auto"
        return Task(lambda task: review(task, sct, ct, mr, segmentation, line, model, alignment), progress).run()

    def loadRT(self, path: str | Path) -> "Node":
        """Load an RTDOSE or an RTSTRUCT file.

        Returns:
            A volume for the dose, or a segmentation for the structures.

        Raises:
            UserError: The file is neither, or cannot be read.
        """
        from MRtoCTSynthesisSlicer.actions.rt_import import load_rt

        return Task(lambda task: load_rt(task, path)).run()

    def compareDoses(self, dose: "Node", against: "Node | None", segmentation: "Node", **options: Any) -> "DoseResult":
        """Make the DVHs of doses that are in the scene, and compare the doses if there are two.

        Args:
            dose: The dose on the CT.
            against: The dose on the synthetic CT, or None.
            segmentation: Each of its segments gets a DVH.
            **options: `metric` (one or a list), `scale` (Gy for each unit), and for gamma `percent`, `distance` (mm),
                `threshold` (percent) and `local`, as for `mr2ct dvh`. For the views, `target` is a segment's name, and
                `ct` and `sct` are shown under the doses.

        Returns:
            The values, and the nodes of the charts, the table and the maps.

        Raises:
            UserError: There are no segments, or the doses and the segments do not belong together.
        """
        from MRtoCTSynthesisSlicer.actions.choices import GivenDoseChoices
        from MRtoCTSynthesisSlicer.actions.dose import compare_doses
        from MRtoCTSynthesisSlicer.actions.keywords import from_keywords

        choices = from_keywords(GivenDoseChoices, options)
        return Task(lambda task: compare_doses(task, dose, against, segmentation, choices)).run()

    def recalculateDose(self, sct: "Node", ct: "Node", segmentation: "Node | None", **options: Any) -> "DoseResult":
        """Calculate the same beams on both images, and compare the doses.

        Args:
            sct: The synthetic CT.
            ct: The real CT.
            segmentation: Each of its segments gets a DVH.
            **options: Give `plan` (an RTPLAN file), or `target` (a segment's name) and `prescription` (Gy). `energy`
                (MV), `densities`, `overrides`, `drawn_on` and `alignment` are as for `MRtoCTSynthesisLib.recalculate`.
                `metric` and the gamma criteria are as for `compareDoses`.

        Returns:
            The values, and the nodes of the doses, the charts, the table and the maps.

        Raises:
            UserError: The inputs do not belong together, or the beams cannot be calculated.
        """
        from MRtoCTSynthesisSlicer.actions.choices import RecalculationChoices
        from MRtoCTSynthesisSlicer.actions.dose import recalculate
        from MRtoCTSynthesisSlicer.actions.keywords import from_keywords

        choices = from_keywords(RecalculationChoices, options)
        return Task(lambda task: recalculate(task, sct, ct, segmentation, choices)).run()

    def plotStructures(self, result: "DoseResult", names: Sequence[str]) -> None:
        """Choose the structures whose DVHs both charts of a dose comparison show.

        Raises:
            UserError: The comparison has no structure of one of the names.
        """
        from MRtoCTSynthesisSlicer.actions.dose_results import plot_structures

        plot_structures([result.chart, result.differentialChart], names)

    def writeReport(
        self, path: str | Path, sct: "Node", ct: "Node", segmentation: "Node | None", **options: Any
    ) -> str:
        """Write one patient's results against tolerances, as an HTML page.

        Args:
            path: The page to write.
            sct: The synthetic CT.
            ct: The real CT.
            segmentation: Each of its segments gets a DVH.
            **options: Those of `recalculateDose`, or `doses` (the volumes on the CT and on the synthetic CT) with
                `target` and `scale`. `tolerances` maps "mae" (HU), "dose" (percent) and "gamma" (percent passing) to
                their limits. `model` is a file whose training patients are looked for.

        Returns:
            The verdict.

        Raises:
            UserError: The inputs do not belong together, or the page cannot be written.
        """
        from MRtoCTSynthesisSlicer.actions.choices import ReportChoices
        from MRtoCTSynthesisSlicer.actions.dose import write_report
        from MRtoCTSynthesisSlicer.actions.keywords import from_keywords

        choices = from_keywords(ReportChoices, options)
        return Task(lambda task: write_report(task, path, sct, ct, segmentation, choices)).run()

    def attenuationMap(self, sct: "Node", kvp: float | None = None) -> "Node":
        """Make the attenuation map for PET.

        Args:
            sct: The synthetic CT.
            kvp: The tube voltage of the training CTs, in kilovolts. By default, what the synthetic CT states.

        Returns:
            A volume of the attenuation at 511 keV, per centimetre.

        Raises:
            UserError: The image is not in HU, or the tube voltage is refused.
        """
        from MRtoCTSynthesisSlicer.actions.attenuation import attenuation
        from MRtoCTSynthesisSlicer.actions.keywords import converted

        kilovolts = converted("kvp", float, kvp)
        return Task(lambda task: attenuation(task, sct, None, kilovolts)).run().volume

    def exportDicom(
        self, sct: "Node", folder: str | Path, segmentation: "Node | None" = None, patient: "NewPatient | None" = None
    ) -> list[str]:
        """Write a synthetic CT as a DICOM series.

        Args:
            sct: The synthetic CT.
            folder: A new or empty folder.
            segmentation: To be written beside the series as an RTSTRUCT.
            patient: Who it is. Only an MR that did not come from DICOM needs this.

        Returns:
            The findings of the synthetic CT, and remarks on whatever had to be filled in.

        Raises:
            UserError: The patient is not known, the image is not in HU, or the folder is not empty.
        """
        from MRtoCTSynthesisSlicer.actions.export import export_dicom

        return Task(lambda task: export_dicom(task, sct, folder, segmentation, patient)).run()

    def plotProfile(self, sct: "Node", ct: "Node | None", line: "Node") -> "Node":
        """Plot the CT numbers along a line.

        Args:
            sct: The synthetic CT.
            ct: The real CT, or None.
            line: A markups line.

        Returns:
            The chart.

        Raises:
            UserError: The line lacks an end.
        """
        from MRtoCTSynthesisSlicer.actions.profile import plot_profile

        return plot_profile(sct, ct, line)


class MRtoCTSynthesisTest(ScriptedLoadableModuleTest):
    """The self-test, which Slicer's "Reload and Test" and `ctest` run."""

    def setUp(self) -> None:
        """Start from an empty scene."""
        slicer.mrmlScene.Clear()

    def test_whole_workflow(self) -> None:
        """Go through the module's workflow on phantoms."""
        from MRtoCTSynthesisSlicer.selftest.run import run_self_test

        run_self_test(self, MRtoCTSynthesisLogic(), self.delayDisplay)
