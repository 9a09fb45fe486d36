"""Finding the cases of a cohort: in folders of volumes, among DICOM exports, or in a table of paths."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PureWindowsPath

from ..core.errors import UserError
from .dicom.files import Series, choose_series, dicom_files, find_series, patient_in
from .dicom.volume import series_at
from .tables import Row, read_table
from .volumes import ImageSource, volume_suffix


@dataclass(frozen=True)
class Case:
    """One patient: an image for each input contrast, the image to learn, and where the pair can be trusted."""

    name: str
    inputs: Sequence[ImageSource]
    target: ImageSource | None = None
    mask: ImageSource | None = None
    further: Mapping[str, ImageSource] = field(default_factory=dict)  # On the MR: tissue maps, or a dose's target.


@dataclass
class Cohort:
    cases: list[Case] = field(default_factory=list)
    faults: list[tuple[str, str]] = field(default_factory=list)  # The names of incomplete cases, and what is wrong.


def modality_of(name: str) -> str:
    return "CT" if name.lower() == "ct" else "MR"


def is_cohort(path: Path) -> bool:
    """A table, folders of volumes, or the DICOM of several patients; not one patient's scan."""
    if not path.is_dir():
        return path.suffix.lower() in (".csv", ".tsv", ".txt")
    if any(volume_suffix(file) for file in path.glob("*/*")):
        return True
    patients = set()
    for file in dicom_files(path):
        patients.add(patient_in(file))
        if len(patients - {""}) > 1:
            return True
    return False


def read_cohort(
    path: str | Path, inputs: Sequence[str], target: str | None, series: Sequence[str] = (), further: Sequence[str] = ()
) -> Cohort:
    """Without a `target`, cases need only their inputs. `series` chooses among DICOM series. `further` is optional."""
    path, names = Path(path), list(dict.fromkeys([*inputs, *filter(None, [target])]))
    finders: dict[str, Callable[[str], ImageSource | None]]
    if path.is_dir():
        finders = _case_folders(path, names) or _dicom_patients(path, names, series)
    else:
        finders = _table_rows(path, names, further)
    if not finders:
        raise UserError(
            f"{path} holds no cases. Give a folder with {' and '.join(f'CASE/{name}.nii.gz' for name in names)} for "
            "each case, a folder of DICOM exports, or a CSV file of paths."
        )

    def source(find: Callable[[str], ImageSource | None], name: str) -> ImageSource:
        if (found := find(name)) is None:
            raise UserError(f"it has no {name} image.")
        if isinstance(found, Path) and found.is_dir():
            return series_at(found, modality_of(name), (*series, name))
        return found

    cohort = Cohort()
    for case, find in finders.items():
        try:
            images = [source(find, name) for name in names]
            if len({id(one) if isinstance(one, Series) else one for one in images}) < len(images):
                raise UserError(f"one image would serve as two of {', '.join(names)}.")
            extra = {name: found for name in further if (found := find(name)) is not None}
            truth, mask = (images[names.index(target)], find("mask")) if target else (None, None)
            cohort.cases.append(Case(case, images[: len(inputs)], truth, mask, extra))
        except UserError as error:
            cohort.faults.append((case, str(error)))
    return cohort


def _case_folders(cohort: Path, names: Sequence[str]) -> dict[str, Callable[[str], ImageSource | None]]:
    folders = sorted(path for path in cohort.iterdir() if path.is_dir() and not path.name.startswith("."))
    # Folders named MR and CT are common in DICOM exports too, where the headers say more than the names.
    found = [_named(folder, name) for folder in folders for name in names]
    if not (all(found) or any(volume_suffix(path) for paths in found for path in paths)):
        return {}
    return {
        folder.name: partial(_only_one, folder) for folder in folders if any(_named(folder, name) for name in names)
    }


def _named(folder: Path, name: str) -> list[Path]:
    paths = (path for path in folder.iterdir() if volume_suffix(path) or path.is_dir())
    return sorted(path for path in paths if path.name.lower() == name.lower() + volume_suffix(path))


def _only_one(folder: Path, name: str) -> Path | None:
    found = _named(folder, name)
    if len(found) > 1:
        raise UserError(f"it has both {found[0].name} and {found[1].name}. Keep one.")
    return next(iter(found), None)


def _dicom_patients(
    cohort: Path, names: Sequence[str], wanted: Sequence[str]
) -> dict[str, Callable[[str], ImageSource | None]]:
    patients = defaultdict(list)
    for series in find_series(cohort):
        if not series.is_synthetic:  # An earlier export must not pass for the real CT.
            patients[series.patient].append(series)

    def find(patient: str, name: str) -> Series | None:
        if not patient:
            raise UserError("its DICOM files name no patient, so they cannot be paired. List them in a CSV file.")
        fitting = [one for one in patients[patient] if one.modality == modality_of(name)]
        if not fitting or name not in names:
            return None
        return choose_series("it", fitting, "", wanted if name.lower() in ("mr", "ct") else [name, *wanted])

    return {patient or "no patient": partial(find, patient) for patient in sorted(patients)}


def _table_rows(
    table: Path, names: Sequence[str], further: Sequence[str]
) -> dict[str, Callable[[str], ImageSource | None]]:
    finders: dict[str, Callable[[str], ImageSource | None]] = {}
    for number, row in enumerate(read_table(table, names, ("case", "mask", *further)), 1):
        case = row.cells["case"] or f"case{number}"
        if case in finders:
            raise row.fault(f"the case {case} is listed twice. Give each case one row and a name of its own.")
        finders[case] = partial(_listed_path, row)
    return finders


def _listed_path(row: Row, name: str) -> Path | None:
    """Relative to the table, with either kind of slash, in any letter case."""
    if not (text := row.cells[name].strip('"')):
        return None
    path = row.path.parent
    for part in Path(PureWindowsPath(text).as_posix()).expanduser().parts:
        alike = (
            []
            if (path / part).exists() or not path.is_dir()
            else [x for x in path.iterdir() if x.name.lower() == part.lower()]
        )
        path = alike[0] if len(alike) == 1 else path / part
    if not path.exists():
        raise row.fault(f"{text} does not exist. Paths start from the table's folder.")
    return path
