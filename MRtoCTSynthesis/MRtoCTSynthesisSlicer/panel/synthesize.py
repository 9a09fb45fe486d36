"""The Synthesize section."""

from typing import TYPE_CHECKING, Any

import qt
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.cli.request_options import PredictOptions
from MRtoCTSynthesisLib.model.card import Card, read_card

from ..actions.choices import SynthesisChoices
from ..actions.synthesis import SYNTHETIC, synthesize
from ..actions.transfer import absolute
from ..scene.images import Node
from ..scene.origins import node_origin
from ..scene.results import SCALAR_VOLUME, SOURCE
from ..scene.roles import ROLE
from ..views.showing import show_everywhere
from .section import Section, as_lines, path_in, show_text

if TYPE_CHECKING:
    from .panel import Panel

LAST_MODEL_SETTING = "MRtoCTSynthesis/LastModel"


class SynthesizeSection(Section):
    """Makes a synthetic CT from the chosen model and MR.

    Attributes:
        card: That of the chosen model, or None if there is none that can be read.
    """

    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, "Synthesize", ["model", "output", "uncertainty"])
        panel.parameters.set_default("Synthesize.model", qt.QSettings().value(LAST_MODEL_SETTING, ""))
        self.ui.output.addAttribute(SCALAR_VOLUME, ROLE, SYNTHETIC)  # It lists, and creates, only such volumes.
        self.card: Card | None = None
        self._card_state: tuple[str, int | None] | None = None  # The file that the card was read from, and its time.
        self._rows: list[tuple[Any, Any]] = []  # A label and a selector for each input.
        self.ui.applyButton.connect("clicked()", self._apply)

    def selector(self, number: int) -> Any:
        """The selector of the model's input with this number, counted from 0. It is made when first needed."""
        while len(self._rows) <= number:
            label = qt.QLabel()
            label.textFormat = qt.Qt.PlainText
            selector = self.new_volume_selector(f"input{len(self._rows)}")
            self._rows.append((label, selector))
            self.ui.inputs.layout().addRow(label, selector)
        _label, selector = self._rows[number]
        return selector

    @property
    def model(self) -> str | None:
        """The path of the chosen model, if it can be read."""
        return path_in(self.ui.model) if self.card else None

    @property
    def _input_names(self) -> tuple[str, ...]:
        return self.card.recipe.inputs if self.card else ("mr",)

    def remember_model(self, path: str) -> None:
        """Offer this model in the next scene, and after a restart."""
        qt.QSettings().setValue(LAST_MODEL_SETTING, path)
        self.panel.parameters.set_default("Synthesize.model", path)

    def refresh(self) -> None:
        """Show the model's card and a selector for each of its inputs, and offer Apply once they are filled."""
        self._show_card()
        names = self._input_names
        needs: dict[str, object] = {_("a model"): self.card}
        for number, name in enumerate(names):
            needs[_("the {name} volume").format(name=name.upper())] = self.selector(number).currentNode()
        for number, (label, selector) in enumerate(self._rows):
            show_text(label, f"{names[number].upper()}:" if number < len(names) else "")
            selector.visible = number < len(names)
        self.offer(self.ui.applyButton, needs)
        self._drop_other_patients_output()

    def _drop_other_patients_output(self) -> None:
        """An output that is left over from the patient before would be overwritten with this one."""
        output = self.ui.output.currentNode()
        if output is None or output.GetImageData() is None:
            return
        if output.GetNodeReference(SOURCE) is not self.selector(0).currentNode():
            self.ui.output.setCurrentNode(None)

    def _show_card(self) -> None:
        path = path_in(self.ui.model)
        state = (path, _modified_at(path))
        if state == self._card_state:
            return
        self._card_state = state
        self.card = None
        summary = ""
        details = ""
        try:
            if path:
                self.card = read_card(absolute(path))
        except UserError as error:
            summary = str(error)
        if self.card is not None:
            first_rows = self.card.summary()
            summary = as_lines(first_rows)
            details = as_lines(self.card.rows()[len(first_rows) :])
            self.remember_model(path)
        show_text(self.ui.card, summary)
        show_text(self.ui.cardDetails, details)

    def _apply(self) -> None:
        inputs = [self.selector(number).currentNode() for number in range(len(self._input_names))]
        model = path_in(self.ui.model)
        output = self.ui.output.currentNode()
        uncertainty = self.ui.uncertainty.checked
        choices = SynthesisChoices(PredictOptions(override=self.ui.override.checked))
        self.ui.override.checked = False  # Never saved, and good for one run only: the next patient is checked again.

        def done(sct: Node) -> str:
            show_everywhere(sct)
            self.panel.review.choose(sct, inputs[0])
            review = self.panel.review.ui
            self.panel.dose.choose(sct, review.ct.currentNode(), review.segmentation.currentNode())
            self.panel.export.choose(sct)
            return "\n".join([_('"{name}" is ready.').format(name=sct.GetName()), *node_origin(sct).flags])

        self.panel.activity.start(lambda task: synthesize(task, model, inputs, output, uncertainty, choices), done)


def _modified_at(path: str) -> int | None:
    """When the file was last changed, in nanoseconds. None if there is no such file."""
    try:
        return absolute(path).stat().st_mtime_ns
    except (OSError, UserError):
        return None
