"""Running one command, and ending it promptly when the user or the parent process says so."""

import functools
import sys
import threading
import traceback
from argparse import Namespace
from collections.abc import Callable, Sequence
from typing import NoReturn

from ..core.errors import UserError
from ..core.progress import Progress
from .command import Caller, Outcome
from .lifetime import FAILED, INTERRUPTED, REFUSED, SUCCEEDED, exit_now, lines_of_input, prepare_process
from .parser import make_parser
from .reporters import TerminalReporter, WorkerReporter

_POLL_SECONDS = 0.05  # How often the main thread looks whether the parent process has gone.
_BROKEN_PIPE_SECONDS = 1  # When the parent dies, writing to it may fail before its end of the input is seen to close.


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command in this thread.

    Args:
        arguments: The words that follow `mr2ct`. By default, those of this process.

    Returns:
        The exit code.
    """
    return _run_command(make_parser().parse_args(arguments))


def execute(job: Callable[[Caller], Outcome], threads: int | None, reporter: TerminalReporter | WorkerReporter) -> int:
    """Do a job, and report its outcome or what the user must mend. Any other failure is raised.

    Args:
        job: Does the work.
        threads: How many it may use. None means one for each core.
        reporter: Gets the progress, the notes and the end.

    Returns:
        The exit code.
    """
    from ..core.parallel import using_threads

    caller = Caller(Progress(reporter.progress, reporter.note), is_slicer=isinstance(reporter, WorkerReporter))
    try:
        with using_threads(threads):
            reporter.result(job(caller))
    except UserError as error:
        reporter.error(str(error))
        return REFUSED
    except MemoryError:
        reporter.error("There is not enough memory. Close other programs, crop the images or use fewer threads.")
        return REFUSED
    return SUCCEEDED


def _run_command(options: Namespace) -> int:
    as_json = getattr(options, "json", False)  # Not every command has the option.
    reporter = WorkerReporter() if options.worker else TerminalReporter(as_json)
    return execute(functools.partial(options.run, options), options.threads, reporter)


def run() -> NoReturn:
    """The process's entry point. Work runs on a second thread, so no compiler or reader can delay Ctrl-C."""
    options = make_parser().parse_args()
    prepare_process()
    code = FAILED
    finished = threading.Event()
    orphaned = threading.Event()

    def work() -> None:
        nonlocal code
        try:
            code = _run_command(options)
        except BrokenPipeError:
            orphaned.wait(_BROKEN_PIPE_SECONDS)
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
        while not (finished.wait(_POLL_SECONDS) or orphaned.is_set()):
            pass
    except KeyboardInterrupt:
        print("\nmr2ct: stopped.", file=sys.stderr)
        exit_now(INTERRUPTED)
    if orphaned.is_set():
        exit_now(INTERRUPTED, options.worker)
    exit_now(code)
