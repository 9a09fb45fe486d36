"""Running independent jobs, here or on the user's Dask cluster."""

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, TypeVar

from .. import __version__
from .errors import UserError
from .progress import Progress

Job = TypeVar("Job")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10


def run_jobs(
    function: Callable[[Job, Progress], Result], jobs: Sequence[Job], scheduler: str | None, progress: Progress
) -> Iterator[tuple[Job, Result]]:
    """Each job with its result, as they finish. A job must be safe to repeat: Dask does so if its worker dies."""
    if scheduler is not None:
        yield from _on_cluster(function, jobs, scheduler, progress)
        return
    for job in jobs:
        part = progress.part(1 / len(jobs))
        yield job, function(job, part.silent())
        part.finish()


def _on_cluster(
    function: Callable[[Job, Progress], Result], jobs: Sequence[Job], address: str, progress: Progress
) -> Iterator[tuple[Job, Result]]:
    try:
        import distributed
    except ImportError as error:
        raise UserError('A scheduler needs Dask. In a clone, install it with: pip install ".[cluster]"') from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from error
    with client:
        if not client.nthreads():
            progress.note(f"The scheduler at {address} has no workers yet. Waiting for one.")
        # It may hold a model. As a task it is sent once, and unlike scattered data it outlives a worker.
        shared = client.submit(pickle.loads, pickle.dumps(function))
        waiting = {client.submit(_on_worker, __version__, shared, job, pure=False): job for job in jobs}
        finished = distributed.as_completed(waiting, loop=client.loop)
        while waiting:
            progress.advance(0, "Waiting for the cluster")
            if not finished.has_ready():
                time.sleep(0.05)
                continue
            future = next(finished)
            yield waiting.pop(future), _result_of(future, distributed)
            future.release()
            progress.advance(1 / len(jobs))


def _result_of(future: Any, distributed: Any) -> Any:
    try:
        return future.result()
    except ImportError as error:
        raise UserError(f"A worker lacks a package ({error}). Install mr2ct on every worker.") from error
    except distributed.KilledWorker as error:
        raise UserError("One job has killed several workers in turn. Give the workers more memory.") from error
    except (CancelledError, OSError) as error:
        raise UserError("The connection to the Dask scheduler was lost. Start it, and run this again.") from error


def _on_worker(version: str, function: Callable[[Job, Progress], Result], job: Job) -> Result:
    if version != __version__:
        raise UserError(f"A worker has mr2ct {__version__}, and this is {version}. Install the same everywhere.")
    return function(job, Progress())
