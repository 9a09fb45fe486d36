"""How a request crosses from Slicer to its worker process. Slicer imports this too, so it needs nothing heavy."""

import dataclasses
import json
import os
import types
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

from .requests import Request

_REQUEST_TYPES = {kind.__name__: kind for kind in get_args(Request)}


@dataclasses.dataclass(frozen=True)
class Job:
    """One request for the worker.

    Attributes:
        request: What is to be done.
        scratch: The folder that holds the job's files. Slicer makes it and removes it.
        threads: How many the job may use. By default, one for each core.

    Example:
        >>> from MRtoCTSynthesisLib.cli.requests import DemoRequest
        >>> job = Job(DemoRequest(Path("demo"), "head"), Path("scratch"))
        >>> Job.from_line(job.as_line()) == job
        True
    """

    request: Request
    scratch: Path
    threads: int | None = None

    @property
    def log(self) -> Path:
        """All that the worker prints during the job. It may name patients, so it goes with the scratch folder."""
        return self.scratch / "worker.log"

    @property
    def finished_marker(self) -> Path:
        """An empty file that appears when the worker has closed the job's files and can take another job."""
        return self.scratch / "worker.finished"

    def as_line(self) -> bytes:
        """The job as one line of JSON, for the worker's standard input."""
        fields = {"type": type(self.request).__name__, **dataclasses.asdict(self)}
        return json.dumps(fields, default=os.fspath).encode() + b"\n"

    @staticmethod
    def from_line(line: bytes) -> "Job":
        """The job that `as_line` wrote."""
        fields = json.loads(line)
        request = _from_json(_REQUEST_TYPES[fields["type"]], fields["request"])
        return Job(request, Path(fields["scratch"]), fields["threads"])


def without_none(annotation: Any) -> Any:
    """The type X of an annotation `X | None`. Any other annotation is returned as it is."""
    return get_args(annotation)[0] if isinstance(annotation, types.UnionType) else annotation


def _from_json(annotation: Any, value: Any) -> Any:
    """Give a value back the type that JSON cannot hold: a dataclass, a tuple or a path."""
    if value is None:
        return None
    kind = without_none(annotation)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        field_types = get_type_hints(kind)
        return kind(**{name: _from_json(field_types[name], part) for name, part in value.items()})
    if get_origin(kind) is tuple:
        item_type = get_args(kind)[0]
        return tuple(_from_json(item_type, item) for item in value)
    if kind is Path:
        return Path(value)
    return value
