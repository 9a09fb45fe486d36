"""What Slicer and its worker process agree on. Slicer imports this too, so it needs nothing heavy."""

import json
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Job:
    """One command for the worker.

    Attributes:
        arguments: The words of an `mr2ct` command line.
        scratch: The folder that holds the job's files. Slicer makes it and removes it.
    """

    arguments: list[str]
    scratch: Path

    @property
    def log(self) -> Path:
        """All that the worker prints during the job. It may name patients, so it goes with the scratch folder."""
        return self.scratch / "worker.log"

    @property
    def finished_marker(self) -> Path:
        """An empty file that appears when the worker has closed the job's files and can take another job."""
        return self.scratch / "worker.finished"

    def as_line(self) -> bytes:
        """The job as one line for the worker's standard input."""
        return json.dumps({"arguments": self.arguments, "scratch": str(self.scratch)}).encode() + b"\n"

    @staticmethod
    def from_line(line: bytes) -> "Job":
        """The job that `as_line` wrote."""
        fields = json.loads(line)
        return Job(fields["arguments"], Path(fields["scratch"]))
