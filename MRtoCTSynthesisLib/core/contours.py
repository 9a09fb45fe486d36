"""Between closed outlines and pixels, in one plane."""

from collections.abc import Sequence

import numpy as np


def crossings(outlines: Sequence[np.ndarray], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The row and the x of each place where an outline crosses a row. Outlines are (n, 2) x, y, in pixels."""
    starts = np.concatenate(outlines)
    ends = np.concatenate([np.roll(outline, -1, axis=0) for outline in outlines])
    first, last = (
        np.ceil(side(starts[:, 1], ends[:, 1])).clip(0, rows).astype(int) for side in (np.minimum, np.maximum)
    )
    counts = last - first
    edge = np.repeat(np.arange(len(starts)), counts)
    row = first[edge] + np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
    start, along = starts[edge], ends[edge] - starts[edge]
    return row, start[:, 0] + (row - start[:, 1]) * along[:, 0] / along[:, 1]


def fill(outlines: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """The pixels whose centres lie inside an odd number of outlines: one inside another is a hole."""
    row, x = crossings(outlines, shape[0])
    flips = np.zeros((shape[0], shape[1] + 1), np.uint8)
    np.add.at(flips, (row, np.ceil(x).clip(0, shape[1]).astype(int)), 1)
    return (np.cumsum(flips[:, :-1], axis=1, dtype=np.uint8) & 1).view(bool)


def trace(mask: np.ndarray) -> list[np.ndarray]:
    """Outlines along the pixels' edges, which enclose exactly the mask's area. `fill` gives the mask back."""
    padded = np.pad(mask, 1)
    onward: dict[tuple[int, int], list[tuple[int, int]]] = {}
    # For each side of a pixel: where its neighbour lies, and the corners that the edge runs between.
    for (dy, dx), start, end in (
        ((-1, 0), (0, 0), (1, 0)),
        ((0, 1), (1, 0), (1, 1)),
        ((1, 0), (1, 1), (0, 1)),
        ((0, -1), (0, 1), (0, 0)),
    ):
        neighbours = padded[1 + dy :, 1 + dx :][: mask.shape[0], : mask.shape[1]]
        for y, x in np.argwhere(mask & ~neighbours).tolist():
            onward.setdefault((x + start[0], y + start[1]), []).append((x + end[0], y + end[1]))
    outlines = []
    while onward:
        path = [next(iter(onward))]
        while len(path) == 1 or path[-1] != path[0]:
            path.append(onward[path[-1]].pop())
            if not onward[path[-2]]:
                del onward[path[-2]]
        steps = np.diff(path, axis=0)
        outlines.append(np.array(path[:-1])[(steps != np.roll(steps, 1, axis=0)).any(axis=1)] - 0.5)
    return outlines
