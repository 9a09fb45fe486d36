"""Running work on several threads, under one limit for the whole library.

Kernels release the GIL, so Python's own threads are enough, and Numba's threading layers stay unloaded.
"""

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

MAX_THREADS = 256  # The most that a user may ask for.
_thread_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


def thread_count() -> int:
    """Return how many threads the caller may use: the present limit or, without one, all cores."""
    return _thread_limit.get() or _available_cores()


def _available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # It leaves out cores that this process may not use. Not every system has it.
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Limit the threads of the enclosed work, SimpleITK's filters included.

    Args:
        count: The most threads to use. None keeps the present limit, which at first is all cores.

    Raises:
        UserError: If `count` is not between 1 and MAX_THREADS.

    Example:
        >>> with using_threads(3):
        ...     thread_count()
        3
    """
    if count is not None and not 1 <= count <= MAX_THREADS:
        raise UserError(f"threads must be between 1 and {MAX_THREADS}, not {count}.")
    token = _thread_limit.set(count or _thread_limit.get())
    sitk_threads_before = sitk.ProcessObject.GetGlobalDefaultNumberOfThreads()
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(thread_count())
    try:
        yield
    finally:
        sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(sitk_threads_before)
        _thread_limit.reset(token)


def parallel_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    progress: Progress | None = None,
    at_once: int = MAX_THREADS,
) -> list[Result]:
    """Call a function on each item, on several threads. Nested calls share the threads that this one leaves over.

    Args:
        function: Takes one item. If it raises, so does this call, and items that have not started are dropped.
        items: The items to work on.
        progress: Advances by an equal share after each item.
        at_once: The most items to work on at a time, for work that needs much memory.

    Returns:
        The results, in the order of the items.

    Example:
        >>> parallel_map(abs, [-1, 2, -3])
        [1, 2, 3]
    """
    all_items = list(items)
    workers = min(thread_count(), len(all_items), at_once)
    threads_per_worker = thread_count() // max(workers, 1)

    def run(item: Item) -> Result:
        token = _thread_limit.set(threads_per_worker)
        try:
            result = function(item)
        finally:
            _thread_limit.reset(token)
        if progress is not None:
            progress.advance(1 / len(all_items))
        return result

    if workers <= 1:
        return [run(item) for item in all_items]
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(run, all_items))
    finally:
        pool.shutdown(cancel_futures=True)


def parallel_ranges(function: Callable[[int, int], Result], length: int) -> list[Result]:
    """Cut `range(length)` into one piece for each thread, and call `function(start, stop)` on each piece.

    Returns:
        The results, in the order of the pieces.

    Example:
        >>> with using_threads(2):
        ...     parallel_ranges(range, 5)
        [range(0, 2), range(2, 5)]
    """
    pieces = min(thread_count(), max(length, 1))

    def run(piece: int) -> Result:
        start = piece * length // pieces
        stop = (piece + 1) * length // pieces
        return function(start, stop)

    return parallel_map(run, range(pieces))
