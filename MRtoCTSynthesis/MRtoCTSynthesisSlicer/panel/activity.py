"""The foot of the panel: it runs one task at a time, and shows its progress, its log and how it ended."""

import logging
from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import Cancelled, Progress, UserError

from .. import RESOURCES
from ..task import Steps, Task

_POLL_MS = 30


class Activity:
    def __init__(self, on_change: Callable[[], None]) -> None:
        self.widget = slicer.util.loadUI(str(RESOURCES / "UI" / "Activity.ui"))
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self._on_change = on_change
        self._task: Task | None = None
        self._on_done: Callable[[Any], str] = str
        # Armed anew after each step, so that it cannot fire while a step shows a dialog.
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self._step)
        self.ui.cancelButton.connect("clicked()", self.cancel)
        self._show("")

    @property
    def busy(self) -> bool:
        return self._task is not None

    @property
    def notes(self) -> list[str]:
        """What the worker has pointed out in this run."""
        return self._task.notes if self._task else []

    def start(self, action: Callable[[Task], Steps[Any]], on_done: Callable[[Any], str]) -> None:
        """`on_done` gets the action's result, and returns the closing message."""
        self._task, self._on_done = Task(action, Progress(self._advance, self.log)), on_done
        self.ui.progressBar.value = 0
        self._show(_("Starting"))
        self._on_change()
        self._timer.start(0)

    def cancel(self) -> None:
        if self._task is not None:
            self._task.cancel()
            self._end(_("Cancelled. Nothing was changed."))

    def log(self, text: str) -> None:
        self.ui.logView.appendPlainText(text)

    def _advance(self, done: float, step: str) -> None:
        self.ui.progressBar.value = round(100 * done)
        if step:
            self.ui.statusLabel.text = step

    def _step(self) -> None:
        task = self._task
        if task is None:
            return
        try:
            task.step()
            if task.finished:
                self._end(self._on_done(task.result))
            else:
                self._timer.start(_POLL_MS)
        except Cancelled:
            self.cancel()
        except UserError as error:
            self._end(str(error), failed=True)
        except Exception as error:
            logging.exception("MRtoCTSynthesis failed")
            self._end(_("Unexpected failure: {error}. See the application log.").format(error=error), failed=True)

    def _end(self, message: str, failed: bool = False) -> None:
        self._task = None
        self._timer.stop()
        self.log(message)
        self._show(message, failed)
        self._on_change()

    def _show(self, message: str, failed: bool = False) -> None:
        self.ui.statusLabel.text = message
        self.ui.statusLabel.styleSheet = "color: #d0312d; font-weight: bold" if failed else ""
        self.ui.statusLabel.visible = bool(message)
        self.ui.progressBar.visible = self.ui.cancelButton.visible = self.busy
