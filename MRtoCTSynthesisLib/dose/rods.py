"""A structure as thin rods that fill it. Their volume is the structure's own, whatever the dose grid."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from ..core.contours import crossings
from ..core.geometry import Grid, voxels_of
from ..core.structures import ContourStructure, MaskStructure, Structure

_SAMPLES = 600_000  # About this many points stand for a structure, large or small.
_FINEST_MM = 0.1


@dataclass(frozen=True)
class Rods:
    rods: np.ndarray  # (n, 5): where each starts and ends along x, its y and z, and its cross-section; in millimetres
    to_patient: np.ndarray  # 4 x 4
    step: float


def rods_of(structure: Structure) -> Rods:
    return _of_mask(structure) if isinstance(structure, MaskStructure) else _of_contours(structure)


def _step_for(volume: float) -> float:
    return max(float(volume / _SAMPLES) ** (1 / 3), _FINEST_MM)


def _placed(axes: np.ndarray, origin: np.ndarray | float) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = axes, origin
    return matrix


def _of_mask(structure: MaskStructure) -> Rods:
    grid, inside = Grid.of(structure.mask), voxels_of(structure.mask) > 0
    z, y, x = np.nonzero(np.diff(inside, axis=2, prepend=False, append=False))
    step = _step_for(np.count_nonzero(inside) * grid.spacing.prod())
    parts = np.maximum(np.rint(grid.spacing[1:] / step), 1).astype(int)
    runs = np.column_stack([x[::2] - 0.5, x[1::2] - 0.5, y[::2], z[::2], np.full(len(x) // 2, 1 / parts.prod())])
    shifts = np.zeros((parts.prod(), 1, 5))
    shifts[:, 0, 2:4] = (np.indices(tuple(parts)).reshape(2, -1).T + 0.5) / parts - 0.5
    rods = (runs + shifts).reshape(-1, 5) * [grid.spacing[0], *grid.spacing, grid.spacing[1:].prod()]
    return Rods(rods, _placed(grid.direction, grid.origin), step)


def _of_contours(structure: ContourStructure) -> Rods:
    """Each slab has its plane's shape, and a cross-section that follows a smooth curve through the planes' areas."""
    low, high = structure.bounds()
    step, heights, slabs = _step_for((high - low).prod() / 3), structure.heights, structure.slabs
    planes = [_spans(outlines, step) for outlines in structure.outlines]
    areas = np.array([((spans[:, 1] - spans[:, 0]) * spans[:, 3]).sum() for spans in planes])
    joined = np.r_[False, slabs[1:, 0] - slabs[:-1, 1] < 1e-3, False]
    rods = [np.empty((0, 5))]
    for run in np.split(np.arange(len(planes)), np.flatnonzero(~joined[1:-1]) + 1):
        curve = CubicSpline(heights[run], areas[run]) if len(run) > 1 else None
        for plane in run:
            for side, edge in zip((-1, 1), slabs[plane], strict=True):
                count = int(np.ceil(abs(edge - heights[plane]) / step))
                thickness = abs(edge - heights[plane]) / count
                levels = heights[plane] + side * (np.arange(count) + 0.5) * thickness
                own = area = np.full(count, areas[plane])
                if curve is not None and joined[plane + (side > 0)]:
                    area = curve(levels).clip(*sorted(areas[[plane, plane + side]]))
                    # Where the structure widens beyond this plane's shape, the next plane's makes up the rest.
                    rods.append(_stack(planes[plane + side], levels, thickness * (area - own), areas[plane + side]))
                rods.append(_stack(planes[plane], levels, thickness * np.minimum(area, own), areas[plane]))
    return Rods(np.concatenate(rods), _placed(structure.axes, 0), step)


def _spans(outlines: list[np.ndarray], step: float) -> np.ndarray:
    """(n, 4): the start, end, y and width of the strips that fill a plane's outlines."""
    heights = np.concatenate(outlines)[:, 1]
    rows = max(int(np.ceil(np.ptp(heights) / step)), 8)
    width = max(np.ptp(heights), 1e-9) / rows
    first = heights.min() + width / 2
    row, x = crossings([(outline - [0, first]) / [1, width] for outline in outlines], rows)
    order = np.lexsort((x, row))
    return np.column_stack(
        [x[order][::2], x[order][1::2], first + width * row[order][::2], np.full(len(x) // 2, width)]
    )


def _stack(spans: np.ndarray, levels: np.ndarray, volumes: np.ndarray, area: float) -> np.ndarray:
    """The strips at each level, weighted so that they hold that level's volume."""
    levels, volumes = levels[volumes > 0], volumes[volumes > 0]
    rods = np.empty((len(levels), len(spans), 5))
    rods[..., :3], rods[..., 3], rods[..., 4] = (
        spans[:, :3],
        levels[:, None],
        np.outer(volumes, spans[:, 3]) / max(area, 1e-30),
    )
    return rods.reshape(-1, 5)
