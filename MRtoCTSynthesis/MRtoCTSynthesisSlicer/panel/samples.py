"""The Sample data section."""

from pathlib import Path
from typing import TYPE_CHECKING

from slicer.i18n import tr as _

from ..actions.samples import Sample, load_sample, train_demo_model
from .section import Section

if TYPE_CHECKING:
    from .panel import Panel

_SITES = ("head", "pelvis")  # In the order of the list in the .ui file.
_UNSEEN_SEED = 0  # The demo model is not trained on this phantom.


class SamplesSection(Section):
    """Loads a phantom, and trains a model for it."""

    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, "Samples", ["site"])
        self.ui.loadButton.connect("clicked()", self._load)
        self.ui.modelButton.connect("clicked()", self._train)

    def refresh(self) -> None:
        """Offer the buttons unless a run is under way."""
        self.ui.loadButton.enabled = not self.panel.activity.busy
        self.ui.modelButton.enabled = not self.panel.activity.busy

    @property
    def _site(self) -> str:
        return _SITES[self.ui.site.currentIndex]

    def _load(self) -> None:
        self.panel.activity.start(lambda task: load_sample(task, self._site, _UNSEEN_SEED), self._loaded)

    def _train(self) -> None:
        self.panel.activity.start(lambda task: train_demo_model(task, self._site), self._trained)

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
