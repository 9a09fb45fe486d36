"""Running one command, and ending it promptly when the user or the parent process says so."""

import argparse
import contextlib
import gc
import io
import os
import shutil
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from ..errors import UserError
from ..io.atomic import SCRATCH_MARKER, discard_unfinished
from ..progress import Progress
from .contrast_parser import CONTRAST_COMMANDS
from .dose_parser import DOSE_COMMANDS
from .parser import make_parser
from .reporters import Outcome, TerminalReporter, WorkerReporter

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command in this thread, and return its exit code."""
    return _execute(make_parser().parse_args(arguments))


def _execute(options: argparse.Namespace) -> int:
    from ..parallel import using_threads

    reporter = WorkerReporter() if options.worker else TerminalReporter(getattr(options, "json", False))
    try:
        with using_threads(options.threads):
            reporter.result(_command(options.command)(options, Progress(reporter.progress, reporter.note)))
    except UserError as error:
        reporter.error(str(error))
    except MemoryError:
        reporter.error("There is not enough memory. Close other programs, crop the images or use fewer threads.")
    else:
        return 0
    return 2


def _command(name: str) -> Callable[[argparse.Namespace, Progress], Outcome]:
    if name in DOSE_COMMANDS:
        from . import dose_commands

        return getattr(dose_commands, name)
    if name in CONTRAST_COMMANDS:
        from . import contrast_commands

        return getattr(contrast_commands, name)
    from .commands import COMMANDS

    return COMMANDS[name]


def run() -> NoReturn:
    """The process's entry point. Work runs on a second thread, so no compiler or reader can delay Ctrl-C."""
    options = make_parser().parse_args()
    # Only tiny matrices reach BLAS, and its idle threads would spin on the cores that the kernels need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # Importing makes many objects and no garbage, and is much of a short command.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A console may lack the letters of a name.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    code, finished, orphaned = [1], threading.Event(), threading.Event()

    def work() -> None:
        try:
            code[0] = _execute(options)
        except BrokenPipeError:
            orphaned.wait(1)
        except Exception:
            traceback.print_exc()
        finally:
            finished.set()

    try:
        threading.Thread(target=work, daemon=True).start()
        if options.worker:
            threading.Thread(target=_wait_for_end_of_input, args=(orphaned,), daemon=True).start()
        while not (finished.wait(0.05) or orphaned.is_set()):
            pass
    except KeyboardInterrupt:
        print("\nmr2ct: stopped.", file=sys.stderr)
        _exit(INTERRUPTED, None)
    _exit(*((INTERRUPTED, options.worker) if orphaned.is_set() else (code[0], None)))


def _wait_for_end_of_input(ended: threading.Event) -> None:
    """The parent holds the other end of the pipe, so this also sees it die, even through a launcher."""
    # Polled: on Windows a read that blocks on a pipe also blocks the loading of compiled modules.
    with contextlib.suppress(OSError, AttributeError):  # Windows can do this only from Python 3.12.
        os.set_blocking(0, False)
    while True:
        try:
            if not os.read(0, 4096):
                break
        except BlockingIOError:
            time.sleep(0.1)
        except OSError:
            break
    ended.set()


def _exit(code: int, scratch: Path | None) -> NoReturn:
    discard_unfinished()
    if scratch is not None and (scratch / SCRATCH_MARKER).is_file():
        shutil.rmtree(scratch, ignore_errors=True)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    os._exit(code)
