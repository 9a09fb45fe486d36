"""The model file: a zip of card.json and .npy arrays. Nothing in it is executed.

The readers return every file as if it had the present format; `model_upgrades` says how older ones differ.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import UserError
from .atomic import check_writable, whole_output
from .model_upgrades import upgraded_arrays, upgraded_card
from .volumes import volume_suffix

FORMAT = "mr2ct-model"
FORMAT_VERSION = 3

# A small zip can unpack to any size, so a damaged one could otherwise fill the memory.
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_CARD_BYTES = 16 * 2**20
_MAX_ARRAY_BYTES = 0.99 * MAX_UNPACKED_BYTES  # When saving. It leaves room for the arrays' headers.

_CARD = "card.json"
_ARRAY_SUFFIX = ".npy"
_FASTEST_COMPRESSION = 1
# What reading a file with malformed contents can raise.
_DAMAGE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
)


def check_model_output(path: Path) -> None:
    """Check, before the training starts, that a model can be saved under this name.

    Raises:
        UserError: If it is the name of an image or a table, or cannot be written.
    """
    if volume_suffix(path) or path.suffix.lower() in (".csv", ".dcm"):
        raise UserError(f"{path} is the name of a data file. Name the model as in site.mr2ct.")
    check_writable(path)


def qc_folder_of(model: Path) -> Path:
    """The folder beside a model that holds the pictures for checking its training cases."""
    return model.with_name(f"{model.stem}-qc")


def write_model_file(path: str | Path, card: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    """Save a model. The file appears only when it is whole.

    Args:
        path: Where to save it.
        card: The model card, as JSON values. The format and its version are added.
        arrays: The numeric arrays, by name.

    Raises:
        UserError: If the model would be too large to load, or the file cannot be written.
    """
    if sum(array.nbytes for array in arrays.values()) > _MAX_ARRAY_BYTES:
        raise UserError(f"The model is over the limit of {MAX_UNPACKED_BYTES >> 30} GB. Use fewer or cropped cases.")
    card_text = json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION, **card}, indent=1)
    # Entries opened by name carry a fixed date, so the same model is the same bytes.
    with (
        whole_output(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=_FASTEST_COMPRESSION) as file,
    ):
        with file.open(_CARD, "w") as entry:
            entry.write(card_text.encode())
        for name, array in arrays.items():
            with file.open(name + _ARRAY_SUFFIX, "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, array, version=(1, 0), allow_pickle=False)


@contextmanager
def blaming_model(path: str | Path) -> Iterator[None]:
    """Enclose code that reads a model's contents, so that whatever damage raises becomes one UserError."""
    try:
        yield
    except _DAMAGE_ERRORS as error:
        raise UserError(f"{path} is cut short, damaged or not an mr2ct model ({error}). Copy it again.") from error
    except OSError as error:
        raise UserError(f"Cannot read the model {path}: {error.strerror or error}. Check the path.") from error


def read_card_entry(path: str | Path) -> dict[str, Any]:
    """Read a model's card as JSON values, without the format and its version.

    Raises:
        UserError: If the file cannot be read, is no model, or comes from a newer mr2ct.
    """
    with blaming_model(path), zipfile.ZipFile(path) as file:
        card, _ = _read_card(file, path)
        return card


def read_arrays(path: str | Path) -> dict[str, np.ndarray]:
    """Read a model's arrays, by name. Their contents are for the model's method to check.

    Raises:
        UserError: If the file cannot be read, is damaged or too large, or comes from a newer mr2ct.
    """
    with blaming_model(path), zipfile.ZipFile(path) as file:
        card, version = _read_card(file, path)
        entries = [entry for entry in file.infolist() if entry.filename.endswith(_ARRAY_SUFFIX)]
        if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
            raise UserError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB for a model.")
        arrays = {entry.filename.removesuffix(_ARRAY_SUFFIX): _read_array(file, entry) for entry in entries}
        return upgraded_arrays(arrays, card, version)


def stored_float(arrays: Mapping[str, np.ndarray], name: str, limits: tuple[float, float]) -> float:
    """Take a single number from a model's arrays.

    Args:
        arrays: What `read_arrays` returned.
        name: The number's entry.
        limits: The least and the greatest value that it may have.

    Raises:
        KeyError: If it is missing.
        ValueError: If it is not one number within the limits.
    """
    array = arrays[name]
    is_number = array.shape == () and array.dtype.kind in "iuf"
    if not (is_number and limits[0] <= float(array) <= limits[1]):
        raise ValueError(f"its {name} is not a number from {limits[0]:g} to {limits[1]:g}")
    return float(array)


def stored_integer(arrays: Mapping[str, np.ndarray], name: str, limits: tuple[int, int]) -> int:
    """Like `stored_float`, for a whole number."""
    number = stored_float(arrays, name, limits)
    if not number.is_integer():
        raise ValueError(f"its {name} is not a whole number")
    return int(number)


def _read_card(file: zipfile.ZipFile, path: str | Path) -> tuple[dict[str, Any], int]:
    """The card in the present format, and the version of the format that the file was saved in."""
    if file.getinfo(_CARD).file_size > MAX_CARD_BYTES:
        raise ValueError("its card is too large")
    card = json.loads(file.read(_CARD))
    if card.pop("format") != FORMAT:
        raise ValueError("it has another format")
    version = card.pop("format_version")
    if version > FORMAT_VERSION:
        raise UserError(
            f"{path} was saved by a newer mr2ct (format {version}; this one reads {FORMAT_VERSION}). Upgrade mr2ct."
        )
    return upgraded_card(card, version), version


def _read_array(file: zipfile.ZipFile, entry: zipfile.ZipInfo) -> np.ndarray:
    """NumPy allocates whatever a header claims, so the claim is checked first."""
    with file.open(entry) as stream:
        np.lib.format.read_magic(stream)
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        if np.prod(shape, dtype=float) * dtype.itemsize > entry.file_size:
            raise ValueError(f"{entry.filename} is shorter than its header says")
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)
