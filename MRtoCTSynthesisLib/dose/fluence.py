"""What passes the jaws and leaves, in the plane of the isocentre. Lengths are millimetres in that plane."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..core.beams import Leaves, Segment

HALF_WIDEST_FIELD_MM = 200.0  # The generic machine opens to 40 x 40 cm.

_LEAF_TRANSMISSION = 0.012  # The share that passes through a leaf. Nothing passes through a jaw.
_LEAF_TIP_MM = 0.4  # A rounded tip opens the field a little.
_SOURCE_BLUR_MM = 1.0  # The standard deviation of the penumbra that the size of the source causes.
_CLOSED_GAP_MM = 1  # A pair of leaves with no more than this between them counts as closed.


def open_bounds(segments: Sequence[Segment]) -> np.ndarray:
    """Find the rectangle that holds the openings of all segments.

    Returns:
        [[least x, least y], [greatest x, greatest y]].
    """
    corners = [corner for segment in segments for corner in _opening_of(segment)]
    return np.array([np.min(corners, axis=0), np.max(corners, axis=0)])


def fluence_of(segments: Sequence[Segment], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Add up the fluence of segments.

    Args:
        segments: Their angles are not looked at.
        x: The evenly spaced centres of square pixels, along the collimator's x.
        y: Likewise along its y.

    Returns:
        (y, x): the monitor units that reach each pixel, averaged over it.
    """
    total = np.zeros((len(y), len(x)))
    for segment in segments:
        passing = np.full(total.shape, float(segment.monitor_units))
        for shield in segment.shields:
            passing *= _transmission(shield, x, y) if shield.along_x else _transmission(shield, y, x).T
        total += passing
    pixel_mm = x[1] - x[0]
    return ndimage.gaussian_filter(total, _SOURCE_BLUR_MM / pixel_mm)


def _opening_of(segment: Segment) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and the highest corner, as x and y, of what all of a segment's shields leave open."""
    low = np.full(2, -HALF_WIDEST_FIELD_MM)
    high = np.full(2, HALF_WIDEST_FIELD_MM)
    for shield in segment.shields:
        low_bank, high_bank = shield.positions
        is_open = high_bank - low_bank > _CLOSED_GAP_MM
        if not is_open.any():
            continue
        along = (low_bank[is_open].min(), high_bank[is_open].max())
        across = (shield.boundaries[:-1][is_open].min(), shield.boundaries[1:][is_open].max())
        x_range, y_range = (along, across) if shield.along_x else (across, along)
        low = np.maximum(low, [x_range[0], y_range[0]])
        high = np.minimum(high, [x_range[1], y_range[1]])
    return low, high


def _transmission(shield: Leaves, along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """(across, along): the share that passes one shield, at pixels along and across the travel of its leaves."""
    is_jaw = len(shield.boundaries) == 2
    tip = 0 if is_jaw else _LEAF_TIP_MM
    leakage = 0 if is_jaw else _LEAF_TRANSMISSION
    low_bank, high_bank = shield.positions
    behind_pair = _share_between(across, shield.boundaries[:-1], shield.boundaries[1:])
    in_gap = _share_between(along, low_bank - tip, high_bank + tip)
    open_share = behind_pair.T @ in_gap
    return leakage + (1 - leakage) * open_share


def _share_between(centres: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(intervals, pixels): the share of each pixel's width that lies in each interval."""
    width = centres[1] - centres[0]
    overlap = np.minimum(high[:, None], centres + width / 2) - np.maximum(low[:, None], centres - width / 2)
    return overlap.clip(0) / width
