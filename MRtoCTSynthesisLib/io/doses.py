"""Reading a dose, from RTDOSE or any volume."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from pydicom.uid import ImplicitVRLittleEndian
from scipy.interpolate import make_interp_spline

from ..core.errors import UserError
from ..core.geometry import Grid, voxels_of
from ..core.origin import Origin
from .dicom.files import blaming
from .dicom.origin import origin_in_header
from .dicom.rtstruct import read_rt_object
from .limits import check_size
from .stamps import origin_of
from .volumes import ImageSource, describe, read_volume, volume_suffix

STATED = ("dose_units", "dose_summation")  # Metadata keys, with the meaning of the DICOM tags.


@dataclass(frozen=True)
class Dose:
    """Empty texts mean that the file does not say."""

    image: sitk.Image  # float32
    units: str = ""
    summation: str = ""
    origin: Origin = field(default_factory=Origin)

    def check_frame(self, other: str, what: str) -> None:
        if self.origin.frame_of_reference and other and other != self.origin.frame_of_reference:
            raise UserError(
                f"{what} is in another frame of reference than the dose, so their coordinates do not match. "
                "Export both on the same image."
            )

    def check_comparable(self, other: "Dose") -> None:
        if self.summation and other.summation and self.summation != other.summation:
            raise UserError(
                f"One dose is for a {self.summation} and the other for a {other.summation}. Export both alike."
            )
        if (self.units == "RELATIVE") != (other.units == "RELATIVE"):
            raise UserError("One dose is in relative units and the other in Gy. Export both in Gy.")

    def in_gray(self, scale: float | None) -> "Dose":
        """`scale` is Gy for each stored unit."""
        if scale is None and self.units == "RELATIVE":
            raise UserError(
                "The dose is in relative units. Export it in Gy, or give the Gy for each unit as the scale."
            )
        if scale is not None and not 0 < scale < np.inf:
            raise UserError(f"The scale must be above zero, not {scale}.")
        return self if scale is None else replace(self, image=self.image * scale, units="GY")


def read_dose(source: ImageSource | Dose) -> Dose:
    if isinstance(source, Dose):
        return source
    if isinstance(source, sitk.Image) or volume_suffix(Path(str(source))):
        image = read_volume(source)
        units, summation = (image.GetMetaData(key) if image.HasMetaDataKey(key) else "" for key in STATED)
        dose = Dose(sitk.Cast(image, sitk.sitkFloat32), units, summation, origin_of(image))
    else:
        dose = _read_rtdose(Path(str(source)))
    voxels = voxels_of(dose.image)
    if not np.isfinite(voxels).all() or voxels.max() <= 0 or voxels.min() < -0.01 * voxels.max():
        raise UserError(
            f"{describe(source)} is not a dose: it is empty, negative or NaN. Check that it is the right image."
        )
    return dose


def _read_rtdose(path: Path) -> Dose:
    dataset = read_rt_object(path, "RTDOSE")
    with blaming(path):
        if int(dataset.get("NumberOfFrames") or 1) < 2 or dataset.get("DoseType") == "ERROR":
            raise UserError(f"{path} holds no 3-D dose. Export the dose as a volume.")
        across, down = np.reshape(np.array(dataset.ImageOrientationPatient, float), (2, 3))
        normal, origin = np.cross(across, down), np.array(dataset.ImagePositionPatient, float)
        # Offsets start at zero and run along the normal, or they are the planes' own z (PS3.3 C.8.8.3.2).
        offsets = np.array(dataset.GridFrameOffsetVector, float)
        if offsets[0] and abs(offsets[0] - origin[2]) < 0.01 and abs(normal[2]) > 0.999:
            offsets = (offsets - origin[2]) * normal[2]
        order = np.argsort(offsets)
        gaps = np.diff(offsets[order])
        count = len(offsets) if np.ptp(gaps) < 0.02 else round(np.ptp(offsets) / gaps.min()) + 1
        size = [dataset.Columns, dataset.Rows, count]
        spacing = [*map(float, dataset.PixelSpacing[::-1]), float(np.ptp(offsets)) / (count - 1)]
        check_size(str(path), size, spacing)
        dataset.file_meta.setdefault("TransferSyntaxUID", ImplicitVRLittleEndian)
        voxels = dataset.pixel_array[order] * float(dataset.DoseGridScaling)
        if np.ptp(gaps) >= 0.02:
            voxels = make_interp_spline(offsets[order], voxels, 1)(np.linspace(offsets.min(), offsets.max(), count))
        grid = Grid(
            np.array(size), np.array(spacing), origin + offsets.min() * normal, np.stack([across, down, normal], 1)
        )
        units, summation = (str(dataset.get(tag) or "") for tag in ("DoseUnits", "DoseSummationType"))
        return Dose(grid.image(voxels.astype(np.float32)), units, summation, origin_in_header(dataset))
