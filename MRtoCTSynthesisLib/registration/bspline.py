"""Fitting a smooth deformation on top of a linear alignment. It resists bending everywhere, and any strain in bone."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, optimize

from ..core.geometry import Grid, apply
from .levels import FINEST_MM, Level, Pair, Resolution
from .penalties import bending_energy, strain_energy
from .spline import Spline, lattice_positions, spline_move


class _Stage(NamedTuple):
    """One step of the fit from coarse to fine. `stiffness` is a factor on the weight of bending."""

    resolution: Resolution
    iterations: int
    stiffness: float


_STAGES = (
    _Stage(Resolution(spacing_mm=4.0, samples=40_000), iterations=80, stiffness=4.0),
    _Stage(Resolution(spacing_mm=FINEST_MM, samples=120_000), iterations=100, stiffness=1.0),
)
_TOLERANCE = 1e-7  # A stage ends when an iteration lowers the cost by less than this fraction.

_LATTICE_MM = 20.0
_MOST_CELLS = 24  # Along one axis. A larger image gets wider cells.
_EXTRA_NODES = 5  # One more node than cells, and two at each end, as far as the cubic reaches beyond the image.

_BENDING_WEIGHT = 300.0
_BONE_STRAIN_WEIGHT = 12.0
_BONE_SATURATION = 10  # A cell gets that whole weight once its bone is a tenth of an average cell's samples.

_LEAST_JACOBIAN = 0.2  # A fit that squeezes any place to this fraction of its volume is close to folding.
_CHECKS_PER_CELL = 3  # Along one axis.
_STIFFENINGS = (1, 5, 25, 125)  # Such a fit is repeated with the next of these factors on its stiffness.

# The optimiser's variables move a node's neighbours along with it. Node by node, a wide move would take many steps.
_NEIGHBOUR_GAIN = 8
_NEIGHBOUR_SIGMA = 1.2  # In nodes.


def fit_spline(pair: Pair, matrix: np.ndarray) -> Spline:
    """Find the deformation that maximises the mutual information, less the penalties.

    Args:
        pair: The two images.
        matrix: 4 x 4, their linear alignment. It takes the deformed fixed points to moving ones.

    Returns:
        A deformation of the fixed image's points. It moves nothing if even the stiffest fit comes close to folding.
    """
    lattice = _lattice_around(pair.fixed_grid)
    levels = [pair.level(stage.resolution).overlapping(matrix) for stage in _STAGES]
    checked_points = pair.fixed_grid.covering(lattice.spacing / _CHECKS_PER_CELL).voxel_centres()
    identity = Spline(lattice, np.zeros((*lattice.shape, 3)))
    for stiffening in _STIFFENINGS:
        spline = identity
        for stage, level in zip(_STAGES, levels, strict=True):
            in_bone = pair.moving_bone(apply(matrix, spline.move(level.points)))
            cost = _Cost(level, matrix, spline, in_bone, stiffening * stage.stiffness)
            spline = cost.minimize(stage.iterations)
        if spline.jacobians(checked_points).min() > _LEAST_JACOBIAN:
            return spline
    return identity


def _lattice_around(grid: Grid) -> Grid:
    spacing = np.maximum(_LATTICE_MM, grid.extent / _MOST_CELLS)
    cells = grid.covering(spacing, np.eye(3))
    return Grid.around(cells.centre, cells.size + _EXTRA_NODES, cells.spacing, cells.direction)


class _Cost:
    """The penalties less the mutual information, as a function of a change to the spline `start`."""

    def __init__(self, level: Level, matrix: np.ndarray, start: Spline, in_bone: np.ndarray, stiffness: float) -> None:
        self._level = level
        self._matrix = matrix
        self._start = start
        self._positions = lattice_positions(start.lattice, level.points)
        self._index_per_mm = (level.grid.to_index @ matrix)[:3, :3]
        self._moved = np.empty_like(level.points)
        # Dividing by the number of the body's cells turns sums over the lattice into means, as the information is one.
        cell_of_sample = np.ravel_multi_index(tuple(self._positions.astype(int).T), start.lattice.size)
        self._body_cells = len(np.unique(cell_of_sample))
        self._bending_weight = stiffness * _BENDING_WEIGHT / self._body_cells
        self._strain_weights = _BONE_STRAIN_WEIGHT * self._rigidity(level.points[in_bone]) / self._body_cells

    def minimize(self, iterations: int) -> Spline:
        """The best spline that L-BFGS finds."""
        options = {"maxiter": iterations, "maxfun": 2 * iterations, "ftol": _TOLERANCE}
        no_change = np.zeros(self._start.coefficients.size)
        best = optimize.minimize(self._value_and_gradient, no_change, jac=True, method="L-BFGS-B", options=options)
        return Spline(self._start.lattice, self._coefficients(best.x))

    def _value_and_gradient(self, variables: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = self._coefficients(variables)
        points = self._level.points
        spline_move(points, self._positions, coefficients, self._moved, transposed=False)
        information = self._level.information(self._matrix, self._moved)

        node_gradients = np.zeros_like(coefficients)  # Per voxel of the moving image, and not yet per mm.
        spline_move(points, self._positions, node_gradients, information.point_gradients, transposed=True)
        gradient = -np.einsum("...i,ij->...j", node_gradients, self._index_per_mm)

        spacing = self._start.lattice.spacing
        penalty = bending_energy(coefficients, spacing, self._bending_weight, gradient)
        penalty += strain_energy(coefficients, spacing, self._strain_weights, gradient)
        cost = self._body_cells * (penalty - information.value)
        return cost, self._body_cells * _with_neighbours(gradient).ravel()

    def _coefficients(self, variables: np.ndarray) -> np.ndarray:
        start = self._start.coefficients
        return start + _with_neighbours(variables.reshape(start.shape))

    def _rigidity(self, bone_points: np.ndarray) -> np.ndarray:
        """For each cell of the lattice, from 0 without bone to 1 with enough of it."""
        lattice = self._start.lattice
        cells_xyz = lattice_positions(lattice, bone_points).astype(int).T
        share_of_one_sample = self._body_cells / len(self._positions)
        bone_share = np.zeros(np.subtract(lattice.shape, 1))
        np.add.at(bone_share, tuple(cells_xyz[::-1]), share_of_one_sample)
        return np.minimum(_BONE_SATURATION * bone_share, 1)


def _with_neighbours(nodes: np.ndarray) -> np.ndarray:
    """The preconditioner. It is symmetric, so it also takes a gradient back from the nodes to the variables."""
    sigmas = (_NEIGHBOUR_SIGMA, _NEIGHBOUR_SIGMA, _NEIGHBOUR_SIGMA, 0)
    return nodes + _NEIGHBOUR_GAIN * ndimage.gaussian_filter(nodes, sigmas, mode="constant")
