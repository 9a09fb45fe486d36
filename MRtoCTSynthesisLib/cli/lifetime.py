"""The start and the end of a process that runs commands."""

import contextlib
import gc
import io
import os
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

from ..io.atomic import SCRATCH_MARKER, discard_unfinished

# Exit codes.
SUCCEEDED = 0
FAILED = 1  # In an unforeseen way.
REFUSED = 2  # For something that the user can mend.
INTERRUPTED = 130  # What shells give to a program stopped by Ctrl-C.

_STANDARD_INPUT = 0
_READ_BYTES = 65536
_INPUT_POLL_SECONDS = 0.01
# Importing makes many objects and no garbage, and is much of a short command, so the garbage collector runs seldom.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def prepare_process() -> None:
    """Set up a process of our own. Call it from the main thread, before NumPy is imported."""
    # Only tiny matrices reach BLAS, and its idle threads would spin on the cores that the kernels need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A console may lack the letters of a name.
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # It then ends the process as Ctrl-C does.


def lines_of_input() -> Iterator[bytes]:
    """Yield the lines of standard input until it closes.

    The parent process holds the other end of the pipe, so this also sees it die, even through a launcher.
    """
    if sys.platform == "win32":
        # There a read that blocks on a pipe also blocks the loading of compiled modules.
        with contextlib.suppress(OSError, AttributeError):  # Windows can do this only from Python 3.12.
            os.set_blocking(_STANDARD_INPUT, False)
    unfinished = b""
    while True:
        try:
            received = os.read(_STANDARD_INPUT, _READ_BYTES)
        except BlockingIOError:
            time.sleep(_INPUT_POLL_SECONDS)
            continue
        except OSError:
            return
        if not received:
            return
        *lines, unfinished = (unfinished + received).split(b"\n")
        yield from lines


def flush_output() -> None:
    """Write out what Python has buffered for standard output and standard error."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()


def exit_now(code: int, abandoned_scratch: Path | None = None) -> NoReturn:
    """End the process without waiting for its threads, and leave no half-written file.

    Args:
        code: The exit code.
        abandoned_scratch: A scratch folder that the parent can no longer remove. It goes only if it has the marker.
    """
    discard_unfinished()
    if abandoned_scratch is not None and (abandoned_scratch / SCRATCH_MARKER).is_file():
        shutil.rmtree(abandoned_scratch, ignore_errors=True)
    flush_output()
    os._exit(code)
