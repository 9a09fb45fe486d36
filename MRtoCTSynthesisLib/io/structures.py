"""Reading structures from an RTSTRUCT, a label map or a folder of masks."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote, unquote

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import Grid, voxels_of
from ..core.structures import MaskStructure, Structure
from .dicom.rtstruct import read_rtstruct
from .stamps import origin_of
from .volumes import read_volume, volume_suffix

MAX_LABELS = 256
Structures: TypeAlias = str | Path | Sequence[Structure]  # A path, or what has been read from one.


def read_structures(path: str | Path) -> list[Structure]:
    path = Path(path)
    if path.is_dir() and (files := sorted(filter(volume_suffix, path.iterdir()))):
        return [structure for file in files for structure in _read_labels(file)]
    return _read_labels(path) if volume_suffix(path) else list(read_rtstruct(path))


def structures_of(given: Structures) -> list[Structure]:
    """Read the structures, unless they have been read already."""
    return read_structures(given) if isinstance(given, str | Path) else list(given)


def label_mask(mask: sitk.Image, name: str, colour: tuple[float, ...]) -> None:
    """So that the structure keeps them on its way through a NRRD file."""
    mask.SetMetaData("structure_name", quote(name))
    mask.SetMetaData("structure_colour", " ".join(f"{band:.4f}" for band in colour))


def _read_labels(path: Path) -> list[Structure]:
    """A mask is named after its file. A map of several labels gives a structure for each."""
    image = read_volume(path)
    stated = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    name = unquote(stated.get("structure_name", "")) or path.name[: -len(volume_suffix(path))]
    colour = tuple(map(float, stated.get("structure_colour", "").split())) or None
    voxels = voxels_of(image)
    labels = np.unique(voxels[voxels != 0])
    if len(labels) > MAX_LABELS or (labels != np.rint(labels)).any():
        raise UserError(f"{path} is not a label map, which has up to {MAX_LABELS} whole values. Give the structures.")
    names = {
        stated[key]: stated.get(key.replace("LabelValue", "Name")) for key in stated if key.endswith("_LabelValue")
    }
    return [
        MaskStructure(
            names.get(f"{label:g}") or (name if len(labels) < 2 else f"{name} {label:g}"),
            Grid.of(image).image(voxels == label), colour, origin_of(image),
        )
        for label in (labels if len(labels) else [1])
    ]  # fmt: skip
