"""Attenuation for PET, from a synthetic CT."""

from dataclasses import dataclass

import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import Grid, field_of_view, resample, voxels_of
from ..dose.attenuation import FactorErrors, attenuation_map, factor_errors
from ..io.dicom.volume import source_header
from ..io.volumes import ImageSource
from ..preprocessing.couch import without_couch
from .evaluate import align_for_comparison, read_ct, read_pair


@dataclass(frozen=True)
class Attenuation:
    image: sitk.Image  # Per centimetre at 511 keV.
    kvp: float
    errors: FactorErrors | None


def attenuation(
    sct: ImageSource, ct: ImageSource | None = None, kvp: float | None = None, alignment: str = "auto"
) -> Attenuation:
    """`kvp` is that of the training CTs; without it, the one that the images state, or else 120."""
    images = (read_ct(sct),) if ct is None else read_pair(sct, ct)
    stated = (float(header.KVP) for header in map(source_header, images) if header is not None and header.get("KVP"))
    kvp = next(stated, 120.0) if kvp is None else kvp
    mu = attenuation_map(images[0], kvp)
    if ct is None:
        return Attenuation(mu, kvp, None)
    grid, fit = Grid.of(mu), align_for_comparison(images[0], images[-1], alignment)
    transform = fit and fit.quick_transform(grid)
    shared = field_of_view(images[-1], grid, transform)
    if not shared.any():
        raise UserError("The CT and the synthetic CT do not overlap. Let them be aligned.")
    moves = zip(images, (None, transform), strict=True)
    maps = [attenuation_map(resample(without_couch(image), grid, None, move), kvp) for image, move in moves]
    return Attenuation(mu, kvp, factor_errors(*(grid.image(voxels_of(image) * shared) for image in maps)))
