"""Between closed outlines and pixels, in one plane.

An outline is an (n, 2) array of its corners' x and y, in pixels. The centre of the first pixel is at 0, 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_Corner = tuple[int, int]  # x and y, where pixel 0, 0 has the corners 0, 0 to 1, 1.


class _Side(NamedTuple):
    """A side of a pixel: the step in x and y to the neighbour there, and the corners that it runs between."""

    neighbour: tuple[int, int]
    start: _Corner
    end: _Corner


# Each starts where the last one ends, so the sides of a region's pixels join up into loops.
_SIDES = (
    _Side(neighbour=(0, -1), start=(0, 0), end=(1, 0)),
    _Side(neighbour=(1, 0), start=(1, 0), end=(1, 1)),
    _Side(neighbour=(0, 1), start=(1, 1), end=(0, 1)),
    _Side(neighbour=(-1, 0), start=(0, 1), end=(0, 0)),
)


def crossings(outlines: Sequence[np.ndarray], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Find where outlines cross the lines y = 0, 1, ..., rows - 1.

    Returns:
        The row and the x of each crossing, in no useful order. Each row has an even number of them.
    """
    starts = np.concatenate(outlines)
    ends = np.concatenate([np.roll(outline, -1, axis=0) for outline in outlines])
    # An edge includes its lower end and not its upper one, so a row through a corner is not crossed twice.
    first_row = np.ceil(np.minimum(starts[:, 1], ends[:, 1])).clip(0, rows).astype(int)
    stop_row = np.ceil(np.maximum(starts[:, 1], ends[:, 1])).clip(0, rows).astype(int)
    counts = stop_row - first_row

    # From here on, arrays have an entry for each crossing.
    edge = np.repeat(np.arange(len(starts)), counts)
    on_earlier_edges = (np.cumsum(counts) - counts)[edge]
    row = first_row[edge] + np.arange(len(edge)) - on_earlier_edges
    start_x, start_y = starts[edge].T
    run, rise = (ends[edge] - starts[edge]).T
    return row, start_x + (row - start_y) * run / rise


def fill(outlines: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Mark the pixels whose centres lie inside an odd number of outlines: one inside another is a hole.

    Args:
        outlines: They may reach beyond the pixels.
        shape: The rows and columns of the boolean result.
    """
    rows, columns = shape
    row, x = crossings(outlines, rows)
    next_column = np.ceil(x).clip(0, columns).astype(int)
    # The extra column takes the crossings beyond the last pixel.
    crossings_at = np.zeros((rows, columns + 1), np.uint8)
    np.add.at(crossings_at, (row, next_column), 1)
    crossings_so_far = np.cumsum(crossings_at[:, :-1], axis=1, dtype=np.uint8)
    is_odd = crossings_so_far & 1
    return is_odd.view(bool)


def trace(mask: np.ndarray) -> list[np.ndarray]:
    """Outline a boolean mask along its pixels' edges. The outlines enclose exactly its area, and `fill` gives it back.

    Example:
        >>> [outline] = trace(np.array([[True, True]]))
        >>> outline.tolist()
        [[-0.5, -0.5], [1.5, -0.5], [1.5, 0.5], [-0.5, 0.5]]
        >>> fill([outline], (1, 3)).tolist()
        [[True, True, False]]
    """
    edges = _boundary_edges(mask)
    outlines = []
    while edges:
        loop = _take_loop(edges)
        outlines.append(_turning_points(loop) - 0.5)
    return outlines


def _boundary_edges(mask: np.ndarray) -> dict[_Corner, list[_Corner]]:
    """For each corner on the mask's boundary, the corners that the boundary leads on to."""
    rows, columns = mask.shape
    padded = np.pad(mask, 1)
    edges: dict[_Corner, list[_Corner]] = {}
    for (step_x, step_y), start, end in _SIDES:
        neighbours = padded[1 + step_y :, 1 + step_x :][:rows, :columns]
        for y, x in np.argwhere(mask & ~neighbours).tolist():
            edges.setdefault((x + start[0], y + start[1]), []).append((x + end[0], y + end[1]))
    return edges


def _take_loop(edges: dict[_Corner, list[_Corner]]) -> list[_Corner]:
    """Follow edges until they close, and remove them. The loop's last corner repeats its first."""
    first = next(iter(edges))
    loop = [first]
    while True:
        corner = loop[-1]
        loop.append(edges[corner].pop())
        if not edges[corner]:
            del edges[corner]
        if loop[-1] == first:
            return loop


def _turning_points(loop: list[_Corner]) -> np.ndarray:
    leaving = np.diff(loop, axis=0)
    arriving = np.roll(leaving, 1, axis=0)
    return np.array(loop[:-1])[(leaving != arriving).any(axis=1)]
