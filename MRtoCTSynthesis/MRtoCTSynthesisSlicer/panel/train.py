"""The Train section."""

from typing import TYPE_CHECKING, Any

import qt
from slicer.i18n import tr as _

from MRtoCTSynthesisLib.cli.request_options import CohortOptions, CrossvalOptions, MethodOptions
from MRtoCTSynthesisLib.io.cache import cache_folder, clear_cache
from MRtoCTSynthesisLib.io.model_file import qc_folder_of
from MRtoCTSynthesisLib.methods import METHODS
from MRtoCTSynthesisLib.model.card import Card
from MRtoCTSynthesisLib.registration import ALIGNMENTS

from ..actions.choices import CrossvalChoices, TrainingChoices
from ..actions.training import Cases, cross_validate, train
from ..scene.images import Node
from .section import Section, as_lines, file_to_write, may_write, path_in, show_text
from .settings_form import SettingsForm

if TYPE_CHECKING:
    from .panel import Panel

# The places in the list of the cohort's sources.
_FROM_FOLDER = 0
_FROM_SCENE = 1
_FROM_TABLE = 2
_SAVED_FOR_COHORT = ("source", "cohort", "table", "caseCount", "aligned", "alignment", "series", "inputs", "target")
_SAVED_FOR_RUN = ("model", "seed", "compared", "folds", "results")


