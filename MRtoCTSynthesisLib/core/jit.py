"""How kernels are compiled, and the memory that suits them.

A kernel is a function of plain loops over arrays that Numba compiles to machine code. It checks no index. Many kernels
cast their indices to `np.uint64`: Numba tests whether a signed index is negative, which keeps a loop from vectorising.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
import numpy as np

from .kernel_cache import KernelCache

_CACHE_LINE_BYTES = 64

_OPTIONS: dict[str, Any] = {
    "nogil": True,  # Threads can run kernels side by side.
    "error_model": "numpy",  # A division by zero gives inf or NaN, so loops need no test for it.
    "fastmath": {"contract"},  # A multiplication and an addition may be fused, but sums keep their order.
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a function so that it is compiled on first use, and its machine code kept for later runs.

    The code is kept in NUMBA_CACHE_DIR if that is set, otherwise beside the source or, if that folder is read-only,
    in the user's cache folder. Any change to the library's sources has it compiled again.
    """
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # If none of the folders can be written, every run compiles.
        dispatcher._cache = KernelCache(function)  # What `cache=True` does, with our class in place of Numba's.
    return dispatcher


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a helper of kernels. It is compiled into its callers, and must not be called from Python."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def aligned_zeros(length: int) -> np.ndarray:
    """Return `length` float32 zeros, of which the first lies at the start of a cache line."""
    item_bytes = np.dtype(np.float32).itemsize
    padded = np.zeros(length + _CACHE_LINE_BYTES // item_bytes, np.float32)
    bytes_to_next_line = -padded.ctypes.data % _CACHE_LINE_BYTES
    start = bytes_to_next_line // item_bytes
    return padded[start : start + length]
