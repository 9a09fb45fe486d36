"""A smooth deformation on top of a linear alignment. It resists bending everywhere, and any strain in bone."""

from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, optimize

from ..core.geometry import Grid, apply
from .levels import FINEST_MM, Level, Pair
from .similarity import spline_move

_LATTICE_MM = 20.0
_MOST_CELLS = 24  # Along one axis.
_LEVELS = ((4.0, 40_000, 80, 4.0), (FINEST_MM, 120_000, 100, 1.0))  # millimetres, samples, iterations, stiffness
_BENDING = 300.0
_BONE_STRAIN = 12.0
_LEAST_JACOBIAN = 0.2


@dataclass(frozen=True)
class Spline:
    lattice: Grid
    coefficients: np.ndarray  # (z, y, x, 3) millimetres

    def move(self, points: np.ndarray) -> np.ndarray:
        moved = np.empty_like(points)
        spline_move(points, _places(self.lattice, points), self.coefficients, moved, False)
        return moved

    def jacobians(self, points: np.ndarray) -> np.ndarray:
        """The factor by which the volume around each point grows."""
        return np.linalg.det(
            np.stack([self.move(points + step) - self.move(points - step) for step in np.eye(3) / 2], -1)
        )

    def transform(self) -> sitk.Transform:
        return sitk.BSplineTransform([self.lattice.image(self.coefficients[..., axis].copy()) for axis in range(3)], 3)


def fit_spline(pair: Pair, matrix: np.ndarray) -> Spline:
    inner = pair.fixed_grid.covering(np.maximum(_LATTICE_MM, pair.fixed_grid.extent / _MOST_CELLS), np.eye(3))
    size = inner.size + 5  # The cubic reaches two nodes beyond the image.
    lattice = Grid(size, inner.spacing, inner.centre - (size - 1) * inner.spacing / 2, np.eye(3))
    levels = [(pair.level(*level[:2]).overlapping(matrix), *level[2:]) for level in _LEVELS]
    everywhere = pair.fixed_grid.covering(inner.spacing / 3)
    checked = everywhere.points(np.indices(everywhere.shape).reshape(3, -1).T[:, ::-1])
    spline = Spline(lattice, np.zeros((*lattice.shape, 3)))
    for stiffer in (1, 5, 25, 125):
        fitted = spline
        for level, iterations, stiffness in levels:
            bone = pair.moving_bone(apply(matrix, fitted.move(level.points)))
            fitted = _fit(level, matrix, fitted, level.points[bone], stiffer * stiffness, iterations)
        if fitted.jacobians(checked).min() > _LEAST_JACOBIAN:
            return fitted
    return spline


def _places(lattice: Grid, points: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(lattice.indices(points).clip(1, lattice.size - 2.001))


def _fit(
    level: Level, matrix: np.ndarray, start: Spline, bone: np.ndarray, stiffness: float, iterations: int
) -> Spline:
    lattice, places = start.lattice, _places(start.lattice, level.points)
    index_per_mm = (level.grid.to_index @ matrix)[:3, :3]
    # Sums over the lattice become means over the body, as the information is.
    cells = len(np.unique(np.ravel_multi_index(tuple(places.astype(int).T), lattice.size)))
    bone_share = np.zeros(np.subtract(lattice.shape, 1))
    np.add.at(bone_share, tuple(_places(lattice, bone).astype(int).T[::-1]), cells / len(places))
    rigidity = _BONE_STRAIN * np.minimum(10 * bone_share, 1) / cells
    moved = np.empty_like(level.points)

    def broad(values: np.ndarray) -> np.ndarray:
        """A symmetric change of variables in which wide moves are cheap. Node by node they would take many steps."""
        nodes = values.reshape(start.coefficients.shape)
        return nodes + 8 * ndimage.gaussian_filter(nodes, (1.2, 1.2, 1.2, 0), mode="constant")

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients, by_index = start.coefficients + broad(flat), np.zeros_like(start.coefficients)
        spline_move(level.points, places, coefficients, moved, False)
        information, _, by_point = level.information(matrix, moved)
        spline_move(level.points, places, by_index, by_point, True)
        slope = -np.einsum("...i,ij->...j", by_index, index_per_mm)
        energy = _bending(coefficients, lattice.spacing, stiffness * _BENDING / cells, slope)
        energy += _strain(coefficients, lattice.spacing, rigidity, slope)
        return cells * (energy - information), cells * broad(slope).ravel()

    options = {"maxiter": iterations, "maxfun": 2 * iterations, "ftol": 1e-7}
    fitted = optimize.minimize(cost, np.zeros(start.coefficients.size), jac=True, method="L-BFGS-B", options=options).x
    return Spline(lattice, start.coefficients + broad(fitted))


def _undo_difference(values: np.ndarray, axis: int) -> np.ndarray:
    """The transpose of np.diff."""
    return -np.diff(values, axis=axis, prepend=0, append=0)


def _bending(coefficients: np.ndarray, spacing: np.ndarray, weight: float, slope: np.ndarray) -> float:
    """The energy of the lattice's second differences. Its gradient is added to `slope`."""
    energy = 0.0
    for first, second in combinations_with_replacement(range(3), 2):
        scale = weight * (1 if first == second else 2) / (spacing[2 - first] * spacing[2 - second]) ** 2
        curvature = np.diff(np.diff(coefficients, axis=first), axis=second)
        energy += scale * (curvature**2).sum()
        slope += 2 * scale * _undo_difference(_undo_difference(curvature, second), first)
    return energy


def _strain(coefficients: np.ndarray, spacing: np.ndarray, weights: np.ndarray, slope: np.ndarray) -> float:
    """The energy of each cell's symmetric gradient, which a rigid motion lacks. Its slope is added to `slope`."""
    cells = np.argwhere(weights)
    corners = np.array(list(product((0, 1), repeat=3)))
    nodes = tuple(np.moveaxis(cells[:, None] + corners, -1, 0))
    stencil = (2 * corners[:, ::-1] - 1) / (4 * spacing)
    gradient = np.einsum("nci,cj->nij", coefficients[nodes], stencil)
    strain = (gradient + gradient.transpose(0, 2, 1)) / 2
    weighted = weights[tuple(cells.T)][:, None, None] * strain
    np.add.at(slope, nodes, 2 * np.einsum("nij,cj->nci", weighted, stencil))
    return float((weighted * strain).sum())
