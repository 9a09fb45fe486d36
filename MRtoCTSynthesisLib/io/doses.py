"""Reading a dose, from RTDOSE or any volume."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import voxels_of
from ..core.origin import Origin
from .dicom.files import blaming
from .dicom.origin import origin_in_header
from .dicom.rt_objects import read_rt_object
from .dicom.rtdose import dose_image
from .stamps import origin_of
from .volumes import ImageSource, describe, read_volume, volume_suffix

STATED = ("dose_units", "dose_summation")  # The keys of `Dose.units` and `Dose.summation` in an image's metadata.
_NEGATIVE_TOLERANCE = 0.01  # A voxel may lie below zero by this share of the highest dose.


@dataclass(frozen=True)
class Dose:
    """A dose distribution, with what its file says about it. An empty text means that the file does not say.

    Attributes:
        image: The dose in each voxel, as float32.
        units: As in DICOM's Dose Units: "GY" or "RELATIVE".
        summation: What the dose is for, as in DICOM's Dose Summation Type: "PLAN" or "BEAM", for example.
        origin: Whose dose it is, and in which frame of reference.
    """

    image: sitk.Image
    units: str = ""
    summation: str = ""
    origin: Origin = field(default_factory=Origin)

    def check_comparable(self, other: "Dose") -> None:
        """Raise a `UserError` if the two doses are summed differently, or if only one is in relative units."""
        if self.summation and other.summation and self.summation != other.summation:
            raise UserError(
                f"One dose is for a {self.summation} and the other for a {other.summation}. Export both alike."
            )
        if (self.units == "RELATIVE") != (other.units == "RELATIVE"):
            raise UserError("One dose is in relative units and the other in Gy. Export both in Gy.")

    def in_gray(self, scale: float | None) -> "Dose":
        """The same dose in Gy.

        Args:
            scale: Gy for each stored unit. None if the dose is in Gy already.

        Raises:
            UserError: The dose is in relative units and there is no scale, or the scale is not above zero.
        """
        if scale is None:
            if self.units == "RELATIVE":
                raise UserError(
                    "The dose is in relative units. Export it in Gy, or give the Gy for each unit as the scale."
                )
            return self
        if not 0 < scale < np.inf:
            raise UserError(f"The scale must be above zero, not {scale}.")
        return replace(self, image=self.image * scale, units="GY")


def read_dose(source: ImageSource | Dose) -> Dose:
    """Read a dose, and check that its values can be doses.

    Args:
        source: An RTDOSE file, a folder with one, a volume file or an image. A `Dose` is returned as it is.

    Raises:
        UserError: The source cannot be read, or its values are all zero, negative or not finite.
    """
    if isinstance(source, Dose):
        return source
    if isinstance(source, sitk.Image) or volume_suffix(Path(str(source))):
        dose = _read_volume_as_dose(source)
    else:
        dose = _read_rtdose(Path(str(source)))
    voxels = voxels_of(dose.image)
    highest = voxels.max()
    if not np.isfinite(voxels).all() or highest <= 0 or voxels.min() < -_NEGATIVE_TOLERANCE * highest:
        raise UserError(
            f"{describe(source)} is not a dose: it is empty, negative or NaN. Check that it is the right image."
        )
    return dose


def _read_volume_as_dose(source: ImageSource) -> Dose:
    image = read_volume(source)
    units, summation = (image.GetMetaData(key) if image.HasMetaDataKey(key) else "" for key in STATED)
    return Dose(sitk.Cast(image, sitk.sitkFloat32), units, summation, origin_of(image))


def _read_rtdose(path: Path) -> Dose:
    dataset = read_rt_object(path, "RTDOSE")
    with blaming(path):
        return Dose(
            image=dose_image(dataset, path),
            units=str(dataset.get("DoseUnits") or ""),
            summation=str(dataset.get("DoseSummationType") or ""),
            origin=origin_in_header(dataset),
        )
