"""Progress reports and cancellation for long work."""

import threading
from collections.abc import Callable

from .errors import Cancelled


class Progress:
    """Tells a listener how far the work is, and lets any thread cancel it.

    `on_progress` gets the fraction done and the name of the current step; `on_note` gets remarks for the user.
    """

    def __init__(
        self,
        on_progress: Callable[[float, str], None] | None = None,
        on_note: Callable[[str], None] | None = None,
    ) -> None:
        self._on_progress = on_progress
        self._on_note = on_note
        self._cancelled = threading.Event()
        self._lock = threading.Lock()
        self._parent: Progress | None = None
        self._share = 1.0
        self._step = ""
        self._done = 0.0

    def part(self, share: float, step: str = "") -> "Progress":
        """The progress of a step that makes up `share` of this work."""
        part = Progress(on_note=self._on_note)
        part._parent, part._share, part._step = self, share, step or self._step
        part._cancelled = self._cancelled
        part.advance(0)
        return part

    def silent(self) -> "Progress":
        """The whole of this work, with its notes dropped."""
        part = self.part(1)
        part._on_note = None
        return part

    def advance(self, fraction: float, step: str = "") -> None:
        """Count a further `fraction` of this work as done. Raises Cancelled after `cancel`."""
        if self._cancelled.is_set():
            raise Cancelled
        step = step or self._step
        with self._lock:
            fraction = min(fraction, 1 - self._done)
            self._done += fraction
            if self._parent is not None:
                self._parent.advance(fraction * self._share, step)
            elif self._on_progress is not None:
                self._on_progress(self._done, step)

    def finish(self) -> None:
        self.advance(1)

    def note(self, text: str) -> None:
        if self._on_note is not None:
            self._on_note(text)

    def cancel(self) -> None:
        self._cancelled.set()
