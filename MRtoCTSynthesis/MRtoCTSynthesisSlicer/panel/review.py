"""The Review section."""

import contextlib
from typing import TYPE_CHECKING

import slicer
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError

from ..actions.profile import plot_profile
from ..actions.review import ALIGNED_CT, MISCLASSIFIED, RESIDUAL, Review, review
from ..actions.synthesis import UNCERTAINTY
from ..layouts import show_chart, show_in_last_view
from ..scene.images import Node
from ..scene.results import find_result
from .section import Section, show_text

if TYPE_CHECKING:
    from .panel import Panel

_MAPS = (RESIDUAL, MISCLASSIFIED, UNCERTAINTY)
_ALIGNMENTS = ("auto", "none", "rigid", "bspline")


class ReviewSection(Section):
    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, "Review", "sct", "ct", "mr", "segmentation", "line", "shownMap", "alignment")
        self._line_observer = slicer.util.VTKObservationMixin()
        self._reviewed: list[Node | None] = []
        self.ui.reviewButton.connect("clicked()", self._review)
        self.ui.lineButton.connect("clicked()", self._place_line)
        self.ui.shownMap.connect("currentIndexChanged(int)", self._show_map)

    def choose(self, sct: Node, mr: Node) -> None:
        if self.ui.mr.currentNode() not in (None, mr):  # The CT and the segments belong to the patient before.
            self.ui.ct.setCurrentNode(None)
            self.ui.segmentation.setCurrentNode(None)
        self.ui.mr.setCurrentNode(mr)
        self.ui.sct.setCurrentNode(sct)
        self._reviewed = []

    @property
    def _pair(self) -> list[Node | None]:
        return [self.ui.sct.currentNode(), self.ui.ct.currentNode()]

    def refresh(self) -> None:
        sct, line = self.ui.sct.currentNode(), self.ui.line.currentNode()
        self.offer(self.ui.reviewButton, {_("a synthetic CT"): sct})
        self.ui.shownMap.enabled = self.ui.lineButton.enabled = bool(sct and find_result(sct, RESIDUAL))
        if self._pair != self._reviewed:
            show_text(self.ui.summary, "")
        self._line_observer.removeObservers()
        if line is not None:
            for event in (line.PointModifiedEvent, line.PointPositionDefinedEvent):
                self._line_observer.addObserver(line, event, self._follow_line)

    def close(self) -> None:
        self._line_observer.removeObservers()

    def _review(self) -> None:
        nodes = [getattr(self.ui, name).currentNode() for name in ("sct", "ct", "mr", "segmentation", "line")]
        sct, ct, mr, segmentation, line = nodes
        model = self.panel.synthesize.ui.model.currentPath if self.panel.synthesize.card else None
        alignment = _ALIGNMENTS[self.ui.alignment.currentIndex]

        def done(result: Review) -> str:
            lines = list(result.flags)
            if result.scores is not None:
                conditions = _("Mask: {mask}.\nAlignment: {alignment}.").format(**result.scores)
                lines[:0] = [str(result.scores["summary"]), conditions]
            show_text(self.ui.summary, "\n".join(lines))
            self._reviewed = [sct, ct]
            self.panel.dose.choose(sct, ct, segmentation)
            self._show_map()
            return _("Reviewed.")

        self.panel.activity.start(lambda task: review(task, sct, ct, mr, segmentation, line, model, alignment), done)

    def _show_map(self, *_index: object) -> None:
        if (sct := self.ui.sct.currentNode()) is not None and not self.panel.parameters.loading:
            show_in_last_view(find_result(sct, _MAPS[self.ui.shownMap.currentIndex]))

    def _place_line(self) -> None:
        line = self.ui.line.currentNode()
        if line is None:
            line = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsLineNode", _("Profile line"))
            line.CreateDefaultDisplayNodes()
            self.ui.line.setCurrentNode(line)
        line.RemoveAllControlPoints()
        application = slicer.app.applicationLogic()
        application.GetSelectionNode().SetReferenceActivePlaceNodeClassName(line.GetClassName())
        application.GetSelectionNode().SetActivePlaceNodeID(line.GetID())
        application.GetInteractionNode().SwitchToSinglePlaceMode()

    def _follow_line(self, line: Node, _event: object) -> None:
        sct, ct = self._pair
        if sct is not None and not slicer.mrmlScene.IsBatchProcessing():
            with contextlib.suppress(UserError):  # The line is still being placed.
                show_chart(plot_profile(sct, ct and (find_result(sct, ALIGNED_CT) or ct), line))
