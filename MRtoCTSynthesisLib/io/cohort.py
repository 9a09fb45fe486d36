"""Finding the training cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import UserError
from .volumes import ImageSource, volume_suffix


@dataclass(frozen=True)
class Case:
    """One patient: an image for each input contrast, the image to learn, and where the pair can be trusted."""

    name: str
    inputs: Sequence[ImageSource]
    target: ImageSource
    mask: ImageSource | None = None


def read_cohort(folder: str | Path, inputs: Sequence[str], target: str) -> list[Case]:
    """The cases of a folder that holds CASE/mr.*, CASE/ct.* and optionally CASE/mask.*."""
    folder = Path(folder)
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder. Give the folder that holds one folder for each case.")
    cases, faults = [], []
    for case in sorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".")):
        found = {name: _volumes_named(case, name) for name in (*inputs, target, "mask")}
        if not any(found.values()):
            continue
        problems = [f"several files named {name}" for name, files in found.items() if len(files) > 1]
        problems += [f"no {name} volume" for name in (*inputs, target) if not found[name]]
        if problems:
            faults.append(f"{case} has {' and '.join(problems)}")
        else:
            mask = next(iter(found["mask"]), None)
            cases.append(Case(case.name, [found[name][0] for name in inputs], found[target][0], mask))
    layout = f"Each case is a folder with {' and '.join(f'{name}.nii.gz' for name in (*inputs, target))}."
    if faults or not cases:
        raise UserError(f"{'; '.join(faults) or f'{folder} holds no cases'}. {layout}")
    return cases


def _volumes_named(folder: Path, name: str) -> list[Path]:
    return [
        path
        for path in folder.iterdir()
        if volume_suffix(path) and path.name.lower() == name.lower() + volume_suffix(path)
    ]
