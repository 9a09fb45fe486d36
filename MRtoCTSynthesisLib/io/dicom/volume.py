"""Reading a DICOM series as a regular volume, which remembers the file that it came from."""

from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
import SimpleITK as sitk
from pydicom.dataset import Dataset

from ...core.findings import Finding, Kind
from ...core.geometry import Grid
from ..stamps import set_origin
from .files import Series, blaming, choose_series, find_series, read_header
from .frames import POSITION_TOLERANCE_MM, read_planes, stack_of
from .origin import origin_in_header
from .regridding import on_regular_grid

SOURCE_KEY = "mr2ct_dicom_file"  # In an image's metadata: the path of one of the files that it was read from.


def series_at(path: Path, modality: str = "", names: tuple[str, ...] = ()) -> Series:
    """Find the series in a folder, or the one that a file belongs to.

    Args:
        path: A folder, which is searched with its sub-folders, or any one file of a series.
        modality: "MR" or "CT", to choose among a folder's series.
        names: Series numbers or parts of descriptions, to choose further.

    Raises:
        UserError: No series fits, several do, or a file is damaged.
    """
    if path.is_dir():
        return choose_series(path, find_series(path), modality, names)
    uid = read_header(path).get("SeriesInstanceUID")
    beside_it = find_series(path.parent, nested=False)
    return choose_series(path, [series for series in beside_it if series.first.SeriesInstanceUID == uid])


def source_header(image: sitk.Image) -> Dataset | None:
    """The header of a DICOM file that the image was read from, or None if it was not read from DICOM."""
    if not image.HasMetaDataKey(SOURCE_KEY):
        return None
    return read_header(Path(unquote(image.GetMetaData(SOURCE_KEY))))


def set_source(image: sitk.Image, path: str | Path) -> None:
    """Note in an image's metadata which DICOM file it was read from, for `source_header`."""
    image.SetMetaData(SOURCE_KEY, quote(str(Path(path).absolute())))


def read_series(series: Series) -> sitk.Image:
    """Read the pixels of a series. Slices from a tilted gantry or at uneven distances are resampled.

    Returns:
        The volume, with its origin and its source file. Uneven slices are among the origin's findings.

    Raises:
        UserError: A file is damaged, or the series is not one greyscale volume.
    """
    with blaming(series.path):
        stack = stack_of(series)
        planes = read_planes(stack.frames)
        origin = origin_in_header(series.first)
    grid = stack.grid
    corners = grid.indices(stack.positions)
    off_grid_x, off_grid_y, off_grid_z = _largest_deviation_mm(corners, grid) > POSITION_TOLERANCE_MM
    if off_grid_x or off_grid_y or off_grid_z:
        planes, grid = on_regular_grid(series, planes, corners, grid)
    if off_grid_z:
        origin = origin.with_findings([Finding(Kind.UNEVEN_SLICES)])
    image = grid.image(planes)
    set_source(image, series.path)
    set_origin(image, origin)
    return image


def _largest_deviation_mm(corners: np.ndarray, grid: Grid) -> np.ndarray:
    """Along each axis of the grid, how far any slice lies from its place. `corners` are continuous indices."""
    regular_corners = [[0, 0, z] for z in range(len(corners))]
    return np.abs(corners - regular_corners).max(axis=0) * grid.spacing
