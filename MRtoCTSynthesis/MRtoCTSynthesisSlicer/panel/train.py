"""The Train section."""

from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from MRtoCTSynthesisLib.io.cache import cache_folder, clear_cache
from MRtoCTSynthesisLib.io.model_file import qc_folder_of
from MRtoCTSynthesisLib.methods import METHODS
from MRtoCTSynthesisLib.model.card import Card
from MRtoCTSynthesisLib.registration import ALIGNMENTS

from ..actions.training import cross_validate, train
from .section import Section, as_lines, file_to_write, path_in, show_text
from .settings_form import SettingsForm

if TYPE_CHECKING:
    from .panel import Panel

_FOLDER, _SCENE, _TABLE = range(3)


class TrainSection(Section):
    def __init__(self, panel: "Panel") -> None:
        cohort = "source", "cohort", "table", "caseCount", "aligned", "alignment", "series", "inputs", "target"
        super().__init__(panel, "Train", *cohort, "model", "seed", "compared", "folds", "results")
        self.cells: dict[tuple[int, int], Any] = {}
        self._headings: list[Any] = []
        self.ui.method.addItems(list(METHODS))
        self.ui.preset.addItems(list(METHODS["forest"].presets))
        self.settings = SettingsForm(self.ui.advanced.layout(), self.bind)
        for name in ("method", "preset"):
            self.bind(name, getattr(self.ui, name))
            getattr(self.ui, name).connect("currentIndexChanged(int)", self._apply_preset)
        self.ui.trainButton.connect("clicked()", self._train)
        self.ui.compareButton.connect("clicked()", self._cross_validate)
        self.ui.cacheButton.connect("clicked()", clear_cache)
        self.ui.cacheButton.toolTip = str(cache_folder())
        show_text(self.ui.estimate, "")

    @property
    def _from_scene(self) -> bool:
        return bool(self.ui.source.currentIndex == _SCENE)

    @property
    def _cohort(self) -> Any:
        return self.ui.table if self.ui.source.currentIndex == _TABLE else self.ui.cohort

    @property
    def _names(self) -> list[str]:
        return [name.strip() for name in (*self.ui.inputs.text.split(","), self.ui.target.text)]

    def refresh(self) -> None:
        self.ui.cohort.visible = self.ui.cohortLabel.visible = self.ui.source.currentIndex == _FOLDER
        self.ui.table.visible = self.ui.tableLabel.visible = self.ui.source.currentIndex == _TABLE
        self.ui.alignment.enabled = not self.ui.aligned.checked
        for widget in (self.ui.caseCount, self.ui.caseCountLabel, self.ui.cases):
            widget.visible = self._from_scene
        needs: dict[str, object]
        if self._from_scene:
            self._lay_out_cases()
            cases = self._cases()
            needs = {_("a volume in every column of each case"): cases and all(None not in case for case in cases)}
        else:
            needs = {_("a cohort"): path_in(self._cohort)}
        self.offer(self.ui.trainButton, needs | {_("a file to save the model in"): path_in(self.ui.model)})
        self.offer(self.ui.compareButton, needs | {_("a folder for the results"): path_in(self.ui.results)})
        about = METHODS[self.ui.method.currentText]
        self.settings.offer(self.ui.method.currentText)
        self.ui.preset.enabled = len(about.presets) > 1
        show_text(self.ui.privacy, about.stores and _("The model will hold {data}.").format(data=about.stores))

    def _lay_out_cases(self) -> None:
        table, names, rows = self.ui.cases.layout(), self._names, self.ui.caseCount.value
        while len(self._headings) < len(names):
            self._headings.append(heading := qt.QLabel())
            heading.textFormat = qt.Qt.PlainText
            table.addWidget(heading, 0, len(self._headings) - 1)
        for column, heading in enumerate(self._headings):
            show_text(heading, names[column].upper() if column < len(names) else "")
        for row in range(rows):
            for column in range(len(names)):
                if (row, column) not in self.cells:
                    self.cells[row, column] = self.new_volume_selector(f"case{row}.{column}")
                    table.addWidget(self.cells[row, column], row + 1, column)
        for (row, column), selector in self.cells.items():
            selector.visible = row < rows and column < len(names)

    def _cases(self) -> list[list[Any]]:
        columns = range(len(self._names))
        rows = [[self.cells[row, column].currentNode() for column in columns] for row in range(self.ui.caseCount.value)]
        return [row for row in rows if any(row)]

    @property
    def _preset(self) -> str:
        chosen = self.ui.preset.currentText
        return chosen if chosen in METHODS[self.ui.method.currentText].presets else "default"

    def _apply_preset(self, *_index: object) -> None:
        if not self.panel.parameters.loading:
            self.settings.show(METHODS[self.ui.method.currentText].presets[self._preset])

    def _cohort_and_options(self) -> tuple[Any, dict[str, Any]]:
        *inputs, target = self._names
        options = {"inputs": inputs, "target": target, "aligned": self.ui.aligned.checked, "seed": self.ui.seed.value}
        options["alignment"] = ALIGNMENTS[self.ui.alignment.currentIndex]
        options["series"] = [text.strip() for text in self.ui.series.text.split(",") if text.strip()]
        return self._cases() if self._from_scene else path_in(self._cohort), options

    def _cross_validate(self) -> None:
        method, (cohort, options) = self.ui.method.currentText, self._cohort_and_options()
        settings = ",".join(f"{name}={value}" for name, value in self.settings.values(method).items())
        methods = [f"{method}={method}:{settings}", *(text for text in self.ui.compared.text.split() if text != method)]
        folder, folds = path_in(self.ui.results), self.ui.folds.value if self.ui.folds.value > 1 else None
        self.panel.activity.start(
            lambda task: cross_validate(task, cohort, folder, methods, folds=folds, **options),
            lambda rows: as_lines(rows.items()),
        )

    def _train(self) -> None:
        model = file_to_write(self.ui.model, ".mr2ct")
        if model.is_file() and not slicer.util.confirmOkCancelDisplay(
            _("Replace the model file that is already there?")
        ):
            return
        method, (cohort, options) = self.ui.method.currentText, self._cohort_and_options()
        options |= {"method": method, "preset": self._preset, **self.settings.values(method)}

        def done(card: Card) -> str:
            self.show_result(self.ui.estimate, _("Estimated error: {error}.").format(error=card.estimated_error))
            self.panel.synthesize.ui.model.currentPath = str(model)
            message = _("Trained on {count} cases. A picture of each is in {folder}, beside the model.")
            return "\n".join(
                [message.format(count=card.cases, folder=qc_folder_of(model).name), *self.panel.activity.notes]
            )

        show_text(self.ui.estimate, "")
        self.panel.activity.start(lambda task: train(task, cohort, model, **options), done)
