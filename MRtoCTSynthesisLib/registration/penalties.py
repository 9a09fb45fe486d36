"""The penalties that keep a B-spline deformation plausible. Each returns its energy and adds up its gradient."""

from itertools import combinations_with_replacement, product

import numpy as np


def bending_energy(coefficients: np.ndarray, spacing: np.ndarray, weight: float, gradient: np.ndarray) -> float:
    """The sum of the lattice's squared second derivatives, which is zero for any affine motion.

    Args:
        coefficients: (z, y, x, 3), the nodes' displacements in mm.
        spacing: Of the lattice along x, y and z, in mm.
        weight: A factor on the energy.
        gradient: Shaped as `coefficients`. The energy's gradient is added to it.
    """
    energy = 0.0
    spacing_zyx = spacing[::-1]
    for first, second in combinations_with_replacement(range(3), 2):
        occurrences = 1 if first == second else 2  # A mixed derivative stands for both of its orders.
        scale = weight * occurrences / (spacing_zyx[first] * spacing_zyx[second]) ** 2
        curvature = np.diff(np.diff(coefficients, axis=first), axis=second)
        energy += scale * (curvature**2).sum()
        gradient += 2 * scale * _transposed_difference(_transposed_difference(curvature, second), first)
    return energy


def strain_energy(coefficients: np.ndarray, spacing: np.ndarray, weights: np.ndarray, gradient: np.ndarray) -> float:
    """The sum of the squared linear strain of the lattice's cells, which a small rigid motion lacks.

    Args:
        coefficients: (z, y, x, 3), the nodes' displacements in mm.
        spacing: Of the lattice along x, y and z, in mm.
        weights: (z - 1, y - 1, x - 1), a factor on the energy of each cell between eight nodes.
        gradient: Shaped as `coefficients`. The energy's gradient is added to it.
    """
    cells = np.argwhere(weights)
    corners = np.array(list(product((0, 1), repeat=3)))
    nodes = tuple(np.moveaxis(cells[:, None] + corners, -1, 0))
    # A derivative in a cell is the mean of the differences along four parallel edges.
    corner_signs = 2 * corners[:, ::-1] - 1
    stencil = corner_signs / (4 * spacing)
    derivatives = np.einsum("nci,cj->nij", coefficients[nodes], stencil)
    strain = (derivatives + derivatives.transpose(0, 2, 1)) / 2
    weighted_strain = weights[tuple(cells.T)][:, None, None] * strain
    np.add.at(gradient, nodes, 2 * np.einsum("nij,cj->nci", weighted_strain, stencil))
    return float((weighted_strain * strain).sum())


def _transposed_difference(values: np.ndarray, axis: int) -> np.ndarray:
    """The transpose of np.diff, which takes a gradient back through it."""
    return -np.diff(values, axis=axis, prepend=0, append=0)
