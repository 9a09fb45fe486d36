"""Output appears whole or not at all, and never at the cost of the file that it replaces."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import UserError

SCRATCH_MARKER = ".mr2ct-scratch"  # A worker removes a folder only if its parent has marked it so.

_unfinished: set[Path] = set()  # The staging folders that are in use.


@contextmanager
def whole_output(path: str | Path) -> Iterator[Path]:
    """Write a file or a folder under a temporary path, and move it into place if the block succeeds.

    Args:
        path: Where the output belongs. A file or an empty folder that is there is replaced.

    Yields:
        The path to write to. It has the same name, and lies in a hidden staging folder beside `path`.

    Raises:
        UserError: The output cannot be written. Any `OSError` within the block is reported so.
    """
    path = Path(path).absolute()
    try:
        with _staging_folder(path) as staging:
            temporary = staging / path.name
            yield temporary
            if path.is_dir():
                path.rmdir()  # Only an empty one goes. Windows would not replace it.
            temporary.replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from error


def check_writable(path: str | Path) -> None:
    """Raise a `UserError` if this file could not be written. Call it before the long work, so as not to fail after."""
    if Path(path).is_dir():
        raise UserError(f"{path} is a folder. Give the name of a file to write.")
    try:
        with _staging_folder(Path(path)):
            pass
    except OSError as error:
        raise _cannot_write(Path(path), error) from error


def check_new_folder(path: Path) -> None:
    """Raise a `UserError` unless the path is free or is an empty folder, and can be written."""
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise UserError(
            f"{path} already holds something, which would be mixed up with the new files. Give a new folder."
        )
    # The folder is staged beside its place, so that is where to try. A path such as "." has no name to go beside.
    probe = path.with_name(f"{path.name}.probe") if path.name else path / "probe"
    check_writable(probe)


def discard_unfinished() -> None:
    """Remove all partial output, for a process that must exit at once without unwinding its threads."""
    for folder in list(_unfinished):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _staging_folder(path: Path) -> Iterator[Path]:
    """A temporary folder beside `path`, and so on the same disk, where moving into place is only a renaming."""
    path.parent.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=".partial-", dir=path.parent))
    _unfinished.add(folder)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _unfinished.discard(folder)


def _cannot_write(path: Path, error: OSError) -> UserError:
    return UserError(f"Cannot write {path}: {error.strerror or error}. Choose a writable folder with free space.")
