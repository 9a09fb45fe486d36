"""One thread pool for all work. Kernels release the GIL, and Numba's own threading layers stay unloaded."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import SimpleITK as sitk

from .errors import UserError
from .progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 256
_threads: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _threads.get() or cores or 1


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Limit the enclosed work, SimpleITK's filters included. None keeps the present limit: all cores at first."""
    if count is not None and not 1 <= count <= MAX_THREADS:
        raise UserError(f"threads must be between 1 and {MAX_THREADS}, not {count}.")
    token = _threads.set(count or _threads.get())
    before = sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(thread_count())
    try:
        yield
    finally:
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(before)
        _threads.reset(token)


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    progress: Progress | None = None,
    at_once: int = MAX_THREADS,
) -> list[Result]:
    """`function` of each item, in order. Nested calls share the threads that this one leaves over."""
    todo = list(items)
    workers = min(thread_count(), len(todo), at_once)
    threads_each = thread_count() // max(workers, 1)

    def run(item: Item) -> Result:
        token = _threads.set(threads_each)
        try:
            result = function(item)
        finally:
            _threads.reset(token)
        if progress is not None:
            progress.advance(1 / len(todo))
        return result

    if workers <= 1:
        return [run(item) for item in todo]
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(run, todo))
    finally:
        pool.shutdown(cancel_futures=True)


def parallel_ranges(function: Callable[[int, int], Result], length: int) -> list[Result]:
    """`function(start, stop)` over one piece of range(length) for each thread."""
    pieces = min(thread_count(), max(length, 1))
    return parallel_map(lambda i: function(i * length // pieces, (i + 1) * length // pieces), range(pieces))
