"""What a command consists of, what it is given and what it gives back."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core.progress import Progress


@dataclass(frozen=True)
class Caller:
    """Who is waiting for a job.

    Attributes:
        progress: Takes the job's progress and notes to the caller.
        is_slicer: Whether the job runs as Slicer's worker, which also gets what its views need.
    """

    progress: Progress
    is_slicer: bool

    @property
    def wants_compression(self) -> bool:
        """Slicer reads an image once and removes it, so compressing it would only take time."""
        return not self.is_slicer


@dataclass(frozen=True)
class Outcome:
    """A job's result.

    Attributes:
        rows: Names and texts, for people.
        data: For programs. This is what `--json` prints.
    """

    rows: Sequence[tuple[str, str]]
    data: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Command:
    """One command of `mr2ct`.

    Attributes:
        name: What the user types.
        summary: Its line in the help.
        add_options: Adds its arguments and options to its parser.
        run: Does the work, given the parsed options.
    """

    name: str
    summary: str
    add_options: Callable[[ArgumentParser], None]
    run: Callable[[Namespace, Caller], Outcome]
