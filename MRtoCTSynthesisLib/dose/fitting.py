"""Conformal beams around a target, for when there is no plan."""

import numpy as np
from scipy import ndimage

from ..beams import ENERGIES, Beam, Leaves, Segment
from ..errors import UserError
from ..geometry import Grid, voxels_of
from ..parallel import parallel_map
from ..regions import Structure
from .engine import Patient, enters_through_cut

BEAMS = 5
_ANGLES = range(0, 360, 12)
_MARGIN_MM = 7.0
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
    candidates = [_conformal(surface - isocentre, tuple(isocentre.tolist()), angle, energy) for angle in _ANGLES]
    usable = ~np.array(parallel_map(lambda beam: enters_through_cut(patient, beam), candidates))
    if not usable.any():
        raise UserError("Every direction enters where the image cuts through the body. Use images that show the skin.")
    # Starting after a blocked direction spreads the beams over each open arc as a whole.
    first = int(np.argmax(usable & ~np.roll(usable, 1)))
    ordered = [
        candidates[index % len(usable)] for index in range(first, first + len(usable)) if usable[index % len(usable)]
    ]
    places = np.linspace(0, len(ordered) - (not usable.all()), BEAMS, endpoint=not usable.all())
    return [ordered[place] for place in sorted(set(np.rint(places).astype(int).tolist()))]


def _conformal(points: np.ndarray, isocentre: tuple[float, ...], gantry: float, energy: int) -> Beam:
    beam = Beam(f"Fitted {gantry:g}", energy, [])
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
