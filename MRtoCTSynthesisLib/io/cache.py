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
    home = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    return Path(os.environ.get("MR2CT_CACHE") or Path(home) / "mr2ct") / "alignments"


def recall(key: str) -> dict[str, np.ndarray] | None:
    try:
        with _reading, np.load(cache_folder() / f"{key}.npz") as file:
            return dict(file)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None


def remember(key: str, arrays: Mapping[str, np.ndarray]) -> None:
    """A cache that cannot be written costs only time."""
    with contextlib.suppress(UserError), whole_output(cache_folder() / f"{key}.npz") as temporary:
        np.savez(temporary, allow_pickle=False, **arrays)


def cache_size() -> tuple[int, int]:
    """Entries and bytes."""
    sizes = [path.stat().st_size for path in cache_folder().glob("*.npz")]
    return len(sizes), sum(sizes)


def clear_cache() -> None:
    shutil.rmtree(cache_folder(), ignore_errors=True)
