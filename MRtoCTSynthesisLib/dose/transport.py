"""The dose engine's kernels. They work on a fan of rays from the source, in arrays of (planes, y, x).

The beam is attenuated along each ray's radiological depth. The energy that it releases moves on as exponentials,
forwards and sideways, whose ranges scale with the density.
"""

from typing import NamedTuple

import numpy as np

from ..core.interpolation import blend, covers, index_of, trilinear
from ..core.jit import inline, kernel
from .machine import BeamModel

# Outside the image, a traced density is this less the density at the image's edge. That shows where a ray is about
# to enter through a cut face. The dose takes any negative density as air.
UNKNOWN = -1.0


class Rays(NamedTuple):
    """Where a fan is sampled. All in millimetres.

    Attributes:
        x: Where each column of rays crosses the plane of the isocentre.
        y: Likewise for each row.
        distances: From the source to each plane, along the beam's axis.
        source_distance: From the source to the isocentre.
        step: The spacing of `x`, `y` and `distances`.
    """

    x: np.ndarray
    y: np.ndarray
    distances: np.ndarray
    source_distance: float
    step: float


@kernel
def trace_density(density: np.ndarray, to_index: np.ndarray, rays: Rays, traced: np.ndarray) -> None:
    """Interpolate a volume along the rays.

    Args:
        density: The volume.
        to_index: 4 x 4, from the collimator's coordinates, with the isocentre at zero, to an index of `density`.
        rays: Where to sample.
        traced: Gets the result.
    """
    ray_x, ray_y, distances, source_distance, _ = rays
    last_z = density.shape[0] - 1
    last_y = density.shape[1] - 1
    last_x = density.shape[2] - 1
    for plane in range(len(distances)):
        divergence = distances[plane] / source_distance
        for row in range(len(ray_y)):
            for column in range(len(ray_x)):
                height = source_distance - distances[plane]
                x, y, z = index_of(to_index, ray_x[column] * divergence, ray_y[row] * divergence, height)
                if 0 <= x < last_x and 0 <= y < last_y and 0 <= z < last_z:
                    i = int(x)
                    j = int(y)
                    k = int(z)
                    traced[plane, row, column] = blend(density, i, j, k, x - i, y - j, z - k)
                    continue
                at_edge = trilinear(density, x, y, z)
                traced[plane, row, column] = at_edge if covers(density, x, y, z) else UNKNOWN - abs(at_edge)


@kernel
def deposit(
    traced: np.ndarray, fluence: np.ndarray, paths: np.ndarray, rays: Rays, model: BeamModel, dose: np.ndarray
) -> None:
    """Calculate the dose along the rays, one plane after another, away from the source.

    Args:
        traced: The density along the rays, relative to water.
        fluence: (y, x): what enters along each ray.
        paths: (y, x): each ray's length from one plane to the next, in millimetres.
        rays: Where the fan is sampled.
        model: The physics of the beam's energy.
        dose: The dose is added to it.
    """
    rows, columns = fluence.shape
    # What each ray brings along from the planes before: its radiological depth, and each component's energy.
    depth = np.zeros((rows, columns), np.float32)
    in_flight = np.zeros((len(model.components), rows, columns), np.float32)
    # Room for one plane. The arrays of (columns, rows) are transposed, so that spreading along x also goes over rows.
    density = np.empty((rows, columns), np.float32)
    released = np.empty((rows, columns), np.float32)
    after_forward = np.empty((rows, columns), np.float32)
    after_y = np.empty((rows, columns), np.float32)
    density_transposed = np.empty((columns, rows), np.float32)
    after_y_transposed = np.empty((columns, rows), np.float32)
    after_x = np.empty((columns, rows), np.float32)
    carried = np.empty(max(rows, columns), np.float32)

    for plane in range(len(rays.distances)):
        divergence = rays.distances[plane] / rays.source_distance
        for row in range(rows):
            for column in range(columns):
                density[row, column] = density_transposed[column, row] = max(traced[plane, row, column], 0)
                water_path = density[row, column] * paths[row, column]
                middle_depth = depth[row, column] + water_path / 2
                depth[row, column] += water_path
                released[row, column] = 0
                if fluence[row, column] > 0:
                    released[row, column] = fluence[row, column] * _unattenuated_share(model, middle_depth)
        for index in range(len(model.components)):
            component = model.components[index]
            ranges_per_mm = np.float32(1 / component.forward_mm)
            _spread_forwards(released, density, paths, ranges_per_mm, in_flight[index], after_forward)
            ranges_per_ray = np.float32(rays.step * divergence / component.sideways_mm)
            _spread_over_rows(after_forward, density, ranges_per_ray, after_y, carried)
            _transpose(after_y, after_y_transposed)
            _spread_over_rows(after_y_transposed, density_transposed, ranges_per_ray, after_x, carried)
            weight = np.float32(component.weight / divergence**2)  # The inverse square law.
            for row in range(rows):
                for column in range(columns):
                    dose[plane, row, column] += weight * after_x[column, row]


