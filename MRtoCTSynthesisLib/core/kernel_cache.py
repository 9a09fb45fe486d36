"""Keeping kernels' machine code between runs, for exactly as long as the library's sources stay the same.

Numba's own cache watches only the file that defines a kernel. But helpers and constants from other files are compiled
into it too, so after an upgrade it could run code that no longer exists. Here the name of each cache file holds a
digest of all sources. Numba still chooses the folder, and tells processors and versions of itself apart.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache

_LIBRARY = Path(__file__).parents[1]
_DIGEST_LENGTH = 12  # Hexadecimal digits. Few, because Windows limits the length of a path.
_CACHE_SUFFIXES = (".nbi", ".nbc")  # Numba's index of a kernel, and its machine code.


def source_digest() -> str:
    """Return a digest of the names and contents of all the library's Python files, as they are on disk now."""
    digest = hashlib.sha256()
    for path in sorted(_LIBRARY.rglob("*.py")):
        # What cannot be read, such as an editor's lock file, cannot have been imported either.
        with suppress(OSError):
            content = path.read_bytes()
            name = path.relative_to(_LIBRARY).as_posix()
            digest.update(f"{name!a} {len(content)}\n".encode())
            digest.update(content)
    return digest.hexdigest()[:_DIGEST_LENGTH]


_DIGEST_AT_IMPORT = source_digest()


class _DigestInFileNames(CompileResultCacheImpl):
    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        return f"{super().get_filename_base(fullname, abiflags)}.{_DIGEST_AT_IMPORT}"


class KernelCache(FunctionCache):
    """Numba's cache of one kernel, which never loads code that was compiled from other sources.

    Raises:
        RuntimeError: If there is no folder that it could write to.
    """

    _impl_class = _DigestInFileNames

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Store a kernel that has just been compiled, and remove what other sources have left in its folder."""
        if source_digest() != _DIGEST_AT_IMPORT:
            return  # The library changed under this process, whose kernels may now mix old and new sources.
        super().save_overload(signature, compiled)
        _remove_stale_files(Path(self.cache_path))


def _remove_stale_files(folder: Path) -> None:
    """Numba gives each folder of sources a cache folder of its own, so all kernels in it are the library's."""
    for path in folder.glob("*"):
        if path.suffix in _CACHE_SUFFIXES and _DIGEST_AT_IMPORT not in path.name:
            with suppress(OSError):  # Another process may have removed it, or on Windows may be reading it.
                path.unlink()
