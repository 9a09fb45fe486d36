"""Progress reports and cancellation for long work."""

import threading
from collections.abc import Callable

from .errors import Cancelled


class Progress:
    """Tells a listener how far the work is, and lets any thread cancel it.

    Args:
        on_progress: Is called with the fraction done, from 0 to 1, and the name of the current step.
        on_note: Is called with each remark for the user.

    Example:
        >>> progress = Progress(on_progress=lambda done, step: print(f"{step}: {done:.0%}"))
        >>> aligning = progress.part(0.4, "Aligning")
        Aligning: 0%
        >>> aligning.advance(0.5)
        Aligning: 20%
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
        """Begin a step of this work.

        Args:
            share: The fraction of this work that the step makes up.
            step: Its name. Without one it keeps the name of this work.

        Returns:
            The step's own progress, which counts from 0 to 1 and is cancelled together with this one.

        Raises:
            Cancelled: If the work has been cancelled.
        """
        part = Progress(on_note=self._on_note)
        part._parent = self
        part._share = share
        part._step = step or self._step
        part._cancelled = self._cancelled
        part.advance(0)  # Tells the listener the step's name.
        return part

    def silent(self) -> "Progress":
        """The whole of this work, with its notes dropped."""
        part = self.part(1)
        part._on_note = None
        return part

    def advance(self, fraction: float, step: str = "") -> None:
        """Count more of this work as done, and tell the listener.

        Args:
            fraction: The further fraction of this work. The total never exceeds 1.
            step: A name to report in the place of this work's own.

        Raises:
            Cancelled: If the work has been cancelled.
        """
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
        """Count all that is left of this work as done."""
        self.advance(1)

    def note(self, text: str) -> None:
        """Pass a remark on to the user."""
        if self._on_note is not None:
            self._on_note(text)

    def cancel(self) -> None:
        """Make the next report of progress, in any part of the work, raise Cancelled."""
        self._cancelled.set()
