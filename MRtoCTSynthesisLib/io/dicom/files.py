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

MANUFACTURER = "MRtoCTSynthesis"  # As our own exports state it.
MAX_FILES = 500_000  # Ends the search of a folder that holds far more than a cohort.
_PATIENT_ID_TAG = 0x00100020
_PREAMBLE_BYTES = 128
_PREFIX = b"DICM"  # Follows the preamble.
_FIRST_GROUPS = (b"\x02\x00", b"\x08\x00")  # Groups 2 and 8, little-endian.
_ELEMENT_HEADER_BYTES = 8  # The least that comes before an element's value: its tag and its length.
_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0"  # The tag that closes compressed pixels.
_TAIL_BYTES = 2**16  # That tag is looked for in so many bytes at the end of a file.

# Real files break many small rules on values, and these warnings would quote the values.
warnings.filterwarnings("ignore", "The value length|Invalid value for VR", module="pydicom")


@dataclass
class Series:
    """The images of one series, without their pixels.

    Attributes:
        headers: One for each file, in the order in which they were found. Each knows its `filename`.
    """

    headers: list[Dataset] = field(default_factory=list)

    @property
    def first(self) -> Dataset:
        """The header that stands for the whole series."""
        return self.headers[0]

    @property
    def path(self) -> Path:
        """The file of the first header."""
        return Path(str(self.first.filename))

    @property
    def patient(self) -> str:
        """The patient, as `patient_of` names them."""
        return patient_of(self.first)

    @property
    def modality(self) -> str:
        """The modality, such as "MR" or "CT"."""
        return str(self.first.get("Modality", ""))

    @property
    def is_synthetic(self) -> bool:
        """Whether this program exported the series."""
        return bool(self.first.get("Manufacturer") == MANUFACTURER)

    def is_called(self, text: str) -> bool:
        """Whether the text is part of the series' description, in any letter case, or is its number."""
        description = str(self.first.get("SeriesDescription", ""))
        return text.lower() in description.lower() or text == str(self.first.get("SeriesNumber"))

    def __str__(self) -> str:
        name = f'series {self.first.get("SeriesNumber")} "{self.first.get("SeriesDescription", "")}"'
        return f"{self.modality} {name} ({len(self.headers)} files, such as {self.path})"


def patient_of(header: Dataset) -> str:
    """The patient's ID or, failing that, their name. Empty if the header has neither."""
    return str(header.get("PatientID") or header.get("PatientName") or "").strip()


def is_dicom(path: Path) -> bool:
    """Whether a file starts as DICOM does. False if it cannot be read."""
    try:
        with path.open("rb") as file:
            start = file.read(_PREAMBLE_BYTES + len(_PREFIX))
    except OSError:
        return False
    # Older systems leave out the preamble, and start with the first element.
    return start[_PREAMBLE_BYTES:] == _PREFIX or start.startswith(_FIRST_GROUPS)


@contextmanager
def blaming(path: object) -> Iterator[None]:
    """Turn a failure within the block into a `UserError` that calls this file damaged.

    pydicom parses values on first use, so whatever reads a dataset can meet the damage.
    """
    try:
        yield
    except (UserError, MemoryError):
        raise
    except Exception as error:
        raise UserError(f"{path} is cut short, damaged or incomplete DICOM ({error}). Export it again.") from error


def read_header(path: Path) -> Dataset:
    """Read a DICOM file up to its pixels. Raises a `UserError` if it is damaged."""
    with blaming(path):
        return pydicom.dcmread(path, stop_before_pixels=True, force=True)


def patient_in(path: Path) -> str:
    """The patient of a file. This is several times as quick as reading the header, in which the patient comes early."""
    with blaming(path), path.open("rb") as file:
        start = read_partial(file, stop_when=lambda tag, *_: tag > _PATIENT_ID_TAG, force=True)
        return patient_of(start)


