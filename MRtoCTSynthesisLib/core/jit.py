"""How kernels are compiled, and the memory that suits them."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and cache beside the source or, if that is read-only, in the user's cache folder."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # Neither folder can be written.
        return numba.njit(**_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper of kernels. It is compiled into its callers and has no Python entry point."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def aligned_zeros(length: int) -> np.ndarray:
    """float32, starting on a cache line."""
    room = np.zeros(length + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][:length]
