"""The frames of a DICOM series: putting them in order, and reading their pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import SimpleITK as sitk
from pydicom.dataset import Dataset
from pydicom.pixels.utils import pixel_array

from ...core.errors import UserError
from ...core.geometry import Grid
from ...core.parallel import parallel_map
from ..limits import check_size
from .files import Series

POSITION_TOLERANCE_MM = 0.05  # Positions that differ by less are the same.
_LAYOUT_TOLERANCE = 1e-3  # By how much the frames' direction cosines and pixel spacings in millimetres may differ.
# Slices are taken to be missing where a gap exceeds both of these.
_WIDEST_GAP_MM = 12.0
_WIDEST_GAP_OVER_MEDIAN = 1.5


@dataclass(frozen=True)
class Frame:
    """One 2-D image: a classic file, or one of the many in an enhanced (multi-frame) file.

    Attributes:
        header: Of its file.
        number: Its place in an enhanced file, from 0. None for a classic file.
    """

    header: Dataset
    number: int | None

    @property
    def filename(self) -> str:
        """The path of its file."""
        return str(self.header.filename)

    def value(self, group: str, keyword: str) -> Any:
        """The value of an element for this frame, or None.

        Args:
            group: The functional group in which an enhanced file keeps it, for this frame alone or for all.
            keyword: The element's DICOM keyword.
        """
        if self.number is None:
            return self.header.get(keyword)
        own = self.header.PerFrameFunctionalGroupsSequence[self.number]
        shared = self.header.get("SharedFunctionalGroupsSequence", [])
        for groups in (own, *shared):
            if group in groups:
                return groups[group][0].get(keyword)
        return None


@dataclass(frozen=True)
class Stack:
    """The frames of one volume, in order along their normal.

    Attributes:
        frames: From the lowest up.
        positions: (frames, 3) patient coordinates of each frame's first pixel, in millimetres.
        grid: The grid that the frames would fill if they were evenly spaced and straight above one another.
    """

    frames: list[Frame]
    positions: np.ndarray
    grid: Grid


def stack_of(series: Series) -> Stack:
    """Put a series' frames in order, from their headers alone.

    Raises:
        UserError: The series is not one greyscale volume, lacks slices or is too large.
    """
    frames = _frames_of(series)
    positions = np.array([frame.value("PlanePositionSequence", "ImagePositionPatient") for frame in frames], float)
    layouts = np.array([_layout(frame) for frame in frames], float)
    if np.ptp(layouts, axis=0).max() > _LAYOUT_TOLERANCE:
        raise UserError(f"{series} holds several volumes: its images differ in direction or size. Export one of them.")
    along_row = _unit_vector(layouts[0, :3])
    along_column = _unit_vector(layouts[0, 3:6])
    y_spacing, x_spacing, rows, columns = layouts[0, 6:10]

    normal = np.cross(along_row, along_column)
    order = np.argsort(positions @ normal)
    positions = positions[order]
    gaps = np.diff(positions @ normal)
    _check_gaps(series, gaps)

    size = [int(columns), int(rows), len(frames)]
    spacing = [x_spacing, y_spacing, gaps.mean()]
    check_size(str(series), size, spacing)
    direction = np.stack([along_row, along_column, normal], axis=1)
    grid = Grid(np.array(size), np.array(spacing), positions[0], direction)
    return Stack([frames[index] for index in order], positions, grid)


def _frames_of(series: Series) -> list[Frame]:
    is_greyscale = series.first.get("PhotometricInterpretation") == "MONOCHROME2"
    if not is_greyscale or "MOSAIC" in series.first.get("ImageType", ()):
        raise UserError(f"{series} is in colour, inverted or a mosaic. Give a plain greyscale series.")
    frames = []
    for header in series.headers:
        count = len(header.get("PerFrameFunctionalGroupsSequence", ()))
        if count:
            frames += [Frame(header, number) for number in range(count)]
        else:
            frames.append(Frame(header, None))
    if len(frames) < 2:
        raise UserError(f"{series} is a single 2-D image. Give the folder of the whole series.")
    return frames


def _layout(frame: Frame) -> list[float]:
    """What all frames of a volume share: six direction cosines, two pixel spacings, the rows and the columns."""
    orientation = frame.value("PlaneOrientationSequence", "ImageOrientationPatient")
    pixel_spacing = frame.value("PixelMeasuresSequence", "PixelSpacing")
    return [*orientation, *pixel_spacing, frame.header.Rows, frame.header.Columns]


def _unit_vector(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)


def _check_gaps(series: Series, gaps: np.ndarray) -> None:
    if gaps.min() < POSITION_TOLERANCE_MM:
        places = 1 + np.count_nonzero(gaps >= POSITION_TOLERANCE_MM)
        raise UserError(
            f"{series} holds several volumes (echoes, times or image types): {len(gaps) + 1} images at "
            f"{places} places. Export the one that you mean on its own."
        )
    if gaps.max() > max(_WIDEST_GAP_MM, _WIDEST_GAP_OVER_MEDIAN * np.median(gaps)):
        raise UserError(f"{series} has a gap of {gaps.max():.1f} mm between slices. Export it again, with all of them.")


def read_planes(frames: Sequence[Frame]) -> np.ndarray:
    """Read the frames' pixels, in the units that their rescale slope and intercept give: HU for a CT.

    Returns:
        (frames, rows, columns), as int16 if that loses nothing and otherwise as float32.
    """
    enhanced_files = {frame.filename for frame in frames if frame.number is not None}
    stored = {filename: pixel_array(filename) for filename in enhanced_files}

    def read(frame: Frame) -> np.ndarray:
        if frame.number is None:
            return _read_classic_file(frame.filename)
        return _rescaled_plane(frame, stored[frame.filename])

    planes = np.stack(parallel_map(read, frames))
    with np.errstate(invalid="ignore"):  # A value that does not fit is found by the comparison.
        compact = planes.astype(np.int16)
    return compact if np.array_equal(compact, planes) else planes


def _read_classic_file(filename: str) -> np.ndarray:
    """GDCM rescales by itself, and has the decoders that pydicom lacks, lossless JPEG among them."""
    image = sitk.ReadImage(filename, sitk.sitkFloat32, "GDCMImageIO")
    return sitk.GetArrayFromImage(image)[0]


def _rescaled_plane(frame: Frame, stored: np.ndarray) -> np.ndarray:
    """One frame out of the stored values of a whole enhanced file."""
    slope = frame.value("PixelValueTransformationSequence", "RescaleSlope")
    intercept = frame.value("PixelValueTransformationSequence", "RescaleIntercept")
    planes = stored.reshape(-1, *stored.shape[-2:])  # A file of one frame comes without the first axis.
    return planes[frame.number].astype(np.float32) * float(slope or 1) + float(intercept or 0)
