"""Named regions: organs, targets, segments."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import SimpleITK as sitk

from ..errors import UserError
from ..geometry import Grid, resample, voxels_of
from .volumes import read_volume, volume_suffix


@dataclass(frozen=True)
class Structure:
    name: str
    mask: sitk.Image
    colour: tuple[float, ...] | None = None  # Red, green and blue, from 0 to 1.

    def on(self, grid: Grid, transform: sitk.Transform | None = None) -> sitk.Image:
        return resample(self.mask, grid, 0, transform, nearest=True)


def read_structures(path: str | Path) -> list[Structure]:
    """From a folder with one mask for each structure."""
    path = Path(path)
    files = sorted(file for file in path.iterdir() if volume_suffix(file)) if path.is_dir() else []
    if not files:
        raise UserError(f"{path} holds no structures. Give a folder of masks.")
    return [_read_mask(file) for file in files]


def _read_mask(path: Path) -> Structure:
    image = read_volume(path)
    stated = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    name = unquote(stated.get("structure_name", "")) or path.name[: -len(volume_suffix(path))]
    colour = tuple(map(float, stated.get("structure_colour", "").split())) or None
    return Structure(name, Grid.of(image).image(voxels_of(image) > 0), colour)