def dicom_files(folder: Path, nested: bool = True) -> Iterator[Path]:
    """Yield a folder's DICOM files, in the order of their names. Hidden files and folders are passed over.

    Args:
        folder: Where to look.
        nested: Whether to look in its sub-folders too.

    Raises:
        UserError: There are more than `MAX_FILES` files of any kind.
    """
    count = 0
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = _visible(subfolders) if nested else []  # The walk enters only those that stay in this list.
        count += len(names)
        if count > MAX_FILES:
            raise UserError(f"{folder} holds more than {MAX_FILES:,} files. Give a folder with only these patients.")
        paths = (Path(parent, name) for name in _visible(names))
        yield from filter(is_dicom, paths)


def _visible(names: Sequence[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))


def find_series(folder: Path, nested: bool = True) -> list[Series]:
    """Find a folder's MR and CT series. RT objects, localizers and second copies of an image are passed over.

    Args:
        folder: Where to look.
        nested: Whether to look in its sub-folders too.

    Raises:
        UserError: A file is damaged or cut short, or there are too many.
    """
    series_by_uid: defaultdict[str, Series] = defaultdict(Series)
    seen_images = set()
    for path in dicom_files(folder, nested):
        with blaming(path):
            header = _image_header(path)
            if header is None or "LOCALIZER" in header.get("ImageType", ()):
                continue
            if header.SOPInstanceUID not in seen_images:
                seen_images.add(header.SOPInstanceUID)
                series_by_uid[header.SeriesInstanceUID].headers.append(header)
    return list(series_by_uid.values())


def _image_header(path: Path) -> Dataset | None:
    """The header of an MR or CT image whose file is whole. None for any other object."""
    with path.open("rb") as file:
        header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        pixels_start = file.tell()
    if header.preamble is not None and not header:
        raise EOFError("its header ends early")
    sop_class = header.file_meta.get("MediaStorageSOPClassUID") or header.get("SOPClassUID")
    if sop_class is None or not ("CT Image" in sop_class.name or "MR Image" in sop_class.name):
        return None
    header.filename = str(path)
    if not _has_all_pixels(header, path, pixels_start):  # GDCM would pad a short image without failing.
        raise EOFError("its pixels end early")
    return header


def _has_all_pixels(header: Dataset, path: Path, pixels_start: int) -> bool:
    syntax = header.file_meta.get("TransferSyntaxUID")
    file_bytes = path.stat().st_size
    if syntax is not None and syntax.is_deflated:  # The whole file is compressed, so its length says nothing.
        return True
    if syntax is not None and syntax.is_encapsulated:
        with path.open("rb") as file:
            file.seek(max(pixels_start, file_bytes - _TAIL_BYTES))
            return _END_OF_FRAGMENTS in file.read()
    pixel_count = header.Rows * header.Columns * int(header.get("NumberOfFrames") or 1)
    pixel_bytes = pixel_count * header.BitsAllocated // 8
    return file_bytes - pixels_start >= _ELEMENT_HEADER_BYTES + pixel_bytes


def choose_series(place: object, found: Sequence[Series], modality: str = "", names: Sequence[str] = ()) -> Series:
    """Choose the one series that is meant. A modality or a name that fits none of them is ignored.

    Args:
        place: What an error calls the folder or the patient.
        found: The series to choose from.
        modality: "MR" or "CT".
        names: Series numbers or parts of descriptions. Each in turn narrows the choice.

    Raises:
        UserError: There is no series, or several are left.
    """
    fitting = [series for series in found if series.modality == modality] or list(found)
    for name in names:
        fitting = [series for series in fitting if series.is_called(name)] or fitting
    if len(fitting) == 1:
        return fitting[0]
    if not fitting:
        raise UserError(f"{place} holds no MR or CT images in DICOM. Check the path.")
    raise UserError(
        f"{place} holds several series that could be meant: {'; '.join(map(str, fitting))}. Choose with --series and "
        "a number or part of a description, or give one of the series' files in place of the folder."
    )
