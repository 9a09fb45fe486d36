"""The Dose section."""

from typing import TYPE_CHECKING, Any

import slicer
from slicer.i18n import tr as _

from MRtoCTSynthesisLib.core.beams import ENERGIES
from MRtoCTSynthesisLib.core.origin import Origin

from ..actions.dose import attenuation, compare_doses, recalculate, write_report
from ..actions.dose_results import DoseResult
from ..actions.rt_import import load_rt, modality_of
from ..actions.transfer import absolute
from ..scene.images import Node
from ..scene.segments import segment_ids, segment_name
from ..task import Steps, Task
from ..views.showing import show_chart, show_everywhere
from .parameters import fit_into_panel, on_edit
from .section import Section, as_lines, file_to_write, path_in, show_text
from .structure_list import StructureList

if TYPE_CHECKING:
    from .panel import Panel

_CHOICES = (
    "source", "sct", "ct", "segmentation", "plan", "prescription", "energy", "ctDose", "sctDose", "scale", "drawnOn",
    "densities", "overriddenDensity", "percent", "distance", "threshold", "local", "metrics", "differential",
    "maeLimit", "doseLimit", "gammaLimit", "report", "targetName", "overriddenName",
)  # fmt: skip
# Under these keys the parameter node refers to the charts of the last comparison.
_CUMULATIVE_CHART = "Dose.cumulativeChart"
_DIFFERENTIAL_CHART = "Dose.differentialChart"


