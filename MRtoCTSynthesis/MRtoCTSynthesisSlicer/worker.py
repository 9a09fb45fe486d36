"""Running an `mr2ct` command in the worker process."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.cli.jobs import Job

from .packages import ensure_packages
from .task import Steps, Task
from .warm_worker import borrowed_worker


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
    """Run a command in the worker, and return its reply.

    Args:
        task: The run that this is a part of.
        arguments: The command's name and its positional arguments.
        options: Named as in Python. None leaves one out, and a flag is True or False.

    Raises:
        WorkerRefusal: The command refused its input.
        UserError: The worker died.
    """
    yield from ensure_packages(task)
    task.progress.advance(0, _("Starting"))
    job = Job([*map(str, arguments), *_as_arguments(options or {})], task.scratch)
    reply = Reply(task)
    with borrowed_worker() as worker:
        yield from worker.run(job, reply.read)
        if not job.finished_marker.exists():
            message = _("The worker ended unexpectedly (exit code {code}): it was killed, ran out of memory or failed.")
            last_words = reply.last_words or worker.last_words()
            raise UserError(f"{message.format(code=worker.exit_code)} {last_words}".strip())
    if reply.error:
        raise WorkerRefusal(reply.error)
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
