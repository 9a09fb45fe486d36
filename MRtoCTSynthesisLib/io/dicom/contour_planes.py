"""Sorting a structure's contours into parallel planes, and finding the slab that each plane stands for."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.errors import UserError

_AXIAL_TOLERANCE_MM = 0.05  # A contour is axial if no point's z is farther from the mean.
_OBLIQUE_TOLERANCE_MM = 0.5  # How far a point of any other contour may lie from its plane.
_SAME_PLANE_MM = 2 * _AXIAL_TOLERANCE_MM
_SAME_AXES_TOLERANCE = 1e-3  # Of the direction cosines.
_NEAR_X_AXIS_COSINE = 0.7  # About 45 degrees.
_FEWEST_GAPS = 3  # Fewer gaps between a structure's planes do not show the slice spacing.
_BREAK_RATIO = 1.6  # A gap that is so many times the slice spacing is a break in the structure.
_DEFAULT_SLICE_SPACING_MM = 1.0  # For a structure set that lies in a single plane.


@dataclass(frozen=True)
class Planes:
    """The contours of one structure, plane by plane. The attributes are as in `ContourStructure`."""

    axes: np.ndarray
    heights: np.ndarray
    outlines: list[list[np.ndarray]]


def planes_of(outlines: Sequence[np.ndarray], path: Path) -> Planes:
    """Sort contours into their planes, from the lowest up.

    Args:
        outlines: The contours of one structure, each as (n, 3) patient coordinates in millimetres.
        path: What an error calls the file.

    Raises:
        UserError: The contours are not in parallel planes.
    """
    axes = _common_axes(outlines, path)
    along_axes = [outline @ axes for outline in outlines]
    heights: list[float] = []
    planes: list[list[np.ndarray]] = []
    for points in sorted(along_axes, key=_height):
        height = _height(points)
        if not heights or height - heights[-1] > _SAME_PLANE_MM:
            heights.append(height)
            planes.append([])
        outline = points[:, :2]
        if not any(np.array_equal(outline, other) for other in planes[-1]):  # A repeat would be taken for a hole.
            planes[-1].append(outline)
    return Planes(axes, np.array(heights), planes)


def _height(points: np.ndarray) -> float:
    return points[:, 2].mean()


def _common_axes(outlines: Sequence[np.ndarray], path: Path) -> np.ndarray:
    """Columns: two directions that lie in the plane of every contour, and their normal."""
    centred = np.concatenate([outline - outline.mean(axis=0) for outline in outlines])
    if np.abs(centred[:, 2]).max() <= _AXIAL_TOLERANCE_MM:
        return np.eye(3)

    # The normal is the direction in which the points spread least. Its largest component is made positive.
    _, principal_axes = np.linalg.eigh(centred.T @ centred)
    normal = principal_axes[:, 0]
    normal *= np.sign(normal[np.abs(normal).argmax()])
    if np.abs(centred @ normal).max() > _OBLIQUE_TOLERANCE_MM:
        raise UserError(f"{path} has a structure whose contours are not in parallel planes. Resample it to slices.")

    # Any direction that is well away from the normal serves to find two in the plane.
    x_axis, y_axis, _ = np.eye(3)
    away_from_normal = x_axis if abs(normal[0]) < _NEAR_X_AXIS_COSINE else y_axis
    second = np.cross(normal, away_from_normal)
    second /= np.linalg.norm(second)
    first = np.cross(second, normal)
    return np.stack([first, second, normal], axis=1)


def slabs_of(planes: Planes, whole_set: Sequence[Planes]) -> np.ndarray:
    """Where each plane's slab starts and ends: halfway to the next plane, or after half a slice at an end or a break.

    Args:
        planes: Of one structure.
        whole_set: Of all structures in the file. They show the slice spacing if this one has too few planes.

    Returns:
        (planes, 2) heights along the normal, in millimetres.
    """
    steps = _steps_to_next_slice(planes, whole_set)
    count = len(planes.heights)
    below = np.r_[steps[0], steps][:count]
    above = np.r_[steps, steps[-1]][:count]
    return np.stack([planes.heights - below / 2, planes.heights + above / 2], axis=1)


def _steps_to_next_slice(planes: Planes, whole_set: Sequence[Planes]) -> np.ndarray:
    """The gaps between the planes, with the slice spacing in place of each break. A single plane gets one step."""
    gaps = np.diff(planes.heights)
    if len(gaps) == 0:
        return np.array([_slice_spacing(planes.axes, whole_set)])
    if len(gaps) < _FEWEST_GAPS:
        spacing = np.full(len(gaps), _slice_spacing(planes.axes, whole_set))
    else:
        gap_before = np.r_[gaps[1], gaps[:-1]]
        gap_after = np.r_[gaps[1:], gaps[-2]]
        spacing = np.maximum(gap_before, gap_after)
    return np.where(gaps > _BREAK_RATIO * spacing, spacing, gaps)


def _slice_spacing(axes: np.ndarray, whole_set: Sequence[Planes]) -> float:
    """The median gap between the planes of all structures that have these axes."""
    heights = [planes.heights for planes in whole_set if np.allclose(planes.axes, axes, atol=_SAME_AXES_TOLERANCE)]
    gaps = np.diff(np.unique(np.concatenate(heights)))
    gaps = gaps[gaps > _SAME_PLANE_MM]
    return float(np.median(gaps)) if len(gaps) else _DEFAULT_SLICE_SPACING_MM