@kernel
def add_to_grid(
    along_rays: np.ndarray, rays: Rays, to_collimator: np.ndarray, body: np.ndarray, dose: np.ndarray
) -> None:
    """Interpolate a fan's dose at the voxels of the body.

    Args:
        along_rays: The dose from `deposit`.
        rays: Where that is sampled.
        to_collimator: 4 x 4, from an index of `dose` to the collimator's coordinates.
        body: Which voxels get a dose.
        dose: The dose is added to it.
    """
    ray_x, ray_y, distances, source_distance, step = rays
    for k in range(dose.shape[0]):
        for j in range(dose.shape[1]):
            for i in range(dose.shape[2]):
                if body[k, j, i]:
                    x, y, height = index_of(to_collimator, i, j, k)
                    distance = source_distance - height
                    magnification = source_distance / distance
                    column = (x * magnification - ray_x[0]) / step
                    row = (y * magnification - ray_y[0]) / step
                    plane = (distance - distances[0]) / step
                    if covers(along_rays, column, row, plane):
                        dose[k, j, i] += trilinear(along_rays, column, row, plane)


@inline
def _unattenuated_share(model: BeamModel, depth: float) -> float:
    return np.exp(-model.attenuation * depth / (1 + model.hardening * depth))


@inline
def _cell_shares(thickness: float) -> tuple[np.float32, np.float32]:
    """Of what enters a cell that is t ranges thick: the share that leaves, and the mean share inside.

    These are exp(-t) and (1 - exp(-t)) / t. Both come from the series of exp(t), which is plain arithmetic that
    vectorises, and needs no special case for air, where t is zero.
    """
    t = np.float32(thickness)
    series = np.float32(1) + t * (np.float32(1 / 2) + t * (np.float32(1 / 6) + t * np.float32(1 / 24)))
    leaving = np.float32(1) / (np.float32(1) + t * series)
    return leaving, series * leaving


@inline
def _spread_forwards(
    released: np.ndarray,
    density: np.ndarray,
    paths: np.ndarray,
    ranges_per_mm: float,
    in_flight: np.ndarray,
    out: np.ndarray,
) -> None:
    """Carry `in_flight` through one plane, in which it approaches what is released. `out` gets its mean there."""
    rows, columns = released.shape
    for row in range(rows):
        for column in range(columns):
            leaving, inside = _cell_shares(density[row, column] * paths[row, column] * ranges_per_mm)
            excess = in_flight[row, column] - released[row, column]
            out[row, column] = released[row, column] + excess * inside
            in_flight[row, column] = released[row, column] + excess * leaving


@inline
def _spread_over_rows(
    values: np.ndarray, density: np.ndarray, ranges_per_ray: float, out: np.ndarray, carried: np.ndarray
) -> None:
    """Spread half of the energy down the rows, and half back up. All columns move together, which vectorises."""
    rows, columns = values.shape
    for backwards in range(2):
        for column in range(columns):
            carried[column] = 0
        for step in range(rows):
            row = np.uint64(rows - 1 - step if backwards else step)  # Unsigned: no check for a negative index.
            for column in range(columns):
                leaving, inside = _cell_shares(density[row, column] * ranges_per_ray)
                here = values[row, column]
                excess = carried[column] - here
                half = np.float32(0.5) * (here + excess * inside)
                out[row, column] = out[row, column] + half if backwards else half
                carried[column] = here + excess * leaving


@inline
def _transpose(values: np.ndarray, out: np.ndarray) -> None:
    rows, columns = values.shape
    for row in range(rows):
        for column in range(columns):
            out[column, row] = values[row, column]
