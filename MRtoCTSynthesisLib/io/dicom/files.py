"""Finding DICOM files, and grouping the images among them into series."""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pydicom
from pydicom.dataset import Dataset
from pydicom.filereader import read_partial

from ...core.errors import UserError

MANUFACTURER = "MRtoCTSynthesis"
MAX_FILES = 500_000
_PATIENT_ID = 0x00100020
_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0"

# Real files break many small rules on values, and these warnings would quote the values.
warnings.filterwarnings("ignore", "The value length|Invalid value for VR", module="pydicom")


@dataclass
class Series:
    """The images of one series, without their pixels. Each header knows its `filename`."""

    headers: list[Dataset] = field(default_factory=list)

    @property
    def first(self) -> Dataset:
        return self.headers[0]

    @property
    def path(self) -> Path:
        return Path(str(self.first.filename))

    @property
    def patient(self) -> str:
        return patient_of(self.first)

    @property
    def modality(self) -> str:
        return str(self.first.get("Modality", ""))

    @property
    def is_synthetic(self) -> bool:
        return bool(self.first.get("Manufacturer") == MANUFACTURER)

    def is_called(self, text: str) -> bool:
        return text.lower() in str(self.first.get("SeriesDescription", "")).lower() or text == str(
            self.first.get("SeriesNumber")
        )

    def __str__(self) -> str:
        name = f'series {self.first.get("SeriesNumber")} "{self.first.get("SeriesDescription", "")}"'
        return f"{self.modality} {name} ({len(self.headers)} files, such as {self.path})"


def patient_of(header: Dataset) -> str:
    return str(header.get("PatientID") or header.get("PatientName") or "").strip()


def is_dicom(path: Path) -> bool:
    """Older systems leave out the preamble, and start with an element of group 2 or 8."""
    try:
        with path.open("rb") as file:
            start = file.read(132)
    except OSError:
        return False
    return start[128:] == b"DICM" or start[:2] in (b"\x02\x00", b"\x08\x00")


@contextmanager
def blaming(path: object) -> Iterator[None]:
    """pydicom parses values on first use, so whatever reads a dataset can meet the damage."""
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:
        raise UserError(f"{path} is cut short, damaged or incomplete DICOM ({error}). Export it again.") from error


def read_header(path: Path) -> Dataset:
    with blaming(path):
        return pydicom.dcmread(path, stop_before_pixels=True, force=True)


def patient_in(path: Path) -> str:
    """Several times as quick as reading the whole header: the patient comes early in it."""
    with blaming(path), path.open("rb") as file:
        return patient_of(read_partial(file, lambda tag, *_: tag > _PATIENT_ID, force=True))


def dicom_files(folder: Path, nested: bool = True) -> Iterator[Path]:
    count = 0
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if nested and not name.startswith("."))
        if (count := count + len(names)) > MAX_FILES:
            raise UserError(f"{folder} holds more than {MAX_FILES:,} files. Give a folder with only these patients.")
        paths = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        yield from filter(is_dicom, paths)


def find_series(folder: Path, nested: bool = True) -> list[Series]:
    """MR and CT volumes. RT objects, localizers and second copies of an image are passed over."""
    series: defaultdict[str, Series] = defaultdict(Series)
    seen = set()
    for path in dicom_files(folder, nested):
        with blaming(path), path.open("rb") as file:
            header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
            if header.preamble is not None and not header:
                raise EOFError("its header ends early")
            kind = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
            if kind is None or not any(name in kind.name for name in ("CT Image", "MR Image")):
                continue
            header.filename = str(path)
            _check_whole(header, file.tell(), path)
            if "LOCALIZER" not in header.get("ImageType", ()) and header.SOPInstanceUID not in seen:
                seen.add(header.SOPInstanceUID)
                series[header.SeriesInstanceUID].headers.append(header)
    return list(series.values())


def _check_whole(header: Dataset, pixels_at: int, path: Path) -> None:
    """GDCM pads a short image without failing."""
    syntax, size = header.file_meta.get("TransferSyntaxUID"), path.stat().st_size
    if syntax is not None and syntax.is_deflated:
        return
    if syntax is not None and syntax.is_encapsulated:
        with path.open("rb") as file:
            file.seek(max(pixels_at, size - 65536))
            whole = _END_OF_FRAGMENTS in file.read()
    else:
        pixels = header.Rows * header.Columns * int(header.get("NumberOfFrames") or 1)
        whole = size - pixels_at >= 8 + pixels * header.BitsAllocated // 8
    if not whole:
        raise EOFError("its pixels end early")


def choose_series(place: object, found: Sequence[Series], modality: str = "", names: Sequence[str] = ()) -> Series:
    """The one series that fits. `modality` and `names` narrow the choice where there is one to make."""
    fitting = [one for one in found if one.modality == modality] or list(found)
    for name in names:
        fitting = [one for one in fitting if one.is_called(name)] or fitting
    if len(fitting) == 1:
        return fitting[0]
    if not fitting:
        raise UserError(f"{place} holds no MR or CT images in DICOM. Check the path.")
    raise UserError(
        f"{place} holds several series that could be meant: {'; '.join(map(str, fitting))}. Choose with --series and "
        "a number or part of a description, or give one of the series' files in place of the folder."
    )
