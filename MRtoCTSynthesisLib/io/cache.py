"""Results of slow steps, kept under a hash of their inputs. No voxel and no name is stored."""

import contextlib
import os
import shutil
import threading
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..core.errors import UserError
from .atomic import whole_output

_reading = threading.Lock()  # NumPy parses its headers with `ast`, which is not safe across threads in Python 3.11.


def cache_folder() -> Path:
    """Where the entries are kept: under MR2CT_CACHE if that is set, and otherwise in the user's cache folder."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    root = os.environ.get("MR2CT_CACHE") or Path(user_cache) / "mr2ct"
    return Path(root) / "alignments"


def recall(key: str) -> dict[str, np.ndarray] | None:
    """The arrays that `remember` stored under this key, or None if they are missing or cannot be read."""
    try:
        with _reading, np.load(_entry_path(key)) as file:
            return dict(file)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None


def remember(key: str, arrays: Mapping[str, np.ndarray]) -> None:
    """Store named arrays under a key. A failure is ignored: a cache that cannot be written costs only time."""
    with contextlib.suppress(UserError), whole_output(_entry_path(key)) as temporary:
        np.savez(temporary, allow_pickle=False, **arrays)


def cache_size() -> tuple[int, int]:
    """The number of entries, and the bytes that they take together."""
    sizes = [path.stat().st_size for path in cache_folder().glob("*.npz")]
    return len(sizes), sum(sizes)


def clear_cache() -> None:
    """Remove every entry."""
    shutil.rmtree(cache_folder(), ignore_errors=True)


def _entry_path(key: str) -> Path:
    return cache_folder() / f"{key}.npz"
