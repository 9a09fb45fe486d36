"""Running one command, and ending it promptly when the user or the parent process says so."""

import argparse
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from typing import NoReturn

from ..core.errors import UserError
from ..core.progress import Progress
from .contrast_parser import CONTRAST_COMMANDS
from .dose_parser import DOSE_COMMANDS
from .lifetime import INTERRUPTED, exit_now, lines_of_input, prepare_process
from .parser import make_parser
from .reporters import Outcome, TerminalReporter, WorkerReporter


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command in this thread, and return its exit code."""
    return _execute(make_parser().parse_args(arguments))


def _execute(options: argparse.Namespace) -> int:
    from ..core.parallel import using_threads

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
    prepare_process()
    code = 1
    finished = threading.Event()
    orphaned = threading.Event()

    def work() -> None:
        nonlocal code
        try:
            code = _execute(options)
        except BrokenPipeError:
            orphaned.wait(1)
        except Exception:
            traceback.print_exc()
        finally:
            finished.set()

    def wait_for_end_of_input() -> None:
        for _line in lines_of_input():
            pass
        orphaned.set()

    try:
        threading.Thread(target=work, daemon=True).start()
        if options.worker:
            threading.Thread(target=wait_for_end_of_input, daemon=True).start()
        while not (finished.wait(0.05) or orphaned.is_set()):
            pass
    except KeyboardInterrupt:
        print("\nmr2ct: stopped.", file=sys.stderr)
        exit_now(INTERRUPTED)
    if orphaned.is_set():
        exit_now(INTERRUPTED, options.worker)
    exit_now(code)
