"""Checks of a new patient's scan against what a model was trained on."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from ..core.findings import Finding, Kind
from ..core.geometry import Grid, field_of_view, in_axial_order, voxels_of
from ..preprocessing.likeness import profile_of, unlikeness
from ..preprocessing.prepare import PreparedScan
from ..preprocessing.recipe import Recipe

# The low and the high side of each axis of an array in axial order.
_SIDES = (("inferior", "superior"), ("anterior", "posterior"), ("right", "left"))
_LEAST_CUT_MM2 = 300.0  # A body that touches the image's edge over less than this only grazes it.
_UNUSUAL_DISTANCE = 0.6  # As a fraction of the distance from the training scans at which a scan is refused.
_COARSE_FACTOR = 2  # Times the training images' voxel size.


def check_contrast(scan: PreparedScan, names: Sequence[str], training_profiles: np.ndarray) -> list[Finding]:
    """Compare the brightness of each input with the training scans'.

    Args:
        scan: The new patient's inputs.
        names: The name of each input.
        training_profiles: `profile_of` each training scan.

    Returns:
        A refusal for each input that is unlike them, and a remark for each that is unusual.
    """
    findings = []
    for name, distance in zip(names, unlikeness(profile_of(scan), training_profiles), strict=True):
        if distance > 1:
            findings.append(Finding(Kind.UNLIKE_TRAINING, (name,), (float(distance),)))
        elif distance > _UNUSUAL_DISTANCE:
            findings.append(Finding(Kind.UNUSUAL_CONTRAST, (name,), (float(distance),)))
    return findings


def check_geometry(image: sitk.Image, scan: PreparedScan, recipe: Recipe) -> list[Finding]:
    """Remarks on a body that is cut by the edge of `image`, and on voxels much coarser than the recipe's."""
    findings = []
    if sides := _cut_sides(image, scan):
        findings.append(Finding(Kind.BODY_CUT, sides))
    spacing = np.array(in_axial_order(image).GetSpacing())
    if (spacing > _COARSE_FACTOR * np.array(recipe.spacing)).any():
        findings.append(Finding(Kind.COARSE_VOXELS, numbers=tuple(spacing.tolist())))
    return findings


def _cut_sides(image: sitk.Image, scan: PreparedScan) -> tuple[str, ...]:
    cells = Grid.of(scan.body)
    in_view = field_of_view(image, cells)
    body_in_view = (voxels_of(scan.body) > 0) & in_view
    padded = np.pad(in_view, 1)
    cut = []
    for axis, sides in enumerate(_SIDES):
        cell_face_mm2 = cells.spacing.prod() / cells.spacing[2 - axis]
        for side, step in zip(sides, (1, -1), strict=True):
            neighbour_in_view = np.roll(padded, step, axis)[1:-1, 1:-1, 1:-1]
            cells_at_edge = np.count_nonzero(body_in_view & ~neighbour_in_view)
            if cells_at_edge * cell_face_mm2 > _LEAST_CUT_MM2:
                cut.append(side)
    return tuple(cut)
