"""`mr2ct attenuation`: the attenuation map for PET, from a synthetic CT."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import Grid, field_of_view, resample, voxels_of
from ..core.origin import USUAL_KVP, Origin
from ..dose.attenuation import FactorErrors, attenuation_map, factor_errors
from ..evaluation.pairs import align_for_comparison, read_ct, read_pair
from ..io.stamps import origin_of
from ..io.volumes import ImageSource
from ..preprocessing.couch import without_couch


@dataclass(frozen=True)
class Attenuation:
    """What `attenuation` returns.

    Attributes:
        image: The linear attenuation coefficient at 511 keV, per centimetre.
        kvp: The tube voltage whose conversion was used.
        errors: Those of the attenuation correction factors, if a real CT was given.
        origin: That of the synthetic CT, with its findings.
    """

    image: sitk.Image
    kvp: float
    errors: FactorErrors | None
    origin: Origin


def attenuation(
    sct: ImageSource, ct: ImageSource | None = None, kvp: float | None = None, alignment: str = "auto"
) -> Attenuation:
    """Convert a synthetic CT to attenuation at 511 keV.

    Args:
        sct: The synthetic CT in HU, as a path or an image.
        ct: The real CT, against which the correction factors are then compared.
        kvp: The tube voltage of the training CTs. By default it is what the synthetic CT states, or else what the
            real CT states, or else 120.
        alignment: Of the real CT, as for `compare`.

    Returns:
        The map and, with a real CT, its error.

    Raises:
        UserError: There is no conversion for the tube voltage, or the images do not belong together.

    Example:
        >>> from MRtoCTSynthesisLib.phantoms import head_phantom
        >>> result = attenuation(head_phantom(0, (4, 4, 4)).ct)
        >>> result.kvp, round(result.image[23, 28, 25], 2)
        (120.0, 0.1)
    """
    if ct is None:
        synthetic = read_ct(sct)
        real = None
    else:
        synthetic, real = read_pair(sct, ct)
    if kvp is None:
        kvp = _stated_kvp(synthetic) or _stated_kvp(real) or USUAL_KVP
    image = attenuation_map(synthetic, kvp)
    errors = None if real is None else _errors(synthetic, real, kvp, alignment)
    return Attenuation(image, kvp, errors, origin_of(synthetic))


def _stated_kvp(image: sitk.Image | None) -> float | None:
    return None if image is None else origin_of(image).kvp


def _errors(synthetic: sitk.Image, real: sitk.Image, kvp: float, alignment: str) -> FactorErrors:
    grid = Grid.of(synthetic)
    fit = align_for_comparison(synthetic, real, alignment)
    transform = None if fit is None else fit.quick_transform(grid)
    shared = field_of_view(real, grid, transform)
    if not shared.any():
        raise UserError("The CT and the synthetic CT do not overlap. Let them be aligned.")
    of_synthetic = _map_inside(shared, resample(without_couch(synthetic), grid, None), kvp)
    of_real = _map_inside(shared, resample(without_couch(real), grid, None, transform), kvp)
    return factor_errors(of_synthetic, of_real)


def _map_inside(region: np.ndarray, ct: sitk.Image, kvp: float) -> sitk.Image:
    return Grid.of(ct).image(voxels_of(attenuation_map(ct, kvp)) * region)
