"""Reading structures from an RTSTRUCT, a label map or a folder of masks."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote, unquote

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import Grid, voxels_of
from ..core.structures import Colour, MaskStructure, Structure
from .dicom.rtstruct import read_rtstruct
from .stamps import origin_of
from .volumes import read_volume, volume_suffix

Structures: TypeAlias = str | Path | Sequence[Structure]  # A path, or what has been read from one.

MAX_LABELS = 256  # An image with more values is taken for a scan that was given by mistake.
_NAME_KEY = "structure_name"  # In a mask's metadata.
_COLOUR_KEY = "structure_colour"


def read_structures(path: str | Path) -> list[Structure]:
    """Read organs, targets or other named regions.

    A mask is named after its file. A label map gives a structure for each label, with the name that a Slicer
    segmentation states, or else the file's name and the label. Of an RTSTRUCT, points and open lines are passed over.

    Args:
        path: An RTSTRUCT, a mask or a label map, a folder of masks, or a DICOM folder that holds only one RTSTRUCT.

    Returns:
        The structures. Each has a `name` and a `colour`, and its `on(grid)` gives it as a mask.

    Raises:
        UserError: A file cannot be read, or does not hold structures.

    Example:
        >>> import tempfile
        >>> labels = sitk.Image(8, 8, 8, sitk.sitkUInt8)
        >>> labels[2, 2, 2] = 1
        >>> labels[5, 5, 5] = 2
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     sitk.WriteImage(labels, f"{folder}/organs.nrrd")
        ...     structures = read_structures(f"{folder}/organs.nrrd")
        >>> [structure.name for structure in structures]
        ['organs 1', 'organs 2']
    """
    path = Path(path)
    if path.is_dir():
        volume_files = sorted(file for file in path.iterdir() if volume_suffix(file))
        if volume_files:
            return [structure for file in volume_files for structure in _read_label_map(file)]
    if volume_suffix(path):
        return _read_label_map(path)
    return list(read_rtstruct(path))


def structures_of(given: Structures) -> list[Structure]:
    """Read the structures, unless they have been read already."""
    return read_structures(given) if isinstance(given, str | Path) else list(given)


def label_mask(mask: sitk.Image, name: str, colour: Colour) -> None:
    """Put a structure's name and colour into its mask's metadata, so that they survive a NRRD file."""
    mask.SetMetaData(_NAME_KEY, quote(name))
    mask.SetMetaData(_COLOUR_KEY, " ".join(f"{channel:.4f}" for channel in colour))


def _read_label_map(path: Path) -> list[Structure]:
    """A structure for each value other than zero. A mask is a label map with one."""
    image = read_volume(path)
    metadata = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    file_stem = path.name[: -len(volume_suffix(path))]
    map_name = unquote(metadata.get(_NAME_KEY, "")) or file_stem
    colour = tuple(float(channel) for channel in metadata.get(_COLOUR_KEY, "").split()) or None
    segment_names = _segment_names(metadata)
    voxels = voxels_of(image)
    labels = _labels_in(voxels, path)

    structures: list[Structure] = []
    for label in labels:
        default_name = map_name if len(labels) == 1 else f"{map_name} {label:g}"
        name = segment_names.get(f"{label:g}") or default_name
        mask = Grid.of(image).image(voxels == label)
        structures.append(MaskStructure(name, mask, colour, origin_of(image)))
    return structures


def _labels_in(voxels: np.ndarray, path: Path) -> np.ndarray:
    labels = np.unique(voxels[voxels != 0])
    if len(labels) > MAX_LABELS or (labels != np.rint(labels)).any():
        raise UserError(f"{path} is not a label map, which has up to {MAX_LABELS} whole values. Give the structures.")
    if len(labels) == 0:  # An empty mask is still a structure.
        return np.ones(1, voxels.dtype)
    return labels


def _segment_names(metadata: dict[str, str]) -> dict[str, str | None]:
    """The name of each label, from a Slicer segmentation's keys: Segment0_LabelValue, Segment0_Name and so on."""
    return {
        label: metadata.get(key.replace("LabelValue", "Name"))
        for key, label in metadata.items()
        if key.endswith("_LabelValue")
    }
