"""Output appears whole or not at all, and never at the cost of the file that it replaces."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import UserError

SCRATCH_MARKER = ".mr2ct-scratch"  # A worker removes a folder only if its parent has marked it so.

_unfinished: set[Path] = set()


@contextmanager
def whole_output(path: str | Path) -> Iterator[Path]:
    """Yields a temporary path of the same name, for a file or a folder, and moves it into place on success."""
    path = Path(path).absolute()
    try:
        with _staging_folder(path) as staging:
            yield staging / path.name
            if path.is_dir():
                path.rmdir()  # Only an empty one goes. Windows would not replace it.
            (staging / path.name).replace(path)
    except OSError as error:
        raise _cannot_write(path, error) from error


def check_writable(path: str | Path) -> None:
    """Fail before the long work, not after it."""
    if Path(path).is_dir():
        raise UserError(f"{path} is a folder. Give the name of a file to write.")
    try:
        with _staging_folder(Path(path)):
            pass
    except OSError as error:
        raise _cannot_write(Path(path), error) from error


def check_new_folder(path: Path) -> None:
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise UserError(
            f"{path} already holds something, which would be mixed up with the new files. Give a new folder."
        )
    check_writable(path.with_name(f"{path.name}.probe") if path.name else path / "probe")


def discard_unfinished() -> None:
    """For a process that must exit at once, without unwinding its threads."""
    for folder in list(_unfinished):
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _staging_folder(path: Path) -> Iterator[Path]:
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
