"""Sending a request to the worker process, and reading its reply."""

import json
from dataclasses import dataclass, field
from typing import Any

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.cli.command import Outcome
from MRtoCTSynthesisLib.cli.jobs import Job
from MRtoCTSynthesisLib.cli.requests import Request

from .packages import ensure_packages
from .task import Steps, Task
from .warm_worker import borrowed_worker


class WorkerRefusal(UserError):
    """The worker ran, and explains why it cannot go on."""


def run_worker(task: Task, request: Request, threads: int | None = None) -> Steps[Outcome]:
    """Have the worker do one job. Its packages are installed first if they are missing.

    Args:
        task: The run that this is a part of. It gets the job's progress and notes.
        request: What is to be done.
        threads: How many the job may use. By default, one for each core.

    Returns:
        The job's outcome.

    Raises:
        WorkerRefusal: The job refused its input.
        UserError: The worker died.
    """
    yield from ensure_packages(task)
    task.progress.advance(0, _("Starting"))
    job = Job(request, task.scratch, threads)
    reply = _Reply(task)
    with borrowed_worker() as worker:
        yield from worker.run(job, reply.read)
        if not job.finished_marker.exists():
            message = _("The worker ended unexpectedly (exit code {code}): it was killed, ran out of memory or failed.")
            last_words = reply.last_words or worker.last_words()
            raise UserError(f"{message.format(code=worker.exit_code)} {last_words}".strip())
    if reply.error:
        raise WorkerRefusal(reply.error)
    return reply.outcome


@dataclass
class _Reply:
    """What the worker has said so far, in the lines that the library's `WorkerReporter` prints."""

    task: Task
    outcome: Outcome = field(default_factory=lambda: Outcome([]))
    error: str = ""
    last_words: str = ""  # The last line that was not JSON.
    fraction_done: float = 0.0

    def read(self, line: str) -> None:
        """Take in one line, and pass progress and notes on to the task."""
        try:
            message: dict[str, Any] = dict(json.loads(line))
        except (ValueError, TypeError):  # A warning, or a traceback.
            self.last_words = line
            self.task.progress.note(line)
            return
        if "progress" in message:
            self.task.progress.advance(message["progress"] - self.fraction_done, message["step"])
            self.fraction_done = message["progress"]
        elif "note" in message:
            note = self._with_labels(message["note"])
            self.task.notes.append(note)
            self.task.progress.note(note)
        elif "error" in message:
            self.error = self._with_labels(message["error"])
        elif "result" in message:
            rows = [(name, text) for name, text in message["rows"]]
            self.outcome = Outcome(rows, message["result"])

    def _with_labels(self, text: str) -> str:
        """Put the names of the user's nodes in place of the scratch files that stand for them."""
        for path, label in self.task.labels.items():
            text = text.replace(path, label)
        return text
