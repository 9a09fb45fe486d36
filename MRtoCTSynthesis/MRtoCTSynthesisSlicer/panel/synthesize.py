"""The Synthesize section."""

from typing import TYPE_CHECKING, Any

import qt
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.workflows.card import Card, read_card

from ..actions.synthesis import record_of, synthesize
from ..actions.transfer import absolute
from ..layouts import show_everywhere
from ..scene.images import Node
from .section import Section, show_text

if TYPE_CHECKING:
    from .panel import Panel

_LAST_MODEL = "MRtoCTSynthesis/LastModel"


class SynthesizeSection(Section):
    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, "Synthesize", "model", "output", "uncertainty")
        panel.parameters.set_default("Synthesize.model", qt.QSettings().value(_LAST_MODEL, ""))
        self.card: Card | None = None
        self._rows: list[tuple[Any, Any]] = []
        self.ui.applyButton.connect("clicked()", self._apply)

    def selector(self, number: int) -> Any:
        while len(self._rows) <= number:
            label = qt.QLabel()
            label.textFormat = qt.Qt.PlainText
            self._rows.append((label, self.new_volume_selector(f"input{len(self._rows)}")))
            self.ui.inputs.layout().addRow(*self._rows[-1])
        return self._rows[number][1]

    @property
    def _input_names(self) -> tuple[str, ...]:
        return self.card.recipe.inputs if self.card else ("mr",)

    def refresh(self) -> None:
        self._show_card()
        names = self._input_names
        needs: dict[str, object] = {_("a model"): self.card}
        for number, name in enumerate(names):
            needs[_("the {name} volume").format(name=name.upper())] = self.selector(number).currentNode()
        for number, (label, selector) in enumerate(self._rows):
            show_text(label, f"{names[number].upper()}:" if number < len(names) else "")
            selector.visible = number < len(names)
        self.offer(self.ui.applyButton, needs)

    def _show_card(self) -> None:
        path, summary, self.card = self.ui.model.currentPath, "", None
        try:
            self.card = read_card(absolute(path)) if path else None
        except UserError as error:
            summary = str(error)
        if self.card is not None:
            summary = "\n".join(f"{name}: {value}" for name, value in self.card.summary())
            qt.QSettings().setValue(_LAST_MODEL, path)
            self.panel.parameters.set_default("Synthesize.model", path)
        show_text(self.ui.card, summary)
        details = self.card.rows()[len(self.card.summary()) :] if self.card else []
        show_text(self.ui.cardDetails, "\n".join(f"{name}: {value}" for name, value in details))

    def _apply(self) -> None:
        inputs = [self.selector(number).currentNode() for number in range(len(self._input_names))]
        model, output, uncertainty = (
            self.ui.model.currentPath,
            self.ui.output.currentNode(),
            self.ui.uncertainty.checked,
        )
        # Never saved, and good for one run only: the next patient is checked again.
        override, self.ui.override.checked = self.ui.override.checked, False

        def done(sct: Node) -> str:
            show_everywhere(sct)
            self.panel.review.choose(sct, inputs[0])
            review = self.panel.review.ui
            self.panel.dose.choose(sct, review.ct.currentNode(), review.segmentation.currentNode())
            self.panel.export.choose(sct)
            return "\n".join([_('"{name}" is ready.').format(name=sct.GetName()), *record_of(sct)["flags"]])

        self.panel.activity.start(
            lambda task: synthesize(task, model, inputs, output, uncertainty, override=override), done
        )
