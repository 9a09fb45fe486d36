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

_REPEATED_MM = 6.0


@dataclass(frozen=True)
class Registration:
    image: sitk.Image  # The moving image on the fixed one's grid.
    alignment: Alignment


def align(fixed: ImageSource, moving: ImageSource, kind: str = "bspline", model: "Model | None" = None) -> Registration:
    """With a `model`, the fixed image is first turned into the moving one's contrast."""
    target, source = read_volume(fixed, "MR"), read_volume(moving, "CT")
    is_ct, grid = looks_like_ct(source), Grid.of(target)
    if model is not None and model.card.recipe.target_is_ct != is_ct:
        raise UserError(f"The model makes {model.card.recipe.target}, which must be the kind of the moving image.")
    alike = target if model is None else model.predict(target)
    alignment = register(alike, without_couch(source) if is_ct else source, kind)
    if alignment.failed:
        raise UserError(
            f"The images could not be aligned (score {alignment.score:.2f}). Do both show the same patient?"
        )
    # A cut face is not skin, so a fit that ends just past it must not turn the last slice into air.
    margin = np.ceil(_REPEATED_MM / Grid.of(source).spacing).astype(int).tolist()
    extended = sitk.ZeroFluxNeumannPad(source, margin, margin)
    return Registration(resample(extended, grid, AIR_HU * is_ct, alignment.quick_transform(grid)), alignment)
