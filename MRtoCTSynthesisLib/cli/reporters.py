"""How a command speaks: to a person at a terminal, or to Slicer."""

import json
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from tqdm import tqdm


@dataclass(frozen=True)
class Outcome:
    """A command's result, for people and for programs."""

    rows: Sequence[tuple[str, str]]
    data: dict[str, Any] = field(default_factory=dict)


class TerminalReporter:
    """Results go to standard output, and everything else to standard error."""

    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._bar: tqdm[Any] | None = None
        tqdm.set_lock(threading.RLock())  # Its own lock is a semaphore that outlives a quick exit.

    def progress(self, done: float, step: str) -> None:
        if self._bar is None:
            layout = "{desc:<24}{percentage:3.0f}% |{bar}| {elapsed} gone, {remaining} left"
            self._bar = tqdm(total=1, bar_format=layout, disable=None, leave=False, smoothing=0, miniters=0)
        self._bar.set_description_str(step, refresh=False)
        self._bar.update(done - self._bar.n)

    def note(self, text: str) -> None:
        tqdm.write(text, sys.stderr)

    def error(self, text: str) -> None:
        self._close()
        print(f"mr2ct: {text}", file=sys.stderr)

    def result(self, outcome: Outcome) -> None:
        self._close()
        width = max((len(name) for name, _ in outcome.rows), default=0)
        lines = [f"{name:<{width}}  {value}" for name, value in outcome.rows]
        print(json.dumps(outcome.data, indent=1, allow_nan=False) if self._as_json else "\n".join(lines))

    def _close(self) -> None:
        if self._bar is not None:
            self._bar.close()


class WorkerReporter:
    """One JSON object a line, on standard output."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last = (-1, "")

    def progress(self, done: float, step: str) -> None:
        if (now := (round(done * 200), step)) != self._last:
            self._last = now
            self._send({"progress": done, "step": step})

    def note(self, text: str) -> None:
        self._send({"note": text})

    def error(self, text: str) -> None:
        self._send({"error": text})

    def result(self, outcome: Outcome) -> None:
        self._send({"result": outcome.data, "rows": outcome.rows})

    def _send(self, message: dict[str, Any]) -> None:
        with self._lock:
            print(json.dumps(message), flush=True)
