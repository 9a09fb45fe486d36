"""Running PythonSlicer without waiting for it."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError

from . import LIBRARY_PARENT
from .task import Steps, Task

if sys.platform == "win32":
    _DETACHED = {"creationflags": subprocess.CREATE_NO_WINDOW}
else:
    _DETACHED = {"start_new_session": True}


def run_python(
    task: Task, arguments: Sequence[object], on_line: Callable[[str], None], environment: Mapping[str, str]
) -> Steps[int]:
    """Returns the exit code. The process's standard input stays open for as long as Slicer wants it to live."""
    launcher = shutil.which("PythonSlicer")
    if launcher is None:
        raise UserError(_("PythonSlicer was not found. Start Slicer through its launcher, or install it again."))
    # Output goes to a file, because a full pipe would stall the process whenever Slicer is busy.
    log = task.file("output.log")
    with log.open("wb") as output, log.open("rb") as reader:
        process = subprocess.Popen(  # type: ignore[call-overload]
            [launcher, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            cwd=LIBRARY_PARENT,
            env={**os.environ, "PYTHONIOENCODING": "utf-8", **environment},
            **_DETACHED,
        )
        try:
            unfinished = b""
            while True:
                code = process.poll()
                *lines, unfinished = (unfinished + reader.read() + (b"" if code is None else b"\n")).split(b"\n")
                for line in filter(None, map(bytes.strip, lines)):
                    on_line(line.decode(errors="replace"))
                if code is not None:
                    return code
                yield
        finally:
            _end_with_children(process)


def _end_with_children(process: "subprocess.Popen[bytes]") -> None:
    """PythonSlicer is a launcher, and the interpreter is its child."""
    if sys.platform == "win32":
        if process.poll() is None:
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, **_DETACHED)
    else:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    assert process.stdin is not None
    process.stdin.close()
    process.wait()