class TrainSection(Section):
    """Trains a model on a cohort, or cross-validates methods on it.

    Attributes:
        cells: The selectors of the cases in the scene, by row and column.
        settings: The fields of the method's settings.
    """

    def __init__(self, panel: "Panel") -> None:
        super().__init__(panel, "Train", [*_SAVED_FOR_COHORT, *_SAVED_FOR_RUN])
        self.cells: dict[tuple[int, int], Any] = {}
        self._headings: list[Any] = []
        self.ui.method.addItems(list(METHODS))
        self.ui.preset.addItems(list(METHODS["forest"].presets))
        self.settings = SettingsForm(self.ui.advanced.layout(), self.bind)
        for key, chooser in (("method", self.ui.method), ("preset", self.ui.preset)):  # Only now are they filled.
            self.bind(key, chooser)
            chooser.connect("currentIndexChanged(int)", self._apply_preset)
        self.ui.trainButton.connect("clicked()", self._train)
        self.ui.compareButton.connect("clicked()", self._cross_validate)
        self.ui.cacheButton.connect("clicked()", clear_cache)
        self.ui.cacheButton.toolTip = str(cache_folder())
        show_text(self.ui.estimate, "")

    def refresh(self) -> None:
        """Show the fields of the chosen source and method, and offer the buttons that have what they need."""
        self._show_source()
        self.ui.alignment.enabled = not self.ui.aligned.checked
        needs = self._needs_of_cohort()
        self.offer(self.ui.trainButton, needs | {_("a file to save the model in"): path_in(self.ui.model)})
        self.offer(self.ui.compareButton, needs | {_("a folder for the results"): path_in(self.ui.results)})
        about = METHODS[self._method]
        self.settings.offer(self._method)
        self.ui.preset.enabled = len(about.presets) > 1
        privacy = _("The model will hold {data}.").format(data=about.stores) if about.stores else ""
        show_text(self.ui.privacy, privacy)

    def _show_source(self) -> None:
        ui = self.ui
        widgets_of_sources = {
            _FROM_FOLDER: (ui.cohort, ui.cohortLabel),
            _FROM_TABLE: (ui.table, ui.tableLabel),
            _FROM_SCENE: (ui.caseCount, ui.caseCountLabel, ui.cases),
        }
        for source, widgets in widgets_of_sources.items():
            for widget in widgets:
                widget.visible = source == ui.source.currentIndex
        if self._from_scene:
            self._lay_out_headings()
            self._lay_out_cells()

    def _needs_of_cohort(self) -> dict[str, object]:
        if not self._from_scene:
            return {_("a cohort"): self._cohort_path}
        cases = self._cases_in_scene()
        are_complete = bool(cases) and all(None not in case for case in cases)
        return {_("a volume in every column of each case"): are_complete}

    def _lay_out_headings(self) -> None:
        names = self._image_names
        for column in range(len(self._headings), len(names)):
            heading = qt.QLabel()
            heading.textFormat = qt.Qt.PlainText
            self._headings.append(heading)
            self.ui.cases.layout().addWidget(heading, 0, column)
        for column, heading in enumerate(self._headings):
            show_text(heading, names[column].upper() if column < len(names) else "")

    def _lay_out_cells(self) -> None:
        """Selectors are made when first needed. Later they are only hidden, and so keep their choices."""
        rows = self.ui.caseCount.value
        columns = len(self._image_names)
        for row in range(rows):
            for column in range(columns):
                if (row, column) not in self.cells:
                    self.cells[row, column] = self.new_volume_selector(f"case{row}.{column}")
                    self.ui.cases.layout().addWidget(self.cells[row, column], row + 1, column)
        for (row, column), selector in self.cells.items():
            selector.visible = row < rows and column < columns

    @property
    def _from_scene(self) -> bool:
        return bool(self.ui.source.currentIndex == _FROM_SCENE)

    @property
    def _cohort_path(self) -> str:
        return path_in(self.ui.table if self.ui.source.currentIndex == _FROM_TABLE else self.ui.cohort)

    @property
    def _image_names(self) -> list[str]:
        """Those of a case's inputs, and then that of its target."""
        return [name.strip() for name in (*self.ui.inputs.text.split(","), self.ui.target.text)]

    @property
    def _method(self) -> str:
        return str(self.ui.method.currentText)

    @property
    def _preset(self) -> str:
        chosen = self.ui.preset.currentText
        return chosen if chosen in METHODS[self._method].presets else "default"

    def _cases_in_scene(self) -> list[list[Node | None]]:
        """The volumes of each row that is not empty."""
        columns = range(len(self._image_names))
        rows = [[self.cells[row, column].currentNode() for column in columns] for row in range(self.ui.caseCount.value)]
        return [row for row in rows if any(row)]

    def _cases(self) -> Cases:
        return self._cases_in_scene() if self._from_scene else self._cohort_path

    def _cohort_options(self) -> CohortOptions:
        *inputs, target = self._image_names
        series = [text.strip() for text in self.ui.series.text.split(",")]
        return CohortOptions(
            inputs=tuple(inputs),
            target=target,
            aligned=self.ui.aligned.checked,
            alignment=ALIGNMENTS[self.ui.alignment.currentIndex],
            seed=self.ui.seed.value,
            series=tuple(text for text in series if text),
        )

    def _apply_preset(self, *_index: object) -> None:
        if not self.panel.parameters.loading:
            self.settings.show(METHODS[self._method].presets[self._preset])

    def _compared_methods(self) -> tuple[str, ...]:
        """The chosen method with the settings that are shown, and then the others that the user has typed."""
        method = self._method
        settings = ",".join(f"{name}={value}" for name, value in self.settings.values(method).items())
        others = [text for text in self.ui.compared.text.split() if text != method]
        return (f"{method}={method}:{settings}", *others)

    def _cross_validate(self) -> None:
        cases = self._cases()
        folder = path_in(self.ui.results)
        methods = self._compared_methods()
        folds = self.ui.folds.value if self.ui.folds.value > 1 else None  # The lowest value means "leave one out".
        choices = CrossvalChoices(self._cohort_options(), CrossvalOptions(folds=folds))
        self.panel.activity.start(
            lambda task: cross_validate(task, cases, folder, methods, choices),
            lambda results: as_lines(results.items()),
        )

    def _train(self) -> None:
        model = file_to_write(self.ui.model, ".mr2ct")
        if not may_write(model, _("Replace the model file that is already there?")):
            return
        cases = self._cases()
        method = MethodOptions(self._method, self._preset, self.settings.values(self._method))
        choices = TrainingChoices(self._cohort_options(), method)

        def done(card: Card) -> str:
            self.show_result(self.ui.estimate, _("Estimated error: {error}.").format(error=card.estimated_error))
            self.panel.synthesize.ui.model.currentPath = str(model)
            template = _("Trained on {count} cases. A picture of each is in {folder}, beside the model.")
            message = template.format(count=card.cases, folder=qc_folder_of(model).name)
            return "\n".join([message, *self.panel.activity.notes])

        show_text(self.ui.estimate, "")
        self.panel.activity.start(lambda task: train(task, cases, model, choices), done)
