"""Conformal beams around a target, for when there is no plan. Lengths are millimetres at the isocentre."""

import numpy as np
from scipy import ndimage

from ..core.beams import ENERGIES, Beam, Leaves, Segment
from ..core.errors import UserError
from ..core.geometry import Grid, voxels_of
from ..core.parallel import parallel_map
from ..core.structures import Structure
from .fan import Fan
from .fluence import HALF_WIDEST_FIELD_MM
from .patient import Patient

_BEAMS = 5
_CANDIDATE_ANGLES = range(0, 360, 12)
_MONITOR_UNITS = 100

_MARGIN_MM = 7.0  # From the target to the leaves. A pair of leaves with no wider gap than this is closed.
_JAW_MARGIN_MM = 2  # From the leaves to the jaws.
_LEAF_MM = 5
_HALF_LEAF_MM = _LEAF_MM / 2
_LEAF_EDGES = np.arange(-HALF_WIDEST_FIELD_MM, HALF_WIDEST_FIELD_MM + 1, _LEAF_MM)
_LEAF_MIDDLES = _LEAF_EDGES[:-1] + _HALF_LEAF_MM

# Leaves close over the faces where an image cuts through the body.
_LEAST_OPEN = 0.4  # The best direction must keep this share of its opening.
_NEARLY_BEST = 0.9  # A direction is usable if it keeps this much of the best one's share.


def fit_beams(patient: Patient, target: Structure, energy: int) -> list[Beam]:
    """Fit up to five coplanar beams of equal weight, spread over the directions that enter through the skin.

    Args:
        patient: Lies head first and supine.
        target: The beams conform to it, and the middle of its bounding box is their isocentre.
        energy: In MV.

    Raises:
        UserError: The machine lacks the energy, the target is not in the images, or no direction enters by the skin.
    """
    if energy not in ENERGIES:
        raise UserError(f"The generic machine has {', '.join(map(str, ENERGIES))} MV, not {energy}.")
    surface = _surface_points(target, Grid.of(patient.densities[0]))
    isocentre = (surface.min(axis=0) + surface.max(axis=0)) / 2
    candidates = [_conformal_beam(surface, isocentre, gantry, energy) for gantry in _CANDIDATE_ANGLES]
    open_shares = np.array(parallel_map(lambda beam: _close_leaves_over_cuts(patient, beam), candidates))
    if open_shares.max() < _LEAST_OPEN:
        raise UserError("Every direction enters where the image cuts through the body. Use images that show the skin.")
    is_usable = open_shares >= _NEARLY_BEST * open_shares.max()
    return [candidates[index] for index in _spread_over(is_usable)]


def _surface_points(target: Structure, grid: Grid) -> np.ndarray:
    inside = voxels_of(target.on(grid)) > 0
    if not inside.any():
        raise UserError(f'The target "{target.name}" is empty or lies outside the images. Check the structures.')
    surface = inside & ~ndimage.binary_erosion(inside)
    return grid.points(np.argwhere(surface)[:, ::-1])


def _spread_over(is_usable: np.ndarray) -> list[int]:
    """Choose evenly among the usable directions of a circle. Returns their indices."""
    # Starting after a blocked direction spreads the beams over each open arc as a whole.
    starts_an_arc = is_usable & ~np.roll(is_usable, 1)
    around = np.roll(np.arange(len(is_usable)), -int(np.argmax(starts_an_arc)))
    usable = around[is_usable[around]]
    if is_usable.all():  # The end of a full circle is its start.
        places = np.linspace(0, len(usable), _BEAMS, endpoint=False)
    else:
        places = np.linspace(0, len(usable) - 1, _BEAMS)
    return usable[np.unique(np.rint(places).astype(int))].tolist()


def _conformal_beam(surface: np.ndarray, isocentre: np.ndarray, gantry: float, energy: int) -> Beam:
    """Make a beam whose leaves and jaws follow the target, as the source sees it."""
    beam = Beam(f"G{gantry:g}", energy, [])
    in_collimator = (surface - isocentre) @ beam.axes(gantry, 0, 0)
    magnification = beam.source_distance / (beam.source_distance - in_collimator[:, 2])
    x = in_collimator[:, 0] * magnification
    y = in_collimator[:, 1] * magnification
    shields = (_jaws_around(x, along_x=True), _jaws_around(y, along_x=False), _leaves_around(x, y))
    segment = Segment(
        _MONITOR_UNITS, gantry, collimator=0, couch=0, isocentre=tuple(isocentre.tolist()), shields=shields
    )
    beam.segments.append(segment)
    return beam


def _jaws_around(positions: np.ndarray, along_x: bool) -> Leaves:
    low = positions.min() - _MARGIN_MM - _JAW_MARGIN_MM
    high = positions.max() + _MARGIN_MM + _JAW_MARGIN_MM
    return Leaves.jaws(along_x, low, high)


def _leaves_around(x: np.ndarray, y: np.ndarray) -> Leaves:
    positions = np.zeros((2, len(_LEAF_MIDDLES)))
    for leaf, middle in enumerate(_LEAF_MIDDLES):
        nearby_x = x[np.abs(y - middle) < _MARGIN_MM + _HALF_LEAF_MM]
        if nearby_x.size:
            positions[0, leaf] = nearby_x.min() - _MARGIN_MM
            positions[1, leaf] = nearby_x.max() + _MARGIN_MM
    return Leaves(along_x=True, boundaries=_LEAF_EDGES, positions=positions)


def _close_leaves_over_cuts(patient: Patient, beam: Beam) -> float:
    """Narrow each pair of a conformal beam's leaves, in place, to its widest stretch that crosses no cut face.

    Returns:
        The share of the opening that is left.
    """
    fan = Fan(patient, beam, beam.segments)
    is_cut = ndimage.maximum_filter(fan.cut_rays(patient), size=3)  # With a margin of one ray.
    *_jaws, leaves = beam.segments[0].shields
    opening_before = _total_gap(leaves)
    for leaf, middle in enumerate(_LEAF_MIDDLES):
        low, high = leaves.positions[:, leaf]
        behind_leaf = np.abs(fan.rays.y - middle) < _HALF_LEAF_MM
        in_gap = (fan.rays.x > low) & (fan.rays.x < high)
        blocked_x = fan.rays.x[is_cut[behind_leaf].any(axis=0) & in_gap]
        leaves.positions[:, leaf] = _widest_stretch(np.concatenate(([low], blocked_x, [high])))
    return float(_total_gap(leaves) / opening_before)


def _widest_stretch(obstacles: np.ndarray) -> np.ndarray:
    """The two neighbouring positions that lie farthest apart, or closed leaves if even those are too near."""
    widths = np.diff(obstacles)
    widest = widths.argmax()
    return obstacles[widest : widest + 2] if widths[widest] > _MARGIN_MM else np.zeros(2)


def _total_gap(leaves: Leaves) -> float:
    return np.diff(leaves.positions, axis=0).sum()
