"""The axial and the coronal plane through a volume, as a radiologist looks at them."""

from typing import NamedTuple

import numpy as np

from ..core.geometry import Grid

# Columns, in LPS: the directions of a picture's right, of its down, and of the plane's normal.
AXIAL = np.eye(3)
CORONAL = np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]])

_TOWARDS_POSITIVE = "LPS"
_TOWARDS_NEGATIVE = "RAI"


class EdgeLabels(NamedTuple):
    """The side of the patient at each edge of a picture: one of R, L, A, P, S and I."""

    left: str
    right: str
    top: str
    bottom: str


def plane_through(volume: Grid, axes: np.ndarray, point: np.ndarray, pixels: int) -> Grid:
    """Make a grid of one slice, with square pixels, that spans a volume.

    Args:
        volume: Its axes may be stored in any order and direction.
        axes: `AXIAL` or `CORONAL`.
        point: A point in the plane, in millimetres (LPS).
        pixels: How many pixels the volume's longest side gets. All planes of a volume thus share one scale.
    """
    pixel_mm = np.ptp(volume.corners(), axis=0).max() / pixels
    whole = volume.covering([pixel_mm] * 3, axes)
    normal = axes[:, 2]
    origin = whole.origin + normal * (normal @ (point - whole.origin))
    return Grid(np.array([*whole.size[:2], 1]), whole.spacing, origin, axes)


def edge_labels(plane: Grid) -> EdgeLabels:
    """Name the patient's sides around a plane whose first row is drawn at the top.

    Example:
        >>> edge_labels(Grid.centred((8, 8, 1), (1, 1, 1)))
        EdgeLabels(left='R', right='L', top='A', bottom='P')
    """
    rightwards = plane.direction[:, 0]
    downwards = plane.direction[:, 1]
    return EdgeLabels(left=_side(-rightwards), right=_side(rightwards), top=_side(-downwards), bottom=_side(downwards))


def _side(direction: np.ndarray) -> str:
    axis = int(np.abs(direction).argmax())
    return _TOWARDS_POSITIVE[axis] if direction[axis] > 0 else _TOWARDS_NEGATIVE[axis]
