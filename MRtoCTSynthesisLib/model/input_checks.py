"""Reasons to refuse an input, and things to say about one that is accepted."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from ..core.geometry import Grid, field_of_view, in_axial_order, voxels_of
from ..preprocessing.likeness import profile_of, unlikeness
from ..preprocessing.prepare import PreparedScan
from ..preprocessing.recipe import Recipe

_FACES = (("inferior", "superior"), ("anterior", "posterior"), ("right", "left"))
_CUT_CM2 = 3.0
_UNUSUAL = 0.6


def judge_contrast(scan: PreparedScan, names: Sequence[str], training: np.ndarray) -> tuple[list[str], list[str]]:
    """Objections, and flags."""
    objections, flags = [], []
    for name, distance in zip(names, unlikeness(profile_of(scan), training), strict=True):
        if distance > 1:
            objections.append(
                f"The {name} image is unlike the training images: another contrast or part of the body "
                f"({distance:.1f} times the limit)."
            )
        elif distance > _UNUSUAL:
            flags.append(f"The {name} image is unusual for this model. Look closely at the result.")
    return objections, flags


def geometry_flags(image: sitk.Image, scan: PreparedScan, recipe: Recipe) -> list[str]:
    flags, cells = [], Grid.of(scan.body)
    body, seen = voxels_of(scan.body) > 0, np.pad(field_of_view(image, cells), 1)
    cut = []
    for axis, faces in enumerate(_FACES):
        for face, step in zip(faces, (1, -1), strict=True):
            at_edge = body & ~np.roll(seen, step, axis)[1:-1, 1:-1, 1:-1] & seen[1:-1, 1:-1, 1:-1]
            if np.count_nonzero(at_edge) * cells.spacing.prod() / cells.spacing[2 - axis] > 100 * _CUT_CM2:
                cut.append(face)
    if cut:
        flags.append(f"The body is cut by the edge of the image ({', '.join(cut)}). No beam should enter there.")
    if (np.array(in_axial_order(image).GetSpacing()) > 2 * np.array(recipe.spacing)).any():
        flags.append("The MR's voxels are over twice as coarse as the training images', so thin bone may be lost.")
    return flags
