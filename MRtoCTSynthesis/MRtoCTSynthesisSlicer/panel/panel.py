"""The sections, put together."""

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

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

        notice = qt.QLabel(_("Research software, not a medical device."))
        notice.wordWrap = True
        layout.addWidget(notice)
        for section in self._sections:
            layout.addWidget(section.widget)
            section.widget.connect(
                "contentsCollapsed(bool)", lambda shut, one=section: None if shut else self.open(one)
            )
        layout.addWidget(self.activity.widget)
        layout.addStretch(1)
        self.parameters.attach()

    def open(self, section: Section) -> None:
        """One section at a time, so that the progress bar stays in sight."""
        for other in self._sections:
            other.widget.collapsed = other is not section

    def refresh(self) -> None:
        for section in self._sections:
            section.refresh()

    def close(self) -> None:
        self.activity.cancel()
        self.parameters.close()
        for section in self._sections:
            section.close()
