"""A structure as thin, parallel rods that fill it. A DVH samples the dose along them.

The rods' volume is the structure's own, whatever the dose grid.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from ..core.contours import crossings
from ..core.geometry import Grid, voxels_of
from ..core.structures import ContourStructure, MaskStructure, Structure

# The columns of an array of rods: where each starts and ends along x, its y and its z, in millimetres, and the area
# that it stands for, in square millimetres.
_COLUMNS = 5
START, END, Y, Z, CROSS_SECTION = range(_COLUMNS)

_SAMPLES = 600_000  # About this many points stand for a structure, large or small.
_FINEST_STEP_MM = 0.1
_BOX_PER_STRUCTURE = 3  # Contours are taken to fill a third of their bounding box. This only sets the step.
_FEWEST_STRIPS = 8  # In a plane, however small its outlines are.
_TOUCHING_MM = 1e-3  # Slabs with less than this between them have no gap.
# These divide in place of the height or the area of outlines that enclose nothing.
_TINY_MM = 1e-9
_TINY_MM2 = 1e-30


@dataclass(frozen=True)
class Filling:
    """The rods of one structure.

    Attributes:
        rods: A row for each rod, with the columns START, END, Y, Z and CROSS_SECTION.
        to_patient: 4 x 4, from the rods' coordinates to the patient's.
        step: The distance between samples along a rod, in millimetres. The rods lie about as far apart.
    """

    rods: np.ndarray
    to_patient: np.ndarray
    step: float

    def volume_mm3(self) -> float:
        """The volume of all rods."""
        lengths = self.rods[:, END] - self.rods[:, START]
        return float((lengths * self.rods[:, CROSS_SECTION]).sum())


class _Strips(NamedTuple):
    """Strips along x that fill one plane's outlines. In millimetres, and the area in square millimetres."""

    starts: np.ndarray
    ends: np.ndarray
    y: np.ndarray
    width: float
    area: float


def fill_with_rods(structure: Structure) -> Filling:
    """Fill a mask's voxels, or the slabs of a stack of contours, with rods."""
    return _fill_mask(structure) if isinstance(structure, MaskStructure) else _fill_contours(structure)


def _step_for(volume_mm3: float) -> float:
    return max(float(volume_mm3 / _SAMPLES) ** (1 / 3), _FINEST_STEP_MM)


def _to_patient(axes: np.ndarray, origin: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3] = axes
    matrix[:3, 3] = origin
    return matrix


def _fill_mask(structure: MaskStructure) -> Filling:
    """Each run of voxels along x becomes a bundle of rods."""
    grid = Grid.of(structure.mask)
    inside = voxels_of(structure.mask) > 0
    step = _step_for(np.count_nonzero(inside) * grid.spacing.prod())
    rods_across = np.maximum(np.rint(grid.spacing[1:] / step), 1).astype(int)  # A voxel, along y and along z.
    rods_per_run = rods_across.prod()

    # Along each row, the changes are by turns the start of a run and its end. So far all is in voxels.
    z, y, x = np.nonzero(np.diff(inside, axis=2, prepend=False, append=False))
    shares = np.full(len(x) // 2, 1 / rods_per_run)
    runs = np.column_stack([x[::2] - 0.5, x[1::2] - 0.5, y[::2], z[::2], shares])

    places_in_voxel = np.indices(tuple(rods_across)).reshape(2, -1).T
    shifts = np.zeros((rods_per_run, 1, _COLUMNS))
    shifts[:, 0, [Y, Z]] = (places_in_voxel + 0.5) / rods_across - 0.5

    x_mm, y_mm, z_mm = grid.spacing
    rods = (runs + shifts).reshape(-1, _COLUMNS) * [x_mm, x_mm, y_mm, z_mm, y_mm * z_mm]
    return Filling(rods, _to_patient(grid.direction, grid.origin), step)


def _fill_contours(structure: ContourStructure) -> Filling:
    """Each slab has its plane's shape, and a cross-section that follows a smooth curve through the planes' areas."""
    low, high = structure.bounds()
    step = _step_for((high - low).prod() / _BOX_PER_STRUCTURE)
    planes = [_strips_in(outlines, step) for outlines in structure.outlines]
    rods = [np.empty((0, _COLUMNS))]
    for part in _parts_between_gaps(structure.slabs):
        rods += _fill_part(planes[part], structure.heights[part], structure.slabs[part], step)
    return Filling(np.concatenate(rods), _to_patient(structure.axes, np.zeros(3)), step)


def _parts_between_gaps(slabs: np.ndarray) -> list[slice]:
    gaps = slabs[1:, 0] - slabs[:-1, 1]
    after_gaps = (np.flatnonzero(gaps >= _TOUCHING_MM) + 1).tolist()
    return [slice(first, stop) for first, stop in zip([0, *after_gaps], [*after_gaps, len(slabs)], strict=True)]


def _fill_part(planes: list[_Strips], heights: np.ndarray, slabs: np.ndarray, step: float) -> list[np.ndarray]:
    """Fill slabs that touch one another: the lower half of each, then the upper."""
    area_at = CubicSpline(heights, [plane.area for plane in planes]) if len(planes) > 1 else None
    rods = []
    for index, plane in enumerate(planes):
        for side, edge in zip((-1, 1), slabs[index], strict=True):
            levels, thickness = _layers(heights[index], side, abs(edge - heights[index]), step)
            areas = np.full(len(levels), plane.area)
            if area_at is not None and 0 <= index + side < len(planes):
                neighbour = planes[index + side]
                smooth_areas = area_at(levels).clip(*sorted((plane.area, neighbour.area)))
                # Where the structure widens beyond this plane's shape, the neighbour's shape makes up the rest.
                rods.append(_stack(neighbour, levels, thickness * (smooth_areas - areas)))
                areas = np.minimum(smooth_areas, areas)
            rods.append(_stack(plane, levels, thickness * areas))
    return rods


def _layers(height: float, side: int, depth: float, step: float) -> tuple[np.ndarray, float]:
    """Cut the half slab below (-1) or above (1) a plane into layers. Returns their middles and their thickness."""
    count = int(np.ceil(depth / step))
    thickness = depth / count
    return height + side * (np.arange(count) + 0.5) * thickness, thickness


def _strips_in(outlines: list[np.ndarray], step: float) -> _Strips:
    corners_y = np.concatenate(outlines)[:, 1]
    extent = np.ptp(corners_y)
    rows = max(int(np.ceil(extent / step)), _FEWEST_STRIPS)
    width = max(extent, _TINY_MM) / rows
    first_y = corners_y.min() + width / 2
    row, x = crossings([(outline - [0, first_y]) / [1, width] for outline in outlines], rows)
    # Along each row, the crossings by turns enter the structure and leave it.
    order = np.lexsort((x, row))
    entering = order[::2]
    leaving = order[1::2]
    area = ((x[leaving] - x[entering]) * width).sum()
    return _Strips(x[entering], x[leaving], first_y + width * row[entering], width, area)


def _stack(strips: _Strips, levels: np.ndarray, volumes: np.ndarray) -> np.ndarray:
    """Make rods of the strips at each level, weighted so that they hold that level's volume."""
    filled = volumes > 0
    rods = np.empty((np.count_nonzero(filled), len(strips.y), _COLUMNS))
    rods[..., START] = strips.starts
    rods[..., END] = strips.ends
    rods[..., Y] = strips.y
    rods[..., Z] = levels[filled, None]
    rods[..., CROSS_SECTION] = volumes[filled, None] * strips.width / max(strips.area, _TINY_MM2)
    return rods.reshape(-1, _COLUMNS)
