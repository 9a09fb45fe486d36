"""The three ways to lay out a cohort: a folder for each case, DICOM exports, or a table of paths.

For each there is a function that returns an `ImageFinder` for every case, by the case's name.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import TypeAlias

from ..core.errors import UserError
from .dicom.files import Series, choose_series, find_series
from .tables import Row, read_table
from .volumes import ImageSource, volume_suffix

# Takes a name such as "mr" or "mask", and returns that image of one case, or None if the case has none.
# It raises a UserError for what is wrong with that case alone.
ImageFinder: TypeAlias = Callable[[str], ImageSource | None]


def modality_of(name: str) -> str:
    """The DICOM modality of the image that has this name in a cohort. All but "ct" are MR."""
    return "CT" if name.lower() == "ct" else "MR"


def cases_in_folders(cohort: Path, names: Sequence[str]) -> dict[str, ImageFinder]:
    """Take each sub-folder for a case, whose images are volume files or DICOM folders: CASE/mr.nii.gz or CASE/mr/.

    Args:
        cohort: The folder of the cases.
        names: The images that a case needs. A sub-folder that has none of them is passed over.

    Returns:
        A finder for each case, or nothing if the cohort is not laid out like this.
    """
    folders = sorted(path for path in cohort.iterdir() if path.is_dir() and not path.name.startswith("."))
    matches = [_entries_named(folder, name) for folder in folders for name in names]
    is_complete = all(matches)
    has_volume_files = any(volume_suffix(path) for paths in matches for path in paths)
    if not (is_complete or has_volume_files):
        # Folders named MR and CT are common in DICOM exports too, where the headers say more than the names.
        return {}
    case_folders = [folder for folder in folders if any(_entries_named(folder, name) for name in names)]
    return {folder.name: partial(_find_in_folder, folder) for folder in case_folders}


def _entries_named(folder: Path, name: str) -> list[Path]:
    """The volume files and sub-folders that have this name, in any letter case."""
    paths = (path for path in folder.iterdir() if volume_suffix(path) or path.is_dir())
    return sorted(path for path in paths if path.name.lower() == name.lower() + volume_suffix(path))


def _find_in_folder(folder: Path, name: str) -> Path | None:
    found = _entries_named(folder, name)
    if len(found) > 1:
        raise UserError(f"it has both {found[0].name} and {found[1].name}. Keep one.")
    return found[0] if found else None


def cases_in_dicom(cohort: Path, names: Sequence[str], wanted: Sequence[str]) -> dict[str, ImageFinder]:
    """Take each patient in a folder of DICOM exports for a case, however the files are arranged.

    Args:
        cohort: The folder, which is searched with its sub-folders.
        names: The images that a case needs. No other is ever found.
        wanted: Numbers or parts of descriptions, to choose among a patient's series.

    Raises:
        UserError: A file is damaged.
    """
    series_by_patient = defaultdict(list)
    for series in find_series(cohort):
        if not series.is_synthetic:  # An earlier export must not pass for the real CT.
            series_by_patient[series.patient].append(series)

    def find(patient: str, name: str) -> Series | None:
        if not patient:
            raise UserError("its DICOM files name no patient, so they cannot be paired. List them in a CSV file.")
        fitting = [series for series in series_by_patient[patient] if series.modality == modality_of(name)]
        if not fitting or name not in names:
            return None
        # A name that says more than the modality, such as "t2", is looked for in the descriptions first.
        hints = wanted if name.lower() in ("mr", "ct") else [name, *wanted]
        return choose_series("it", fitting, names=hints)

    return {patient or "no patient": partial(find, patient) for patient in sorted(series_by_patient)}


def cases_in_table(table: Path, names: Sequence[str], further: Sequence[str]) -> dict[str, ImageFinder]:
    """Take each row of a table for a case. Its cells are paths, but for an optional column "case" of names.

    Args:
        table: The CSV file.
        names: The columns that it must have.
        further: The columns that it may have, besides "case" and "mask".

    Raises:
        UserError: The table cannot be read, or lists a case twice.
    """
    rows = read_table(table, required=names, optional=("case", "mask", *further))
    finders: dict[str, ImageFinder] = {}
    for number, row in enumerate(rows, 1):
        case = row.cells["case"] or f"case{number}"
        if case in finders:
            raise row.fault(f"the case {case} is listed twice. Give each case one row and a name of its own.")
        finders[case] = partial(_find_in_row, row)
    return finders


def _find_in_row(row: Row, name: str) -> Path | None:
    """A path may be relative to the table, with either kind of slash, and in any letter case."""
    text = row.cells[name].strip('"')
    if not text:
        return None
    listed = Path(PureWindowsPath(text).as_posix()).expanduser()
    path = row.path.parent
    for part in listed.parts:
        path = _entry_in_any_case(path, part)
    if not path.exists():
        raise row.fault(f"{text} does not exist. Paths start from the table's folder.")
    return path


def _entry_in_any_case(folder: Path, name: str) -> Path:
    """`folder / name` or, if that does not exist, the only entry whose name differs just in its letter case."""
    exact = folder / name
    if exact.exists() or not folder.is_dir():
        return exact
    alike = [entry for entry in folder.iterdir() if entry.name.lower() == name.lower()]
    return alike[0] if len(alike) == 1 else exact
