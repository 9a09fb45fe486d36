"""Running independent jobs, here or on the user's Dask cluster."""

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, Any, TypeVar

from .. import __version__
from .errors import UserError
from .progress import Progress

if TYPE_CHECKING:
    from distributed import Client, Future  # Dask is optional.

Job = TypeVar("Job")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10  # How long a scheduler may take to answer.
_POLL_SECONDS = 0.05  # Results are polled for, and not waited for, so that the user can cancel meanwhile.


def run_jobs(
    function: Callable[[Job, Progress], Result], jobs: Sequence[Job], scheduler: str | None, progress: Progress
) -> Iterator[tuple[Job, Result]]:
    """Call a function on each job, one after another on this machine or side by side on a cluster.

    Args:
        function: Takes a job and its progress, whose notes are dropped. It must be safe to repeat, because Dask
            does so if a worker dies.
        jobs: For a cluster, these and the function must be fit to pickle.
        scheduler: The address of a Dask scheduler, such as "tcp://localhost:8786". None to work here.
        progress: Follows the work, and can cancel.

    Yields:
        Each job with its result, as they finish.

    Raises:
        UserError: Dask is not installed, the scheduler does not answer, or the workers cannot do the work.

    Example:
        >>> list(run_jobs(lambda job, progress: job**2, [2, 3], None, Progress()))
        [(2, 4), (3, 9)]
    """
    if scheduler is not None:
        yield from _run_on_cluster(function, jobs, scheduler, progress)
        return
    for job in jobs:
        job_progress = progress.part(1 / len(jobs))
        yield job, function(job, job_progress.silent())
        job_progress.finish()


def _run_on_cluster(
    function: Callable[[Job, Progress], Result], jobs: Sequence[Job], address: str, progress: Progress
) -> Iterator[tuple[Job, Result]]:
    with _connect(address) as client:
        from distributed import as_completed

        if not client.nthreads():
            progress.note(f"The scheduler at {address} has no workers yet. Waiting for one.")
        # The function may hold a model. As a task it is sent once, and unlike scattered data it outlives a worker.
        shared_function = client.submit(pickle.loads, pickle.dumps(function))
        waiting = {client.submit(_on_worker, __version__, shared_function, job, pure=False): job for job in jobs}
        finished = as_completed(waiting, loop=client.loop)
        while waiting:
            progress.advance(0, "Waiting for the cluster")  # This raises if the user has cancelled.
            if not finished.has_ready():
                time.sleep(_POLL_SECONDS)
                continue
            future = next(finished)
            yield waiting.pop(future), _result_of(future)
            future.release()
            progress.advance(1 / len(jobs))


def _connect(address: str) -> "Client":
    try:
        from distributed import Client
    except ImportError as error:
        raise UserError('A scheduler needs Dask. In a clone, install it with: pip install ".[cluster]"') from error
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from error


def _result_of(future: "Future") -> Any:
    """The result of a finished job. Faults of the cluster become errors that say how to mend them."""
    from distributed import KilledWorker

    try:
        return future.result()
    except ImportError as error:
        raise UserError(f"A worker lacks a package ({error}). Install mr2ct on every worker.") from error
    except KilledWorker as error:
        raise UserError("One job has killed several workers in turn. Give the workers more memory.") from error
    except (CancelledError, OSError) as error:
        raise UserError("The connection to the Dask scheduler was lost. Start it, and run this again.") from error


def _on_worker(callers_version: str, function: Callable[[Job, Progress], Result], job: Job) -> Result:
    """Run one job. This is called on a worker, so `__version__` is the worker's own."""
    if callers_version != __version__:
        raise UserError(
            f"A worker has mr2ct {__version__}, and this is {callers_version}. Install the same everywhere."
        )
    return function(job, Progress())
