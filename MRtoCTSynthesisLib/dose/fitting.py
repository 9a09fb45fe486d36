"""Conformal beams around a target, for when there is no plan."""

import numpy as np
from scipy import ndimage

from ..core.beams import ENERGIES, Beam, Leaves, Segment
from ..core.errors import UserError
from ..core.geometry import Grid, voxels_of
from ..core.parallel import parallel_map
from ..core.structures import Structure
from .engine import Fan, Patient

BEAMS = 5
_ANGLES = range(0, 360, 12)
_MARGIN_MM = 7.0
_LEAST_OPEN, _NEARLY = 0.4, 0.9  # Shares of the opening: for the best direction, and relative to that one.
_LEAF_EDGES = np.arange(-200.0, 201, 5)


def fit_beams(patient: Patient, target: Structure, energy: int) -> list[Beam]:
    """Up to five coplanar beams of equal weight, spread over the directions that enter through the skin."""
    if energy not in ENERGIES:
        raise UserError(f"The generic machine has {', '.join(map(str, ENERGIES))} MV, not {energy}.")
    grid = Grid.of(patient.densities[0])
    inside = voxels_of(target.on(grid)) > 0
    if not inside.any():
        raise UserError(f'The target "{target.name}" is empty or lies outside the images. Check the structures.')
    surface = grid.points(np.argwhere(inside & ~ndimage.binary_erosion(inside))[:, ::-1])
    isocentre = (surface.min(axis=0) + surface.max(axis=0)) / 2
    conformal = [_conformal(surface - isocentre, tuple(isocentre.tolist()), angle, energy) for angle in _ANGLES]
    candidates, kept = zip(*parallel_map(lambda beam: _around_cuts(patient, beam), conformal), strict=True)
    if max(kept) < _LEAST_OPEN:
        raise UserError("Every direction enters where the image cuts through the body. Use images that show the skin.")
    usable = np.array(kept) >= _NEARLY * max(kept)
    # Starting after a blocked direction spreads the beams over each open arc as a whole.
    first = int(np.argmax(usable & ~np.roll(usable, 1)))
    ordered = [
        candidates[index % len(usable)] for index in range(first, first + len(usable)) if usable[index % len(usable)]
    ]
    places = np.linspace(0, len(ordered) - (not usable.all()), BEAMS, endpoint=not usable.all())
    return [ordered[place] for place in sorted(set(np.rint(places).astype(int).tolist()))]


def _conformal(points: np.ndarray, isocentre: tuple[float, ...], gantry: float, energy: int) -> Beam:
    beam = Beam(f"G{gantry:g}", energy, [])
    seen = points @ beam.axes(gantry, 0, 0)
    x, y = (seen[:, :2] * (beam.source_distance / (beam.source_distance - seen[:, 2:]))).T
    positions = np.zeros((2, len(_LEAF_EDGES) - 1))
    for leaf, middle in enumerate(_LEAF_EDGES[:-1] + 2.5):
        if (near := np.abs(y - middle) < _MARGIN_MM + 2.5).any():
            positions[:, leaf] = x[near].min() - _MARGIN_MM, x[near].max() + _MARGIN_MM
    jaws = [
        Leaves.jaws(along_x, part.min() - _MARGIN_MM - 2, part.max() + _MARGIN_MM + 2)
        for along_x, part in ((True, x), (False, y))
    ]
    beam.segments.append(Segment(100, gantry, 0, 0, isocentre, (*jaws, Leaves(True, _LEAF_EDGES, positions))))
    return beam


def _around_cuts(patient: Patient, beam: Beam) -> tuple[Beam, float]:
    """The beam with its leaves closed over any cut face, and the share of its opening that is left."""
    fan, positions = Fan(patient, beam, beam.segments), beam.segments[0].shields[-1].positions
    is_cut, before = ndimage.maximum_filter(fan.cut_rays(patient), 3), np.diff(positions, axis=0).sum()
    for leaf, middle in enumerate(_LEAF_EDGES[:-1] + 2.5):
        low, high = positions[:, leaf]
        blocked = fan.x[is_cut[np.abs(fan.y - middle) < 2.5].any(axis=0) & (fan.x > low) & (fan.x < high)]
        edges = np.r_[low, blocked, high]
        widest = np.diff(edges).argmax()
        positions[:, leaf] = edges[widest : widest + 2] if np.diff(edges).max() > _MARGIN_MM else 0
    return beam, float(np.diff(positions, axis=0).sum() / before)
