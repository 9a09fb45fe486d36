"""Kernels on a fan of rays from the source: arrays run along depth, y and x, and x and y are those at the isocentre.

Energy that the beam releases moves on as exponentials, forwards and sideways, whose ranges scale with the density.
"""

import numpy as np

from ..core.interpolation import blend, covers, index_of, trilinear
from ..core.jit import inline, kernel

UNKNOWN = -1.0  # Outside the image a fan holds this, less the density at the image's edge.


@kernel
def trace_density(
    density: np.ndarray, to_index: np.ndarray, distances: np.ndarray, y: np.ndarray, x: np.ndarray, source: float,
    fan: np.ndarray,
) -> None:  # fmt: skip
    """`to_index` takes the collimator's coordinates, with the isocentre at zero, to an index of `density`."""
    last_z, last_y, last_x = density.shape[0] - 1, density.shape[1] - 1, density.shape[2] - 1
    for plane in range(len(distances)):
        spread = distances[plane] / source
        for row in range(len(y)):
            for column in range(len(x)):
                a, b, c = index_of(to_index, x[column] * spread, y[row] * spread, source - distances[plane])
                if 0 <= a < last_x and 0 <= b < last_y and 0 <= c < last_z:
                    i, j, k = int(a), int(b), int(c)
                    fan[plane, row, column] = blend(density, i, j, k, a - i, b - j, c - k)
                    continue
                nearest = trilinear(density, a, b, c)
                fan[plane, row, column] = nearest if covers(density, a, b, c) else UNKNOWN - abs(nearest)


@inline
def _crossing(thickness: float) -> tuple[np.float32, np.float32]:
    """Of what enters a cell that is `thickness` ranges thick: the share that leaves, and the mean share inside."""
    t = np.float32(thickness)
    series = np.float32(1) + t * (np.float32(1 / 2) + t * (np.float32(1 / 6) + t * np.float32(1 / 24)))
    leaving = np.float32(1) / (np.float32(1) + t * series)
    return leaving, series * leaving


@inline
def _spread_over_rows(
    values: np.ndarray, density: np.ndarray, per_range: float, out: np.ndarray, carried: np.ndarray
) -> None:
    """Half goes each way. All columns move together, which vectorises."""
    rows, columns = values.shape
    for backwards in range(2):
        for column in range(columns):
            carried[column] = 0
        for step in range(rows):
            row = np.uint64(rows - 1 - step if backwards else step)
            for column in range(columns):
                leaving, inside = _crossing(density[row, column] * per_range)
                here, excess = values[row, column], carried[column] - values[row, column]
                half = np.float32(0.5) * (here + excess * inside)
                out[row, column] = out[row, column] + half if backwards else half
                carried[column] = here + excess * leaving


@kernel
def deposit(
    fan: np.ndarray, fluence: np.ndarray, paths: np.ndarray, distances: np.ndarray, source: float, pixel: float,
    attenuation: float, hardening: float, carriers: np.ndarray, dose: np.ndarray,
) -> None:  # fmt: skip
    """Adds to `dose`. `paths`: each ray's length in a plane. A carrier: a weight, a forward and a sideways range."""
    rows, columns = fluence.shape
    depth, released = np.zeros((rows, columns), np.float32), np.empty((rows, columns), np.float32)
    density, moving = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.float32)
    ahead, along_y = np.zeros((len(carriers), rows, columns), np.float32), np.empty((rows, columns), np.float32)
    turned, turned_density = np.empty((columns, rows), np.float32), np.empty((columns, rows), np.float32)
    along_x, carried = np.empty((columns, rows), np.float32), np.empty(max(rows, columns), np.float32)
    for plane in range(len(distances)):
        spread = distances[plane] / source
        for row in range(rows):
            for column in range(columns):
                density[row, column] = turned_density[column, row] = max(fan[plane, row, column], 0)
                middle = depth[row, column] + density[row, column] * paths[row, column] / 2
                depth[row, column] += density[row, column] * paths[row, column]
                released[row, column] = 0
                if fluence[row, column] > 0:
                    released[row, column] = fluence[row, column] * np.exp(
                        -attenuation * middle / (1 + hardening * middle)
                    )
        for carrier in range(len(carriers)):
            per_forward = np.float32(1 / carriers[carrier, 1])
            for row in range(rows):
                for column in range(columns):
                    leaving, inside = _crossing(density[row, column] * paths[row, column] * per_forward)
                    excess = ahead[carrier, row, column] - released[row, column]
                    moving[row, column] = released[row, column] + excess * inside
                    ahead[carrier, row, column] = released[row, column] + excess * leaving
            per_sideways = np.float32(pixel * spread / carriers[carrier, 2])
            _spread_over_rows(moving, density, per_sideways, along_y, carried)
            for row in range(rows):
                for column in range(columns):
                    turned[column, row] = along_y[row, column]
            _spread_over_rows(turned, turned_density, per_sideways, along_x, carried)
            weight = np.float32(carriers[carrier, 0] / spread**2)
            for row in range(rows):
                for column in range(columns):
                    dose[plane, row, column] += weight * along_x[column, row]


@kernel
def add_to_grid(
    fan: np.ndarray,
    to_beam: np.ndarray,
    source: float,
    first: np.ndarray,
    pixel: float,
    body: np.ndarray,
    dose: np.ndarray,
) -> None:
    """`to_beam` takes an index of `dose` to the collimator's frame. `first`: the fan's first x, y and distance."""
    for k in range(dose.shape[0]):
        for j in range(dose.shape[1]):
            for i in range(dose.shape[2]):
                if body[k, j, i]:
                    a, b, c = index_of(to_beam, i, j, k)
                    shrink = source / (source - c)
                    x, y, z = (
                        (a * shrink - first[0]) / pixel,
                        (b * shrink - first[1]) / pixel,
                        (source - c - first[2]) / pixel,
                    )
                    if covers(fan, x, y, z):
                        dose[k, j, i] += trilinear(fan, x, y, z)
