"""Opening an RT object: a structure set, a plan or a dose."""

from pathlib import Path

import pydicom
from pydicom.dataelem import RawDataElement
from pydicom.dataset import Dataset

from ...core.errors import UserError
from .files import blaming, dicom_files, is_dicom, read_header

_DEFERRED_SIZE = "64 MB"  # A larger element is read only when it is used, and so after its size has been checked.
_UNDEFINED_LENGTH = 0xFFFFFFFF
_FILES_IN_MESSAGE = 5


def read_rt_object(path: Path, modality: str) -> Dataset:
    """Read a whole RT object. Use the result within `blaming`.

    Args:
        path: The file, or a folder that holds only one object of this modality.
        modality: "RTSTRUCT", "RTPLAN" or "RTDOSE".

    Raises:
        UserError: There is no such object, there are several, or the file is damaged.
    """
    if path.is_dir():
        path = _only_file_in(path, modality)
    if not is_dicom(path):
        raise UserError(f"{path} is missing or is not DICOM. Give an {modality} file.")
    with blaming(path):
        dataset = pydicom.dcmread(path, force=True, defer_size=_DEFERRED_SIZE)
        _check_last_element(dataset, path)
        if dataset.get("Modality") != modality:
            stated = dataset.get("Modality", "of no modality")
            raise UserError(f"{path} is {stated}, not {modality}. Give the right file.")
    return dataset


def _only_file_in(folder: Path, modality: str) -> Path:
    found = [file for file in dicom_files(folder) if read_header(file).get("Modality") == modality]
    if len(found) != 1:
        examples = ", ".join(map(str, found[:_FILES_IN_MESSAGE]))
        raise UserError(f"{folder} holds {len(found)} {modality} files. Give one: {examples}")
    return found[0]


def _check_last_element(dataset: Dataset, path: Path) -> None:
    """In a file that was cut short, the last element claims more bytes than there are."""
    last = dataset.get_item(max(dataset.keys()), keep_deferred=True)
    if isinstance(last, RawDataElement) and last.length != _UNDEFINED_LENGTH:
        bytes_left = path.stat().st_size - last.value_tell
        if bytes_left < last.length:
            raise EOFError("it ends early")
