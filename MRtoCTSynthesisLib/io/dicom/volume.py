"""Putting the frames of a DICOM series together into a regular volume."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np
import SimpleITK as sitk
from pydicom.dataset import Dataset
from pydicom.pixels.utils import pixel_array
from scipy import ndimage

from ...core.errors import UserError
from ...core.findings import Finding, Kind
from ...core.geometry import AIR_HU, Grid
from ...core.parallel import parallel_map
from ..limits import check_size
from ..stamps import set_origin
from .files import Series, blaming, choose_series, find_series, read_header
from .origin import origin_in_header

SOURCE_KEY = "mr2ct_dicom_file"
_TOLERANCE_MM = 0.05
_WIDEST_GAP_MM = 12.0


@dataclass(frozen=True)
class _Frame:
    header: Dataset
    number: int | None  # Within a multi-frame file.

    def value(self, group: str, keyword: str) -> Any:
        if self.number is None:
            return self.header.get(keyword)
        own, shared = (
            self.header.PerFrameFunctionalGroupsSequence,
            self.header.get("SharedFunctionalGroupsSequence", []),
        )
        return next((groups[group][0].get(keyword) for groups in (own[self.number], *shared) if group in groups), None)


def series_at(path: Path, modality: str = "", names: tuple[str, ...] = ()) -> Series:
    """The series in a folder, or the one that a file belongs to."""
    if path.is_dir():
        return choose_series(path, find_series(path), modality, names)
    uid = read_header(path).get("SeriesInstanceUID")
    return choose_series(path, [one for one in find_series(path.parent, False) if one.first.SeriesInstanceUID == uid])


def source_header(image: sitk.Image) -> Dataset | None:
    """The header of a DICOM file that the image was read from."""
    return read_header(Path(unquote(image.GetMetaData(SOURCE_KEY)))) if image.HasMetaDataKey(SOURCE_KEY) else None


def set_source(image: sitk.Image, path: str | Path) -> None:
    image.SetMetaData(SOURCE_KEY, quote(str(Path(path).absolute())))


def read_series(series: Series) -> sitk.Image:
    with blaming(series.path):
        frames, positions, grid = _arrange(series)
        planes = _read_planes(frames)
        origin = origin_in_header(series.first)
    offsets = grid.indices(positions)
    strays = np.abs(offsets - [[0, 0, z] for z in range(len(frames))]).max(axis=0) * grid.spacing > _TOLERANCE_MM
    if strays.any():
        planes, grid = _regular(series, planes, offsets, grid)
    image = grid.image(planes)
    set_source(image, series.path)
    if strays[2]:
        origin = origin.with_findings([Finding(Kind.UNEVEN_SLICES)])
    set_origin(image, origin)
    return image


def _arrange(series: Series) -> tuple[list[_Frame], np.ndarray, Grid]:
    """The frames in order, their positions, and the grid that they would fill if they were regular."""
    if series.first.get("PhotometricInterpretation") != "MONOCHROME2" or "MOSAIC" in series.first.get("ImageType", ()):
        raise UserError(f"{series} is in colour, inverted or a mosaic. Give a plain greyscale series.")
    frames = []
    for header in series.headers:
        count = len(header.get("PerFrameFunctionalGroupsSequence", ()))
        frames += [_Frame(header, number) for number in range(count)] or [_Frame(header, None)]
    if len(frames) < 2:
        raise UserError(f"{series} is a single 2-D image. Give the folder of the whole series.")
    positions = np.array([frame.value("PlanePositionSequence", "ImagePositionPatient") for frame in frames], float)
    shapes = np.array(
        [
            (*frame.value("PlaneOrientationSequence", "ImageOrientationPatient"),
             *frame.value("PixelMeasuresSequence", "PixelSpacing"), frame.header.Rows, frame.header.Columns)
            for frame in frames
        ], float,
    )  # fmt: skip
    if np.ptp(shapes, axis=0).max() > 1e-3:
        raise UserError(f"{series} holds several volumes: its images differ in direction or size. Export one of them.")
    across, down = (axis / np.linalg.norm(axis) for axis in (shapes[0, :3], shapes[0, 3:6]))
    normal = np.cross(across, down)
    order = np.argsort(positions @ normal)
    gaps = np.diff(positions[order] @ normal)
    if gaps.min() < _TOLERANCE_MM:
        raise UserError(
            f"{series} holds several volumes (echoes, times or image types): {len(frames)} images at "
            f"{1 + np.count_nonzero(gaps >= _TOLERANCE_MM)} places. Export the one that you mean on its own."
        )
    if gaps.max() > max(_WIDEST_GAP_MM, 1.5 * np.median(gaps)):
        raise UserError(f"{series} has a gap of {gaps.max():.1f} mm between slices. Export it again, with all of them.")
    size, spacing = [int(shapes[0, 9]), int(shapes[0, 8]), len(frames)], [shapes[0, 7], shapes[0, 6], gaps.mean()]
    check_size(str(series), size, spacing)
    grid = Grid(np.array(size), np.array(spacing), positions[order[0]], np.stack([across, down, normal], axis=1))
    return [frames[index] for index in order], positions[order], grid


def _read_planes(frames: list[_Frame]) -> np.ndarray:
    """In the units that the rescale tags give."""
    files = {str(frame.header.filename) for frame in frames if frame.number is not None}
    stored = {name: pixel_array(name) for name in files}

    def read(frame: _Frame) -> np.ndarray:
        name = str(frame.header.filename)
        if frame.number is None:  # GDCM has the decoders that pydicom lacks, lossless JPEG among them.
            return sitk.GetArrayFromImage(sitk.ReadImage(name, sitk.sitkFloat32, "GDCMImageIO"))[0]
        slope, intercept = (
            frame.value("PixelValueTransformationSequence", f"Rescale{x}") for x in ("Slope", "Intercept")
        )
        plane = stored[name].reshape(-1, *stored[name].shape[-2:])[frame.number]
        return plane.astype(np.float32) * float(slope or 1) + float(intercept or 0)

    planes = np.stack(parallel_map(read, frames))
    with np.errstate(invalid="ignore"):
        compact = planes.astype(np.int16)
    return compact if np.array_equal(compact, planes) else planes


def _regular(series: Series, planes: np.ndarray, offsets: np.ndarray, grid: Grid) -> tuple[np.ndarray, Grid]:
    """A tilted gantry shifts each slice within its plane, and uneven spacing moves it along the normal."""
    heights = offsets[:, 2] * grid.spacing[2]
    count = round(heights[-1] / max(np.percentile(np.diff(heights), 25), 0.5)) + 1
    low, high = np.floor(offsets[:, :2].min(axis=0) + 0.01), np.ceil(offsets[:, :2].max(axis=0) - 0.01)
    size = np.array([*(grid.size[:2] + high - low), max(count, 2)], int)
    regular = Grid(
        size,
        np.array([*grid.spacing[:2], heights[-1] / (size[2] - 1)]),
        grid.points(np.array([*low, 0])),
        grid.direction,
    )
    check_size(str(series), size.tolist(), regular.spacing.tolist())
    blank = AIR_HU if series.modality == "CT" else 0

    def placed(index: int) -> np.ndarray:
        shift = (low - offsets[index, :2])[::-1].round(3)
        return ndimage.affine_transform(
            planes[index], [1, 1], shift, regular.shape[1:], np.float32, 1, "grid-constant", blank
        )

    def plane_at(height: float) -> np.ndarray:
        place = float(np.interp(height, heights, np.arange(len(heights))))
        below = min(int(place), len(heights) - 2)
        return (1 - (place - below)) * placed(below) + (place - below) * placed(below + 1)

    return np.stack(parallel_map(plane_at, np.linspace(0, heights[-1], size[2]))), regular
