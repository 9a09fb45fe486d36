"""The model file: a zip of card.json and .npy arrays. Nothing in it is executed."""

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
from .volumes import volume_suffix

FORMAT = "mr2ct-model"
FORMAT_VERSION = 2
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_CARD_BYTES = 16 * 2**20
_CARD = "card.json"


def check_model_output(path: Path) -> None:
    if volume_suffix(path) or path.suffix.lower() in (".csv", ".dcm"):
        raise UserError(f"{path} is the name of a data file. Name the model as in site.mr2ct.")
    check_writable(path)


def qc_folder_of(model: Path) -> Path:
    return model.with_name(f"{model.stem}-qc")


def write_model_file(path: str | Path, card: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> None:
    if sum(array.nbytes for array in arrays.values()) > 0.99 * MAX_UNPACKED_BYTES:
        raise UserError(f"The model is over the limit of {MAX_UNPACKED_BYTES >> 30} GB. Use fewer or cropped cases.")
    # Entries opened by name carry a fixed date, so the same model is the same bytes.
    with (
        whole_output(path) as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file,
    ):
        with file.open(_CARD, "w") as entry:
            entry.write(json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION, **card}, indent=1).encode())
        for name, array in arrays.items():
            with file.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.lib.format.write_array(entry, array, version=(1, 0), allow_pickle=False)


@contextmanager
def blaming_model(path: str | Path) -> Iterator[None]:
    """Turn whatever malformed contents raise into one message."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise UserError(f"{path} is cut short, damaged or not an mr2ct model ({error}). Copy it again.") from error
    except OSError as error:
        raise UserError(f"Cannot read the model {path}: {error.strerror or error}. Check the path.") from error


def read_card_entry(path: str | Path) -> dict[str, Any]:
    with blaming_model(path), zipfile.ZipFile(path) as file:
        if file.getinfo(_CARD).file_size > MAX_CARD_BYTES:
            raise ValueError("its card is too large")
        card: dict[str, Any] = json.loads(file.read(_CARD))
        if card.pop("format") != FORMAT:
            raise ValueError("it has another format")
        if (version := card.pop("format_version")) > FORMAT_VERSION:
            raise UserError(
                f"{path} was saved by a newer mr2ct (format {version}; this one reads {FORMAT_VERSION}). Upgrade mr2ct."
            )
        if version == 1:  # Its forests had no learned filters.
            card["settings"]["filter_steps"] = 0
        return card


def read_arrays(path: str | Path) -> dict[str, np.ndarray]:
    with blaming_model(path), zipfile.ZipFile(path) as file:
        entries = [entry for entry in file.infolist() if entry.filename.endswith(".npy")]
        if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
            raise UserError(f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB for a model.")
        return {entry.filename.removesuffix(".npy"): _read_array(file, entry) for entry in entries}


def _read_array(file: zipfile.ZipFile, entry: zipfile.ZipInfo) -> np.ndarray:
    with file.open(entry) as stream:
        np.lib.format.read_magic(stream)
        shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
        if np.prod(shape, dtype=float) * dtype.itemsize > entry.file_size:
            raise ValueError(f"{entry.filename} is shorter than its header says")
        stream.seek(0)
        return np.lib.format.read_array(stream, allow_pickle=False)
