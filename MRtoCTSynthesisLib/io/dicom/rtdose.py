"""Putting the planes of an RT Dose on a regular grid."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom.dataset import Dataset
from pydicom.uid import ImplicitVRLittleEndian
from scipy.interpolate import make_interp_spline

from ...core.errors import UserError
from ...core.geometry import Grid
from ..limits import check_size

_EVEN_GAPS_MM = 0.02  # Planes are evenly spaced if their gaps differ by less.
_SAME_Z_MM = 0.01
_AXIAL_COSINE = 0.999  # Planes are axial if the cosine between their normal and the z axis is larger.


def dose_image(dataset: Dataset, path: Path) -> sitk.Image:
    """The dose grid of an RT Dose. Unevenly spaced planes are interpolated linearly, at about their smallest gap.

    Args:
        dataset: The whole object, with its pixels.
        path: What an error calls the file.

    Returns:
        The dose as float32, in the object's own units.

    Raises:
        UserError: The object holds no 3-D dose, or too large a one.
    """
    if int(dataset.get("NumberOfFrames") or 1) < 2 or dataset.get("DoseType") == "ERROR":
        raise UserError(f"{path} holds no 3-D dose. Export the dose as a volume.")
    along_row, along_column = np.reshape(np.array(dataset.ImageOrientationPatient, float), (2, 3))
    normal = np.cross(along_row, along_column)
    corner = np.array(dataset.ImagePositionPatient, float)
    offsets = _plane_offsets(dataset, corner, normal)
    order = np.argsort(offsets)
    gaps = np.diff(offsets[order])
    depth = float(np.ptp(offsets))

    is_even = np.ptp(gaps) < _EVEN_GAPS_MM
    plane_count = len(offsets) if is_even else round(depth / gaps.min()) + 1
    size = [dataset.Columns, dataset.Rows, plane_count]
    pixel_spacing = [float(step) for step in dataset.PixelSpacing[::-1]]  # DICOM gives y before x.
    spacing = [*pixel_spacing, depth / (plane_count - 1)]
    check_size(str(path), size, spacing)

    dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)  # pydicom decodes nothing without one.
    voxels = dataset.pixel_array[order] * float(dataset.DoseGridScaling)
    if not is_even:
        dose_at = make_interp_spline(offsets[order], voxels, k=1)
        voxels = dose_at(np.linspace(offsets.min(), offsets.max(), plane_count))
    direction = np.stack([along_row, along_column, normal], axis=1)
    grid = Grid(np.array(size), np.array(spacing), corner + offsets.min() * normal, direction)
    return grid.image(voxels.astype(np.float32))


def _plane_offsets(dataset: Dataset, corner: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """How far each plane lies from the first one's corner, in millimetres along the normal."""
    # Offsets start at zero and run along the normal, or they are the planes' own z (PS3.3 C.8.8.3.2).
    offsets = np.array(dataset.GridFrameOffsetVector, float)
    starts_at_corner_z = offsets[0] != 0 and abs(offsets[0] - corner[2]) < _SAME_Z_MM
    if starts_at_corner_z and abs(normal[2]) > _AXIAL_COSINE:
        return (offsets - corner[2]) * normal[2]
    return offsets
