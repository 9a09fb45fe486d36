"""The Dose section."""

from typing import TYPE_CHECKING

from slicer.i18n import tr as _

from MRtoCTSynthesisLib.cli.request_options import DvhOptions, GammaOptions, RecalculationOptions, ReportOptions
from MRtoCTSynthesisLib.core.beams import ENERGIES
from MRtoCTSynthesisLib.core.origin import Origin

from ..actions.attenuation import AttenuationResult, attenuation
from ..actions.choices import GivenDoseChoices, RecalculationChoices, ReportChoices
from ..actions.dose import compare_doses, recalculate, write_report
from ..actions.dose_results import DoseResult
from ..actions.rt_import import load_rt, modality_of
from ..actions.transfer import absolute
from ..scene.images import Node
from ..views.showing import show_chart, show_everywhere
from .parameters import on_edit
from .section import Section, as_lines, file_to_write, may_write, optional_file, path_in, show_text
from .segment_picker import SegmentPicker
from .structure_list import StructureList

if TYPE_CHECKING:
    from .panel import Panel

_SAVED_INPUTS = ("source", "sct", "ct", "segmentation", "ctDose", "sctDose", "scale", "targetName")
_SAVED_BEAMS = ("plan", "prescription", "energy", "drawnOn", "densities", "overriddenName", "overriddenDensity")
_SAVED_COMPARISON = ("percent", "distance", "threshold", "local", "metrics", "differential")
_SAVED_REPORT = ("maeLimit", "doseLimit", "gammaLimit", "report")
# The places in the list of the doses' sources.
_CALCULATED_HERE = 0
_FROM_PLANNING_SYSTEM = 1
_DRAWN_ON = (None, "sct", "ct")  # In the order of the list in the .ui file. None lets the files decide.
# Under these keys the parameter node refers to the charts of the last comparison.
_CUMULATIVE_CHART = "Dose.cumulativeChart"
_DIFFERENTIAL_CHART = "Dose.differentialChart"


