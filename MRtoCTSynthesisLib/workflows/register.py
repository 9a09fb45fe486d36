"""Aligning one image to another, for the user."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import AIR_HU, Grid, resample
from ..io.volumes import ImageSource, read_volume
from ..preprocessing.couch import without_couch
from ..preprocessing.hounsfield import looks_like_ct
from ..registration.register import Alignment, register

if TYPE_CHECKING:
    from ..model.model import Model

# How far the moving image's outermost voxels are repeated. The face where a scan is cut off is not skin, so a fit
# that ends just past it must not turn the last slice into air.
_REPEATED_MM = 6.0


@dataclass(frozen=True)
class Registration:
    """What `align` found.

    Attributes:
        image: The moving image on the fixed one's grid.
        alignment: The transform, and how well it fits.
    """

    image: sitk.Image
    alignment: Alignment


def align(fixed: ImageSource, moving: ImageSource, kind: str = "bspline", model: "Model | None" = None) -> Registration:
    """Register one image to another by mutual information, and resample it there.

    Args:
        fixed: The image that stays, usually the MR: an image, a file or a DICOM folder.
        moving: The image that is moved, usually the CT. A CT's couch is ignored in the fit but kept in the result.
        kind: "rigid", "affine" or "bspline".
        model: If given, it first turns the fixed image into the moving one's contrast.

    Returns:
        The moved image and the alignment.

    Raises:
        UserError: If an image cannot be read, the model makes the wrong kind of image, or no good fit is found.

    Example:
        >>> from MRtoCTSynthesisLib.phantoms import head_phantom
        >>> head = head_phantom(seed=0, spacing=(4, 4, 4))
        >>> head.ct.SetOrigin(np.add(head.ct.GetOrigin(), (20, 0, 0)))
        >>> round(align(head.mr, head.ct, "rigid").alignment.shift_mm)
        20
    """
    fixed_image = read_volume(fixed, "MR")
    moving_image = read_volume(moving, "CT")
    moving_is_ct = looks_like_ct(moving_image)
    grid = Grid.of(fixed_image)
    if model is not None:
        if model.card.recipe.target_is_ct != moving_is_ct:
            raise UserError(f"The model makes {model.card.recipe.target}, which must be the kind of the moving image.")
        fixed_image = model.predict(fixed_image)

    patient = without_couch(moving_image) if moving_is_ct else moving_image
    alignment = register(fixed_image, patient, kind)
    if alignment.failed:
        raise UserError(
            f"The images could not be aligned (score {alignment.score:.2f}). Do both show the same patient?"
        )

    background = AIR_HU if moving_is_ct else 0
    moved = resample(_with_repeated_edges(moving_image), grid, background, alignment.quick_transform(grid))
    return Registration(moved, alignment)


def _with_repeated_edges(image: sitk.Image) -> sitk.Image:
    margin = np.ceil(_REPEATED_MM / Grid.of(image).spacing).astype(int).tolist()
    return sitk.ZeroFluxNeumannPad(image, margin, margin)
