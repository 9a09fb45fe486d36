"""Checks of a command's outputs, made before the work so that it is not done in vain."""

from collections.abc import Iterable
from pathlib import Path

from ..core.errors import UserError


def check_picture_output(path: Path | None) -> None:
    """Raise UserError if a picture is wanted under a name that does not end in .png."""
    if path and path.suffix.lower() != ".png":
        raise UserError(f"{path} does not end in .png. Rename the picture.")


def check_volume_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Check the files that volumes are to be written to. None stands for a file that was not given.

    Raises:
        UserError: One cannot be written, or would replace an input or another output.
    """
    from ..io.volumes import check_volume_output

    taken = {Path(source).resolve() for source in inputs if source}
    for output in filter(None, outputs):
        if output.resolve() in taken:
            raise UserError(f"{output} is also an input or another output, and would be lost. Choose another name.")
        taken.add(output.resolve())
        check_volume_output(output)