class DoseSection(Section):
    """Compares the doses on both images, writes the report, and makes the attenuation map for PET."""

    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, "Dose", [*_SAVED_INPUTS, *_SAVED_BEAMS, *_SAVED_COMPARISON, *_SAVED_REPORT])
        self._structures = StructureList(self.ui.plotted)
        self._target = SegmentPicker(self.ui.target, self.ui.targetName)
        self._overridden = SegmentPicker(self.ui.overridden, self.ui.overriddenName)
        self.ui.differential.connect("toggled(bool)", self._show_chart)
        on_edit(self.ui.file, self.refresh)
        self.ui.loadButton.connect("clicked()", self._load)
        self.ui.compareButton.connect("clicked()", self._compare)
        self.ui.reportButton.connect("clicked()", self._report)
        self.ui.petButton.connect("clicked()", self._make_attenuation_map)
        show_text(self.ui.summary, "")

    def choose(self, sct: Node, ct: Node | None, segmentation: Node | None) -> None:
        """Select a patient's nodes, and deselect the plan and the doses of the patient before."""
        if self.ui.sct.currentNode() not in (None, sct):
            self.ui.plan.currentPath = ""
            self.ui.ctDose.setCurrentNode(None)
            self.ui.sctDose.setCurrentNode(None)
            self._remember_charts(None, None)
        self.ui.sct.setCurrentNode(sct)
        self.ui.ct.setCurrentNode(ct)
        self.ui.segmentation.setCurrentNode(segmentation)
        show_text(self.ui.summary, "")

    def refresh(self) -> None:
        """List the segments, show the fields of the chosen source, and offer the buttons that have what they need."""
        ui = self.ui
        self._target.follow(ui.segmentation.currentNode())
        self._overridden.follow(ui.segmentation.currentNode())
        ui.givenDoses.visible = self._doses_are_given
        ui.beams.visible = not self._doses_are_given
        self._offer_comparison_and_report()
        ui.petButton.enabled = bool(ui.sct.currentNode()) and not self.panel.activity.busy
        ui.loadButton.enabled = bool(path_in(ui.file)) and not self.panel.activity.busy
        self._structures.show(self._charts)
        ui.plotChoices.visible = bool(self._charts)

    def close(self) -> None:
        """Stop following the segmentation."""
        self._target.close()
        self._overridden.close()

    def _offer_comparison_and_report(self) -> None:
        ui = self.ui
        images = {_("a synthetic CT"): ui.sct.currentNode(), _("the real CT"): ui.ct.currentNode()}
        if self._doses_are_given:
            for_comparison = {_("a dose"): ui.ctDose.currentNode(), _("segments"): ui.segmentation.currentNode()}
            for_report = images | for_comparison | {_("both doses"): ui.sctDose.currentNode()}
        else:
            has_beams = path_in(ui.plan) or (self._target.name and ui.prescription.value)
            for_comparison = images | {_("a plan, or a target and a prescription"): has_beams}
            for_report = for_comparison
        self.offer(ui.compareButton, for_comparison)
        self.offer(ui.reportButton, for_report | {_("a file for the report"): path_in(ui.report)})

    @property
    def _doses_are_given(self) -> bool:
        return bool(self.ui.source.currentIndex == _FROM_PLANNING_SYSTEM)

    @property
    def _patient(self) -> tuple[Node, Node, Node]:
        """The synthetic CT, the CT and the segmentation."""
        return self.ui.sct.currentNode(), self.ui.ct.currentNode(), self.ui.segmentation.currentNode()

    @property
    def _given_doses(self) -> tuple[Node, Node]:
        """The doses on the CT and on the synthetic CT."""
        return self.ui.ctDose.currentNode(), self.ui.sctDose.currentNode()

    @property
    def _scale(self) -> float | None:
        """Gy for each unit of a given dose, unless the field is at zero."""
        return self.ui.scale.value or None

    @property
    def _charts(self) -> list[Node]:
        """The cumulative and the differential chart of the last comparison, or none if either has been deleted."""
        charts = [self.panel.parameters.recall(key) for key in (_CUMULATIVE_CHART, _DIFFERENTIAL_CHART)]
        return [] if None in charts else charts

    def _remember_charts(self, cumulative: Node | None, differential: Node | None) -> None:
        self.panel.parameters.remember(_CUMULATIVE_CHART, cumulative)
        self.panel.parameters.remember(_DIFFERENTIAL_CHART, differential)

    def _dvh_options(self) -> DvhOptions:
        ui = self.ui
        metrics = ui.metrics.text.replace(",", " ").split()
        gamma = GammaOptions(ui.percent.value, ui.distance.value, ui.threshold.value, ui.local.checked)
        return DvhOptions(tuple(metrics), gamma)

    def _recalculation_options(self) -> RecalculationOptions:
        ui = self.ui
        overridden = self._overridden.name
        return RecalculationOptions(
            target=self._target.name,
            plan=optional_file(ui.plan),
            prescription=ui.prescription.value or None,
            energy=ENERGIES[ui.energy.currentIndex],
            densities=optional_file(ui.densities),
            overrides={overridden: ui.overriddenDensity.value} if overridden else {},
            drawn_on=_DRAWN_ON[ui.drawnOn.currentIndex],
        )

    def _report_choices(self) -> ReportChoices:
        ui = self.ui
        tolerances = {"mae": ui.maeLimit.value, "dose": ui.doseLimit.value, "gamma": ui.gammaLimit.value}
        chosen_model = self.panel.synthesize.model
        model = absolute(chosen_model) if chosen_model else None
        if self._doses_are_given:
            target_only = RecalculationOptions(target=self._target.name)
            options = ReportOptions(tolerances, scale=self._scale, model=model)
            return ReportChoices(target_only, self._dvh_options(), options, self._given_doses)
        return ReportChoices(self._recalculation_options(), self._dvh_options(), ReportOptions(tolerances, model=model))

    def _load(self) -> None:
        path = absolute(path_in(self.ui.file))
        if modality_of(path) == "RTPLAN":
            self.ui.plan.currentPath = str(path)
            self.ui.source.currentIndex = _CALCULATED_HERE
        else:
            self.panel.activity.start(lambda task: load_rt(task, path), self._loaded)

    def _loaded(self, node: Node) -> str:
        if node.IsA("vtkMRMLSegmentationNode"):
            self.ui.segmentation.setCurrentNode(node)
        else:
            self.ui.source.currentIndex = _FROM_PLANNING_SYSTEM
            selector = self.ui.sctDose if self.ui.ctDose.currentNode() else self.ui.ctDose
            selector.setCurrentNode(node)
        return _('Loaded "{name}".').format(name=node.GetName())

    def _compare(self) -> None:
        sct, ct, segmentation = self._patient
        show_text(self.ui.summary, "")
        start = self.panel.activity.start
        if self._doses_are_given:
            on_ct, on_sct = self._given_doses
            given = GivenDoseChoices(self._dvh_options(), self._scale, self._target.name, ct=ct, sct=sct)
            start(lambda task: compare_doses(task, on_ct, on_sct, segmentation, given), self._compared)
        else:
            beams = RecalculationChoices(self._recalculation_options(), self._dvh_options())
            start(lambda task: recalculate(task, sct, ct, segmentation, beams), self._compared)

    def _compared(self, result: DoseResult) -> str:
        self._remember_charts(result.chart, result.differentialChart)
        self._show_chart()
        conditions = {**result.values["conditions"], _("Views"): result.caption}
        origin = Origin.from_json(result.values["origin"])
        self.show_result(self.ui.summary, as_lines([*conditions.items(), *origin.rows()]))
        return _("The DVHs are plotted.")

    def _show_chart(self, *_checked: object) -> None:
        if self._charts and not self.panel.parameters.loading:
            cumulative, differential = self._charts
            show_chart(differential if self.ui.differential.checked else cumulative)

    def _report(self) -> None:
        path = file_to_write(self.ui.report, ".html")
        if not may_write(path, _("Replace the report that is already there?")):
            return
        sct, ct, segmentation = self._patient
        choices = self._report_choices()
        self.panel.activity.start(
            lambda task: write_report(task, path, sct, ct, segmentation, choices),
            lambda verdict: _("{verdict} The report is {name}.").format(verdict=verdict, name=path.name),
        )

    def _make_attenuation_map(self) -> None:
        sct, ct, _segmentation = self._patient

        def done(result: AttenuationResult) -> str:
            show_everywhere(result.volume)
            return as_lines(result.rows)

        self.panel.activity.start(lambda task: attenuation(task, sct, ct, kvp=None), done)
