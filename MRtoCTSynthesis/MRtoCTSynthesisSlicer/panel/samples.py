"""The Sample data section."""

from pathlib import Path
from typing import TYPE_CHECKING

from slicer.i18n import tr as _

from ..actions.samples import Sample, load_sample, train_demo_model
from .section import Section

if TYPE_CHECKING:
    from .panel import Panel

_SITES = ("head", "pelvis")


class SamplesSection(Section):
    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, "Samples", "site")
        start = panel.activity.start
        self.ui.loadButton.connect(
            "clicked()", lambda: start(lambda task: load_sample(task, self.site, 0), self._loaded)
        )
        self.ui.modelButton.connect(
            "clicked()", lambda: start(lambda task: train_demo_model(task, self.site), self._trained)
        )

    @property
    def site(self) -> str:
        return _SITES[self.ui.site.currentIndex]

    def refresh(self) -> None:
        self.ui.loadButton.enabled = self.ui.modelButton.enabled = not self.panel.activity.busy

    def _loaded(self, sample: Sample) -> str:
        self.panel.synthesize.selector(0).setCurrentNode(sample.mr)
        self.panel.review.choose(None, sample.mr)
        self.panel.review.ui.ct.setCurrentNode(sample.ct)
        self.panel.review.ui.segmentation.setCurrentNode(sample.segmentation)
        return _("The phantom is loaded.")

    def _trained(self, model: Path) -> str:
        self.panel.synthesize.ui.model.currentPath = str(model)
        self.panel.open(self.panel.synthesize)
        return _("The demo model is ready. It knows only phantoms.")
