"""The Review section."""

import contextlib
from typing import TYPE_CHECKING

import slicer
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError

from ..actions.profile import plot_profile
from ..actions.review import ALIGNED_CT, MISCLASSIFIED, RESIDUAL, Review, describe_conditions, review
from ..actions.synthesis import PROFILE_LINE, UNCERTAINTY
from ..scene.images import Node
from ..scene.results import find_result, first_source, result_node
from ..views.overlays import assign_overlays
from ..views.showing import show_chart, show_in_last_view
from .section import Section, show_text

if TYPE_CHECKING:
    from .panel import Panel

_SAVED = ("sct", "ct", "mr", "segmentation", "line", "shownMap", "alignment")
# Both are in the order of their lists in the .ui file.
_MAPS = (RESIDUAL, MISCLASSIFIED, UNCERTAINTY)
_ALIGNMENTS = ("auto", "none", "rigid", "bspline")


class ReviewSection(Section):
    """Shows a synthetic CT beside the real one, with its scores, maps and profile."""

    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, "Review", _SAVED)
        self._line_observer = slicer.util.VTKObservationMixin()
        self._reviewed: list[Node | None] = []  # The synthetic CT and the CT that the summary is about.
        self.ui.reviewButton.connect("clicked()", self._review)
        self.ui.lineButton.connect("clicked()", self._place_line)
        self.ui.shownMap.connect("currentIndexChanged(int)", self._show_map)

    def choose(self, sct: Node | None, mr: Node) -> None:
        """Select a synthetic CT and its MR, and deselect what belongs to the patient before."""
        earlier_sct = self.ui.sct.currentNode()
        earlier_mr = self.ui.mr.currentNode()
        if earlier_mr is None and earlier_sct is not None:
            earlier_mr = first_source(earlier_sct)
        if earlier_mr not in (None, mr):
            for selector in (self.ui.ct, self.ui.segmentation, self.ui.line):
                selector.setCurrentNode(None)
        self.ui.mr.setCurrentNode(mr)
        self.ui.sct.setCurrentNode(sct)
        self._reviewed = []

    @property
    def _pair(self) -> list[Node | None]:
        return [self.ui.sct.currentNode(), self.ui.ct.currentNode()]

    def refresh(self) -> None:
        """Offer what the chosen volumes allow, and follow the chosen line."""
        sct = self.ui.sct.currentNode()
        line = self.ui.line.currentNode()
        self.offer(self.ui.reviewButton, {_("a synthetic CT"): sct})
        has_been_compared = sct is not None and find_result(sct, RESIDUAL) is not None
        self.ui.shownMap.enabled = has_been_compared
        self.ui.lineButton.enabled = has_been_compared
        if self._pair != self._reviewed:
            show_text(self.ui.summary, "")
        self._line_observer.removeObservers()
        if line is not None:
            for event in (line.PointModifiedEvent, line.PointPositionDefinedEvent):
                self._line_observer.addObserver(line, event, self._follow_line)

    def close(self) -> None:
        """Stop following the line."""
        self._line_observer.removeObservers()

    def _review(self) -> None:
        sct, ct = self._pair
        mr = self.ui.mr.currentNode()
        segmentation = self.ui.segmentation.currentNode()
        line = self.ui.line.currentNode()
        model = self.panel.synthesize.model
        alignment = _ALIGNMENTS[self.ui.alignment.currentIndex]

        def done(result: Review) -> str:
            lines = list(result.flags)
            if result.scores is not None:
                lines = [str(result.scores["summary"]), describe_conditions(result.scores), *lines]
            self.show_result(self.ui.summary, "\n".join(lines))
            self._reviewed = [sct, ct]
            self.panel.dose.choose(sct, ct, segmentation)
            self._show_map()
            return _("Reviewed.")

        self.panel.activity.start(lambda task: review(task, sct, ct, mr, segmentation, line, model, alignment), done)

    def _show_map(self, *_index: object) -> None:
        sct = self.ui.sct.currentNode()
        if sct is not None and not self.panel.parameters.loading:
            show_in_last_view(find_result(sct, _MAPS[self.ui.shownMap.currentIndex]))

    def _place_line(self) -> None:
        """Always the module's own line: one that the user has chosen may be a measurement, and keeps its points."""
        sct = self.ui.sct.currentNode()
        line = result_node(sct, PROFILE_LINE, "vtkMRMLMarkupsLineNode", _("profile line"))
        line.CreateDefaultDisplayNodes()
        line.RemoveAllControlPoints()
        line.GetDisplayNode().SetVisibility(True)
        line.GetDisplayNode().SetPropertiesLabelVisibility(False)
        assign_overlays(sct, line)
        self.ui.line.setCurrentNode(line)
        application = slicer.app.applicationLogic()
        application.GetSelectionNode().SetReferenceActivePlaceNodeClassName(line.GetClassName())
        application.GetSelectionNode().SetActivePlaceNodeID(line.GetID())
        application.GetInteractionNode().SwitchToSinglePlaceMode()

    def _follow_line(self, line: Node, _event: object) -> None:
        sct, ct = self._pair
        if sct is None or slicer.mrmlScene.IsBatchProcessing():
            return
        if ct is not None:
            ct = find_result(sct, ALIGNED_CT) or ct
        with contextlib.suppress(UserError):  # The line is still being placed.
            show_chart(plot_profile(sct, ct, line))
