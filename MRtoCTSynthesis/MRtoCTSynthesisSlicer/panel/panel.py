"""The sections, put together."""

from collections.abc import Callable
from typing import Any

import qt
import slicer

from .. import RESOURCES
from .activity import Activity
from .dose import DoseSection
from .export import ExportSection
from .parameters import Parameters
from .review import ReviewSection
from .samples import SamplesSection
from .section import Section
from .synthesize import SynthesizeSection
from .train import TrainSection


class Panel:
    """The sections scroll, and the progress and the messages stay in sight under them.

    Args:
        layout: The Qt layout of the module's widget.
        get_parameter_node: Returns the parameter node of the present scene.
    """

    def __init__(self, layout: Any, get_parameter_node: Callable[[], Any]) -> None:
        self._sections: list[Section] = []
        self.parameters = Parameters(get_parameter_node, self.refresh)
        self.activity = Activity(self.refresh)
        self.samples = SamplesSection(self)
        self.train = TrainSection(self)
        self.synthesize = SynthesizeSection(self)
        self.review = ReviewSection(self)
        self.dose = DoseSection(self)
        self.export = ExportSection(self)
        self._sections = [self.samples, self.train, self.synthesize, self.review, self.dose, self.export]

        self.scroll_area = slicer.util.loadUI(str(RESOURCES / "UI" / "Panel.ui"))
        column = self.scroll_area.widget().layout()
        for section in self._sections:
            column.addWidget(section.widget)
            section.widget.connect("contentsCollapsed(bool)", lambda shut, one=section: self._on_toggled(one, shut))
        column.addStretch(1)
        layout.addWidget(self.scroll_area, 1)
        layout.addWidget(self.activity.widget)

        self._to_reveal: Any = None
        self._reveal_timer = qt.QTimer()
        self._reveal_timer.setSingleShot(True)
        self._reveal_timer.connect("timeout()", self._scroll_to_result)
        self.parameters.attach()

    def open(self, section: Section) -> None:
        """Open a section and close the others."""
        for other in self._sections:
            other.widget.collapsed = other is not section

    def reveal(self, widget: Any) -> None:
        """Scroll to a widget that shows a result, once the panel has made room for it."""
        self._to_reveal = widget
        self._reveal_timer.start(0)

    def refresh(self) -> None:
        """Bring every section in line with the choices."""
        for section in self._sections:
            section.refresh()

    def close(self) -> None:
        """End any run, and let go of the scene."""
        self._reveal_timer.stop()
        self.activity.cancel()
        self.parameters.close()
        for section in self._sections:
            section.close()

    def _on_toggled(self, section: Section, collapsed: bool) -> None:
        if not collapsed:
            self.open(section)

    def _scroll_to_result(self) -> None:
        slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)  # Nested layouts settle one after another.
        # If a scroll bar has just appeared, the text needs more lines than a form layout has noted for it.
        self._to_reveal.updateGeometry()
        slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)
        if self._to_reveal.visible:
            self.scroll_area.ensureWidgetVisible(self._to_reveal, 0, 0)
