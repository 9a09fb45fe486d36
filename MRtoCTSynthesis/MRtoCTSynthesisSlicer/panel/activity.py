"""The foot of the panel: it runs one task at a time, and shows its progress, its log and how it ended."""

import logging
import time
from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import Cancelled, Progress, UserError

from .. import RESOURCES
from ..task import POLL_SECONDS, Steps, Task

# A longer message would push itself out of the panel. The log has the whole of it.
_MESSAGE_LINES = 12
_MESSAGE_CHARACTERS = 900
# Each change of the progress bar redraws the window at once, which takes a core from the worker.
_PROGRESS_INTERVAL_SECONDS = 0.25
_FAILURE_STYLE = "color: #d0312d; font-weight: bold"


class Activity:
    """Runs actions without blocking the application.

    Args:
        on_change: Called when a run starts and when it ends.

    Attributes:
        failed: Whether the last run ended in an error.
    """

    def __init__(self, on_change: Callable[[], None]) -> None:
        self.widget = slicer.util.loadUI(str(RESOURCES / "UI" / "Activity.ui"))
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self.failed = False
        self._on_change = on_change
        self._task: Task | None = None
        self._on_done: Callable[[Any], str] = str
        self._fraction_done = 0.0
        self._step_name = ""
        self._progress_shown_at = 0.0
        # Armed anew after each step, so that it cannot fire while a step shows a dialog.
        self._timer = qt.QTimer()
        self._timer.setSingleShot(True)
        self._timer.connect("timeout()", self._step)
        self.ui.cancelButton.connect("clicked()", self.cancel)
        self._show("")

    @property
    def busy(self) -> bool:
        """Whether a run is under way."""
        return self._task is not None

    @property
    def notes(self) -> list[str]:
        """What the worker has pointed out in this run."""
        return self._task.notes if self._task else []

    def start(self, action: Callable[[Task], Steps[Any]], on_done: Callable[[Any], str]) -> None:
        """Start a run. `on_done` gets the action's result, and returns the closing message."""
        self._task = Task(action, Progress(self._advance, self.log))
        self._on_done = on_done
        self._advance(0, _("Starting"))
        self._show_progress()
        self._on_change()
        self._timer.start(0)

    def cancel(self) -> None:
        """End the present run, if there is one."""
        if self._task is not None:
            self._task.cancel()
            self._end(_("Cancelled. Nothing was changed."))

    def log(self, text: str) -> None:
        """Add a line to the panel's log."""
        self.ui.logView.appendPlainText(text)

    def _advance(self, fraction_done: float, step_name: str) -> None:
        self._fraction_done = fraction_done
        self._step_name = step_name or self._step_name

    def _show_progress(self) -> None:
        self._progress_shown_at = time.monotonic()
        self.ui.progressBar.value = round(100 * self._fraction_done)
        self._show(self._step_name)

    def _step(self) -> None:
        task = self._task
        if task is None:
            return
        try:
            with slicer.util.RenderBlocker():  # The views are drawn once, when `on_done` has filled them too.
                task.step()
                if task.finished:
                    self._end(self._on_done(task.result))
                    return
            if time.monotonic() - self._progress_shown_at > _PROGRESS_INTERVAL_SECONDS:
                self._show_progress()
            self._timer.start(round(1000 * POLL_SECONDS))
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
        self.failed = failed
        self.ui.statusLabel.text = _shortened(message)
        self.ui.statusLabel.styleSheet = _FAILURE_STYLE if failed else ""
        self.ui.statusLabel.visible = bool(message)
        self.ui.running.visible = self.busy


def _shortened(message: str) -> str:
    first_lines = message.split("\n")[:_MESSAGE_LINES]
    start = "\n".join(first_lines)[:_MESSAGE_CHARACTERS]
    return message if start == message else _("{start} ... The rest is in the log below.").format(start=start)
