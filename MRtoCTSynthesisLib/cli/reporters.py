"""How a job speaks: to a person at a terminal, or to Slicer."""

import json
import sys
import threading
from typing import Any

from tqdm import tqdm

from .command import Outcome

_BAR_LAYOUT = "{desc:<24}{percentage:3.0f}% |{bar}| {elapsed} gone, {remaining} left"
_PROGRESS_STEPS = 200  # Slicer hears of the progress once in each of these, and whenever the step has a new name.


class TerminalReporter:
    """Prints the result on standard output, and everything else on standard error.

    Args:
        as_json: Whether to print an outcome's data in place of its rows.
    """

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._bar: tqdm[Any] | None = None
        tqdm.set_lock(threading.RLock())  # Its own lock is a semaphore that outlives a quick exit.

    def progress(self, done: float, step: str) -> None:
        """Show the fraction that is done and the name of the step, if standard error is a terminal."""
        if self._bar is None:
            self._bar = tqdm(total=1, bar_format=_BAR_LAYOUT, disable=None, leave=False, smoothing=0, miniters=0)
        self._bar.set_description_str(step, refresh=False)
        self._bar.update(done - self._bar.n)

    def note(self, text: str) -> None:
        """Print a remark above the progress bar."""
        tqdm.write(text, sys.stderr)

    def error(self, text: str) -> None:
        """Say why the job cannot go on."""
        self._close_bar()
        print(f"mr2ct: {text}", file=sys.stderr)

    def result(self, outcome: Outcome) -> None:
        """Print the outcome, as JSON or in two columns."""
        self._close_bar()
        if self._as_json:
            print(json.dumps(outcome.data, indent=1, allow_nan=False))
            return
        width = max((len(name) for name, _ in outcome.rows), default=0)
        print("\n".join(f"{name:<{width}}  {value}" for name, value in outcome.rows))

    def _close_bar(self) -> None:
        if self._bar is not None:
            self._bar.close()


class WorkerReporter:
    """Prints one JSON object a line on standard output, for Slicer to read."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last_sent: tuple[int, str] | None = None

    def progress(self, done: float, step: str) -> None:
        """Send the fraction that is done and the name of the step, unless they have hardly changed."""
        state = (round(done * _PROGRESS_STEPS), step)
        if state != self._last_sent:
            self._last_sent = state
            self._send({"progress": done, "step": step})

    def note(self, text: str) -> None:
        """Send a remark for the user."""
        self._send({"note": text})

    def error(self, text: str) -> None:
        """Say why the job cannot go on."""
        self._send({"error": text})

    def result(self, outcome: Outcome) -> None:
        """Send the outcome."""
        self._send({"result": outcome.data, "rows": outcome.rows})

    def _send(self, message: dict[str, Any]) -> None:
        with self._lock:
            print(json.dumps(message), flush=True)