class DoseSection(Section):
    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, "Dose", *_CHOICES)
        self._structures = StructureList(self.ui.plotted)
        self._listing = False
        self._observer = slicer.util.VTKObservationMixin()
        # A segment is chosen by its name, which a hidden field keeps: places in a list change.
        self._pickers = [(self.ui.target, self.ui.targetName), (self.ui.overridden, self.ui.overriddenName)]
        for picker, kept in self._pickers:
            kept.visible = False
            fit_into_panel(picker)
            picker.connect("currentIndexChanged(int)", lambda _index, a=picker, b=kept: self._keep(a, b))
        self.ui.differential.connect("toggled(bool)", self._show_chart)
        on_edit(self.ui.file, self.refresh)
        for button, slot in (
            ("load", self._load),
            ("compare", self._compare),
            ("report", self._report),
            ("pet", self._pet),
        ):
            getattr(self.ui, f"{button}Button").connect("clicked()", slot)
        show_text(self.ui.summary, "")

    def choose(self, sct: Node, ct: Node | None, segmentation: Node | None) -> None:
        if self.ui.sct.currentNode() not in (None, sct):  # These belong to the patient before.
            self.ui.plan.currentPath = ""
            for selector in (self.ui.ctDose, self.ui.sctDose):
                selector.setCurrentNode(None)
            self._remember_charts(None, None)
        for selector, node in ((self.ui.sct, sct), (self.ui.ct, ct), (self.ui.segmentation, segmentation)):
            selector.setCurrentNode(node)
        show_text(self.ui.summary, "")

    @property
    def _given(self) -> bool:
        return bool(self.ui.source.currentIndex == 1)

    @property
    def _charts(self) -> list[Node]:
        """The cumulative and the differential chart of the last comparison, or none if either has been deleted."""
        charts = [self.panel.parameters.recall(key) for key in (_CUMULATIVE_CHART, _DIFFERENTIAL_CHART)]
        return [] if None in charts else charts

    def _remember_charts(self, cumulative: Node | None, differential: Node | None) -> None:
        self.panel.parameters.remember(_CUMULATIVE_CHART, cumulative)
        self.panel.parameters.remember(_DIFFERENTIAL_CHART, differential)

    def refresh(self) -> None:
        ui, segmentation = self.ui, self.ui.segmentation.currentNode()
        self._observer.removeObservers()
        if segmentation is not None:
            for event in (
                slicer.vtkSegmentation.SegmentAdded,
                slicer.vtkSegmentation.SegmentRemoved,
                slicer.vtkSegmentation.SegmentModified,
            ):
                self._observer.addObserver(segmentation, event, self._list_segments)
        self._list_segments()
        ui.givenDoses.visible, ui.beams.visible = self._given, not self._given
        images = {_("a synthetic CT"): ui.sct.currentNode(), _("the real CT"): ui.ct.currentNode()}
        needs: dict[str, object]
        if self._given:
            needs = {_("a dose"): ui.ctDose.currentNode(), _("segments"): segmentation}
            both = {_("both doses"): ui.sctDose.currentNode()}
        else:
            has_beams = path_in(ui.plan) or (ui.target.currentText and ui.prescription.value)
            needs, both = images | {_("a plan, or a target and a prescription"): has_beams}, {}
        self.offer(ui.compareButton, needs)
        self.offer(ui.reportButton, images | needs | both | {_("a file for the report"): path_in(ui.report)})
        ui.petButton.enabled = bool(ui.sct.currentNode()) and not self.panel.activity.busy
        ui.loadButton.enabled = bool(path_in(ui.file)) and not self.panel.activity.busy
        self._structures.show(self._charts)
        ui.plotChoices.visible = bool(self._charts)

    def close(self) -> None:
        self._observer.removeObservers()

    def _list_segments(self, *_event: object) -> None:
        segmentation = self.ui.segmentation.currentNode()
        names = ["", *(segment_name(segmentation, one) for one in segment_ids(segmentation))]
        self._listing = True
        for picker, kept in self._pickers:
            picker.clear()
            picker.addItems(names)
            picker.currentIndex = names.index(kept.text) if kept.text in names else 0
        self._listing = False

    def _keep(self, picker: Any, kept: Any) -> None:
        if not self._listing:
            kept.text = picker.currentText

    def _options(self) -> dict[str, Any]:
        ui = self.ui
        options = {name: getattr(ui, name).value for name in ("percent", "distance", "threshold")}
        options |= {"local": ui.local.checked, "metric": ui.metrics.text.replace(",", " ").split()}
        options["target"] = ui.target.currentText or None
        if self._given:
            return options | {"scale": ui.scale.value or None}
        overrides = {ui.overridden.currentText: ui.overriddenDensity.value} if ui.overridden.currentText else {}
        return options | {
            "plan": path_in(ui.plan),
            "prescription": ui.prescription.value or None,
            "energy": ENERGIES[ui.energy.currentIndex],
            "densities": path_in(ui.densities),
            "overrides": overrides,
            "drawn_on": (None, "sct", "ct")[ui.drawnOn.currentIndex],
        }

    def _nodes(self, *names: str) -> list[Node]:
        return [getattr(self.ui, name).currentNode() for name in names]

    def _load(self) -> None:
        path = absolute(path_in(self.ui.file))
        if modality_of(path) == "RTPLAN":
            self.ui.plan.currentPath, self.ui.source.currentIndex = str(path), 0
            return

        def done(node: Node) -> str:
            if node.IsA("vtkMRMLSegmentationNode"):
                self.ui.segmentation.setCurrentNode(node)
            else:
                self.ui.source.currentIndex = 1
                (self.ui.sctDose if self.ui.ctDose.currentNode() else self.ui.ctDose).setCurrentNode(node)
            return _('Loaded "{name}".').format(name=node.GetName())

        self.panel.activity.start(lambda task: load_rt(task, path), done)

    def _compare(self) -> None:
        sct, ct, segmentation, ct_dose, sct_dose = self._nodes("sct", "ct", "segmentation", "ctDose", "sctDose")
        options = self._options()
        given = self._given

        def compare(task: Task) -> Steps[DoseResult]:
            if given:
                return compare_doses(task, ct_dose, sct_dose, segmentation, ct=ct, sct=sct, **options)
            return recalculate(task, sct, ct, segmentation, **options)

        def done(result: DoseResult) -> str:
            self._remember_charts(result.chart, result.differentialChart)
            self._show_chart()
            conditions = {**result.values["conditions"], _("Views"): result.caption}
            origin = Origin.from_json(result.values["origin"])
            self.show_result(self.ui.summary, as_lines([*conditions.items(), *origin.rows()]))
            return _("The DVHs are plotted.")

        show_text(self.ui.summary, "")
        self.panel.activity.start(compare, done)

    def _show_chart(self, *_checked: object) -> None:
        if self._charts and not self.panel.parameters.loading:
            cumulative, differential = self._charts
            show_chart(differential if self.ui.differential.checked else cumulative)

    def _report(self) -> None:
        ui, (sct, ct, segmentation) = self.ui, self._nodes("sct", "ct", "segmentation")
        path = file_to_write(ui.report, ".html")
        if path.is_file() and not slicer.util.confirmOkCancelDisplay(_("Replace the report that is already there?")):
            return
        limits = {"mae": ui.maeLimit.value, "dose": ui.doseLimit.value, "gamma": ui.gammaLimit.value}
        options = self._options() | {"tolerances": limits, "model": self.panel.synthesize.model}
        doses = self._nodes("ctDose", "sctDose") if self._given else []
        self.panel.activity.start(
            lambda task: write_report(task, path, sct, ct, segmentation, doses, **options),
            lambda verdict: _("{verdict} The report is {name}.").format(verdict=verdict, name=path.name),
        )

    def _pet(self) -> None:
        sct, ct = self._nodes("sct", "ct")

        def done(result: tuple[Node, list[tuple[str, str]]]) -> str:
            show_everywhere(result[0])
            return as_lines(result[1])

        self.panel.activity.start(lambda task: attenuation(task, sct, ct, None), done)
