"""Running PythonSlicer without waiting for it."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError

from . import LIBRARY_PARENT
from .task import Steps

if sys.platform == "win32":
    _DETACHED = {"creationflags": subprocess.CREATE_NO_WINDOW}
else:
    _DETACHED = {"start_new_session": True}


class PythonProcess:
    """A run of PythonSlicer. Its standard input stays open for as long as Slicer wants it to live.

    Args:
        arguments: What follows `PythonSlicer` on the command line.
        output: An open file for what it prints. A pipe would fill up, and stall it, whenever Slicer is busy.
        environment: Variables on top of Slicer's own.
    """

    def __init__(self, arguments: Sequence[object], output: IO[bytes], environment: Mapping[str, str]) -> None:
        launcher = shutil.which("PythonSlicer")
        if launcher is None:
            raise UserError(_("PythonSlicer was not found. Start Slicer through its launcher, or install it again."))
        self._stopped = False
        self._process = subprocess.Popen(  # type: ignore[call-overload]
            [launcher, *map(str, arguments)],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            cwd=LIBRARY_PARENT,
            env={**os.environ, "PYTHONIOENCODING": "utf-8", **environment},
            **_DETACHED,
        )

    @property
    def exit_code(self) -> int | None:
        """None while the process runs."""
        return self._process.poll()

    def send(self, line: bytes) -> None:
        """Write to its standard input. If the process has died, `exit_code` tells."""
        with contextlib.suppress(OSError):
            self._process.stdin.write(line)

    def stop(self) -> None:
        """End it at once, with its children: PythonSlicer is a launcher, and the interpreter is its child."""
        if self._stopped:  # By now the number of the process may be another program's.
            return
        self._stopped = True
        if sys.platform == "win32":
            if self.exit_code is None:
                command = ["taskkill", "/F", "/T", "/PID", str(self._process.pid)]
                subprocess.run(command, capture_output=True, **_DETACHED)
        else:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.stdin.close()
        self._process.wait()


def follow(log: Path, on_line: Callable[[str], None], has_ended: Callable[[], bool]) -> Steps[None]:
    """Pass on each line that another process adds to a file.

    Args:
        log: The file, which must exist.
        on_line: Gets every line that is not empty.
        has_ended: Says when nothing more will be written.
    """
    unfinished = b""
    with log.open("rb") as reader:
        while True:
            ended = has_ended()  # Asked before reading, so that the last lines cannot be missed.
            received = unfinished + reader.read()
            if ended:
                received += b"\n"
            *lines, unfinished = received.split(b"\n")
            for line in lines:
                if line.strip():
                    on_line(line.strip().decode(errors="replace"))
            if ended:
                return
            yield
