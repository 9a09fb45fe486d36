"""A cohort and its cases, read from folders of volumes, from DICOM exports, or from a table of paths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import UserError
from .cohort_layouts import ImageFinder, cases_in_dicom, cases_in_folders, cases_in_table, modality_of
from .dicom.files import Series, dicom_files, patient_in
from .dicom.volume import series_at
from .volumes import ImageSource, volume_suffix

__all__ = ["Case", "Cohort", "is_cohort", "modality_of", "read_cohort"]

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


@dataclass(frozen=True)
class Case:
    """The images of one patient. Each is a path or a `SimpleITK.Image`.

    Attributes:
        name: What messages and reports call the case.
        inputs: An image for each input contrast.
        target: The image to learn, usually the CT. Prediction needs none.
        mask: Where the pair can be trusted.
        further: Other images that lie on the MR, by name: tissue maps, or the target volume of a dose.
    """

    name: str
    inputs: Sequence[ImageSource]
    target: ImageSource | None = None
    mask: ImageSource | None = None
    further: Mapping[str, ImageSource] = field(default_factory=dict)


@dataclass
class Cohort:
    """The cases that were found.

    Attributes:
        cases: Those that have all their images.
        faults: For each of the others, its name and what is wrong.
    """

    cases: list[Case] = field(default_factory=list)
    faults: list[tuple[str, str]] = field(default_factory=list)


def is_cohort(path: Path) -> bool:
    """Whether a path is a table, folders of volumes or the DICOM of several patients, and not one patient's scan."""
    if not path.is_dir():
        return path.suffix.lower() in _TABLE_SUFFIXES
    if any(volume_suffix(file) for file in path.glob("*/*")):
        return True
    patients = set()
    for file in dicom_files(path):
        patient = patient_in(file)
        if patient:
            patients.add(patient)
        if len(patients) > 1:
            return True
    return False


def read_cohort(
    path: str | Path, inputs: Sequence[str], target: str | None, series: Sequence[str] = (), further: Sequence[str] = ()
) -> Cohort:
    """Find the images of every case, without reading their voxels.

    Args:
        path: A folder with a sub-folder for each case, a folder of DICOM exports, or a CSV file of paths.
        inputs: The names of the input images, such as ["mr"].
        target: The name of the image to learn, such as "ct". With None, cases need only their inputs and get no mask.
        series: Numbers or parts of descriptions, to choose among a patient's DICOM series.
        further: The names of other images, which a case need not have.

    Returns:
        The complete cases, and what is wrong with each of the others.

    Raises:
        UserError: The path holds no cases, or its table or one of its DICOM exports cannot be read.
    """
    path = Path(path)
    required = _required_names(inputs, target)
    if path.is_dir():
        finders = cases_in_folders(path, required) or cases_in_dicom(path, required, series)
    else:
        finders = cases_in_table(path, required, further)
    if not finders:
        files = " and ".join(f"CASE/{name}.nii.gz" for name in required)
        raise UserError(
            f"{path} holds no cases. Give a folder with {files} for each case, a folder of DICOM exports, "
            "or a CSV file of paths."
        )

    cohort = Cohort()
    for case_name, find in finders.items():
        try:
            images = _required_images(find, required, series)
            case = Case(
                name=case_name,
                inputs=images[: len(inputs)],
                further=_optional_images(find, further),
                target=images[required.index(target)] if target else None,
                mask=find("mask") if target else None,
            )
        except UserError as error:
            cohort.faults.append((case_name, str(error)))
        else:
            cohort.cases.append(case)
    return cohort


def _required_names(inputs: Sequence[str], target: str | None) -> list[str]:
    """The inputs and then the target, each once."""
    names = list(inputs)
    if target:
        names.append(target)
    return list(dict.fromkeys(names))


def _required_images(find: ImageFinder, names: Sequence[str], series: Sequence[str]) -> list[ImageSource]:
    images = []
    for name in names:
        source = find(name)
        if source is None:
            raise UserError(f"it has no {name} image.")
        if isinstance(source, Path) and source.is_dir():
            source = series_at(source, modality_of(name), (*series, name))
        images.append(source)
    distinct = {id(source) if isinstance(source, Series) else source for source in images}  # A series has no hash.
    if len(distinct) < len(images):
        raise UserError(f"one image would serve as two of {', '.join(names)}.")
    return images


def _optional_images(find: ImageFinder, names: Sequence[str]) -> dict[str, ImageSource]:
    sources = {name: find(name) for name in names}
    return {name: source for name, source in sources.items() if source is not None}
