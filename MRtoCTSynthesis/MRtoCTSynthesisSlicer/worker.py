"""Running an `mr2ct` command in the worker process."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError

from . import LIBRARY
from .packages import ensure_packages
from .process import run_python
from .task import Steps, Task


class WorkerRefusal(UserError):
    """The worker ran, and explains why it cannot go on."""


@dataclass
class Reply:
    """What the worker has said so far."""

    task: Task
    data: dict[str, Any] = field(default_factory=dict)
    rows: list[tuple[str, str]] | None = None
    error: str = ""
    last_words: str = ""
    done: float = 0.0

    def read(self, line: str) -> None:
        try:
            message = dict(json.loads(line))
        except (ValueError, TypeError):  # A warning, or a traceback.
            self.last_words = line
            self.task.progress.note(line)
            return
        if "progress" in message:
            self.task.progress.advance(message["progress"] - self.done, message["step"])
            self.done = message["progress"]
        elif "note" in message:
            self.task.notes.append(self._with_labels(message["note"]))
            self.task.progress.note(self.task.notes[-1])
        elif "error" in message:
            self.error = self._with_labels(message["error"])
        elif "result" in message:
            self.data, self.rows = message["result"], message["rows"]

    def _with_labels(self, text: str) -> str:
        for path, label in self.task.labels.items():
            text = text.replace(path, label)
        return text


def run_worker(task: Task, arguments: Sequence[object], options: Mapping[str, object] | None = None) -> Steps[Reply]:
    """`options` are named as in Python; None leaves one out, and a flag is True or False."""
    packages = yield from ensure_packages(task)
    task.progress.advance(0, _("Starting"))
    command = ["-m", LIBRARY, "--worker", task.scratch, *arguments, *_as_arguments(options or {})]
    reply = Reply(task)
    code = yield from run_python(task, command, reply.read, {"MR2CT_PRIVATE_PACKAGES": str(packages)})
    if reply.error:
        raise WorkerRefusal(reply.error)
    if code or reply.rows is None:
        message = _("The worker ended unexpectedly (exit code {code}): it was killed, ran out of memory or failed.")
        raise UserError(f"{message.format(code=code)} {reply.last_words}".strip())
    return reply


def _as_arguments(options: Mapping[str, object]) -> list[str]:
    arguments = []
    for key, value in options.items():
        name = key.replace("_", "-")
        if isinstance(value, bool):
            arguments.append(f"--{name}" if value else f"--no-{name}")
        elif value is not None:
            arguments += [f"--{name}={one}" for one in (value if isinstance(value, list) else [value])]
    return arguments
