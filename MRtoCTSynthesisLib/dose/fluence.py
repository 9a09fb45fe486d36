"""What passes the jaws and leaves, in the plane of the isocentre."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..core.beams import Leaves, Segment

_LEAF_TRANSMISSION = 0.012
_LEAF_TIP_MM = 0.4  # A rounded tip opens the field a little.
_SOURCE_BLUR_MM = 1.0
_WIDEST_MM = 200.0


def open_bounds(segments: Sequence[Segment]) -> np.ndarray:
    """[[least x, least y], [greatest x, greatest y]] of the openings. A closed pair of leaves is no opening."""
    boxes = []
    for segment in segments:
        low, high = np.full(2, -_WIDEST_MM), np.full(2, _WIDEST_MM)
        for shield in segment.shields:
            if (is_open := shield.positions[1] - shield.positions[0] > 1).any():
                order = slice(None, None, 1 if shield.along_x else -1)
                low = np.maximum(
                    low, [shield.positions[0, is_open].min(), shield.boundaries[:-1][is_open].min()][order]
                )
                high = np.minimum(
                    high, [shield.positions[1, is_open].max(), shield.boundaries[1:][is_open].max()][order]
                )
        boxes += [low, high]
    return np.array([np.min(boxes, axis=0), np.max(boxes, axis=0)])


def fluence_of(segments: Sequence[Segment], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """(y, x) monitor units, averaged over square pixels with these centres."""
    total = np.zeros((len(y), len(x)))
    for segment in segments:
        passing = np.full(total.shape, float(segment.monitor_units))
        for shield in segment.shields:
            passing *= _transmission(shield, x, y) if shield.along_x else _transmission(shield, y, x).T
        total += passing
    return ndimage.gaussian_filter(total, _SOURCE_BLUR_MM / (x[1] - x[0]))


def _transmission(shield: Leaves, along: np.ndarray, across: np.ndarray) -> np.ndarray:
    def share_between(centres: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        half = (centres[1] - centres[0]) / 2
        return (np.minimum(high[:, None], centres + half) - np.maximum(low[:, None], centres - half)).clip(0) / (
            2 * half
        )

    is_jaw = len(shield.boundaries) == 2
    tip, leak = (0, 0) if is_jaw else (_LEAF_TIP_MM, _LEAF_TRANSMISSION)
    rows = share_between(across, shield.boundaries[:-1], shield.boundaries[1:])
    return leak + (1 - leak) * (rows.T @ share_between(along, shield.positions[0] - tip, shield.positions[1] + tip))
