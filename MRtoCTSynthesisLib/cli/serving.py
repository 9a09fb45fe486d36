"""Slicer's worker process: it takes one job after another, so that only the first waits for the imports."""

import contextlib
import ctypes
import functools
import gc
import importlib
import os
import queue
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NoReturn

from . import doses, evaluation, prediction, report, requests, training
from .command import Caller, Outcome
from .jobs import Job
from .lifetime import FAILED, INTERRUPTED, exit_now, flush_output, lines_of_input, prepare_process
from .main import execute
from .reporters import WorkerReporter

# The commands call the same functions.
_HANDLERS: dict[type, Callable[[Any, Caller], Outcome]] = {
    requests.DemoRequest: training.demo,
    requests.TrainRequest: training.train,
    requests.CrossvalRequest: training.crossval,
    requests.PredictRequest: prediction.predict,
    requests.ExportRequest: prediction.export,
    requests.EvaluateRequest: evaluation.evaluate,
    requests.AttenuationRequest: evaluation.attenuation,
    requests.DvhRequest: doses.dvh,
    requests.DoseRequest: doses.dose,
    requests.ReportRequest: report.report,
}
# What Synthesize, Review and Dose need, in the order in which a user comes to them.
_IMPORTED_WHEN_IDLE = (
    "..model.model",
    "..methods.forest.method",
    "..io.cohort",
    "..io.structures",
    "..workflows.evaluate",
    "..workflows.dose",
)
_STANDARD_OUTPUT = 1
_STANDARD_ERROR = 2


def serve() -> NoReturn:
    """Run each `Job` that arrives on standard input, and exit when that closes."""
    prepare_process()
    jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
    threading.Thread(target=_work, args=(jobs,), daemon=True).start()
    last_scratch = None
    with contextlib.suppress(KeyboardInterrupt):
        for line in lines_of_input():
            job = Job.from_line(line)
            last_scratch = job.scratch
            jobs.put(job)
    exit_now(INTERRUPTED, last_scratch)


def _work(jobs: "queue.SimpleQueue[Job]") -> NoReturn:
    still_to_import = list(_IMPORTED_WHEN_IDLE)
    with _exiting_on_failure():
        while True:
            if still_to_import and jobs.empty():
                importlib.import_module(still_to_import.pop(0), __package__)
            else:
                _run(jobs.get())
                _give_memory_back()


def _run(job: Job) -> None:
    with _printing_to(job.log), _exiting_on_failure():
        handler = _HANDLERS[type(job.request)]
        execute(functools.partial(handler, job.request), job.threads, WorkerReporter())
    job.finished_marker.touch()


@contextlib.contextmanager
def _exiting_on_failure() -> Iterator[None]:
    """A worker that has failed in an unforeseen way is not trusted with another patient."""
    try:
        yield
    except (Exception, SystemExit):  # The latter would end only this thread, and leave Slicer waiting.
        traceback.print_exc()
        exit_now(FAILED)


@contextlib.contextmanager
def _printing_to(log: Path) -> Iterator[None]:
    """Redirect the file descriptors themselves, to catch what compiled code prints as well."""
    originals = {descriptor: os.dup(descriptor) for descriptor in (_STANDARD_OUTPUT, _STANDARD_ERROR)}
    with log.open("ab") as file:
        for descriptor in originals:
            os.dup2(file.fileno(), descriptor)
    try:
        yield
    finally:
        flush_output()
        for descriptor, original in originals.items():
            os.dup2(original, descriptor)
            os.close(original)


def _give_memory_back() -> None:
    """Drop the images that reference cycles still hold, and return the freed memory to the system."""
    gc.collect()
    if sys.platform == "linux":  # Its allocator keeps freed blocks of up to 32 MB for later use.
        ctypes.CDLL(None).malloc_trim(0)
