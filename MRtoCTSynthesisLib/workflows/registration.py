"""Aligning one image to another, for the user."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import SimpleITK as sitk

from ..errors import UserError
from ..geometry import AIR_HU, Grid, in_axial_order, resample
from ..io.volumes import ImageSource, read_volume
from ..preprocessing.alignment.register import Alignment, register, register_alike
from ..preprocessing.couch import without_couch
from ..preprocessing.hounsfield import looks_like_ct
from ..preprocessing.prepare import prepare_scan

if TYPE_CHECKING:
    from .model import Model

_REPEATED_MM = 6.0


@dataclass(frozen=True)
class Registration:
    image: sitk.Image  # The moving image on the fixed one's grid.
    alignment: Alignment


def align(
    fixed: ImageSource, moving: ImageSource, kind: str = "bspline", models: Sequence["Model"] = ()
) -> Registration:
    """The first of `models` makes the moving image's contrast from the fixed one. A second does the reverse."""
    target, source = read_volume(fixed, "MR"), read_volume(moving, "CT")
    is_ct, grid = looks_like_ct(source), Grid.of(target)
    patient = without_couch(source) if is_ct else source
    alignment = _through_synthesis(target, patient, kind, models) if models else register(target, patient, kind)
    if alignment.failed:
        raise UserError(
            f"The images could not be aligned (score {alignment.score:.2f}). Do both show the same patient?"
        )
    # A cut face is not skin, so a fit that ends just past it must not turn the last slice into air.
    margin = np.ceil(_REPEATED_MM / Grid.of(source).spacing).astype(int).tolist()
    extended = sitk.ZeroFluxNeumannPad(source, margin, margin)
    return Registration(resample(extended, grid, AIR_HU * is_ct, alignment.quick_transform(grid)), alignment)


def _through_synthesis(fixed: sitk.Image, moving: sitk.Image, kind: str, models: Sequence["Model"]) -> Alignment:
    recipe = models[0].card.recipe
    if len(models) > 2 or recipe.target_is_ct != looks_like_ct(moving):
        raise UserError(
            f"The model makes {recipe.target}, which must be the kind of the moving image. Give one such model, and "
            "at most one more for the way back."
        )
    made = in_axial_order(models[0].predict(fixed))
    if recipe.target_is_ct and len(models) == 1:
        return register(made, moving, kind)  # Its spline keeps bone rigid, which demons would not.
    still, other = [made], [prepare_scan([moving], recipe).inputs[0]]
    if len(models) == 2:
        still.append(resample(prepare_scan([fixed], models[1].card.recipe).inputs[0], Grid.of(made)))
        other.append(resample(models[1].predict(moving), Grid.of(other[0])))
    return register_alike(still, other, kind)
