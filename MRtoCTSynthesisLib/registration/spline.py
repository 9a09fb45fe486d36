"""A deformation by a cubic B-spline: a lattice of nodes, each with a displacement."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..core.geometry import Grid
from ..core.interpolation import cubic_weights
from ..core.jit import kernel


@dataclass(frozen=True)
class Spline:
    """A smooth deformation.

    Attributes:
        lattice: Where the nodes lie.
        coefficients: (z, y, x, 3): each node's displacement along x, y and z, in mm.
    """

    lattice: Grid
    coefficients: np.ndarray

    def move(self, points: np.ndarray) -> np.ndarray:
        """Where the deformation takes (n, 3) points, in mm."""
        moved = np.empty_like(points)
        spline_move(points, lattice_positions(self.lattice, points), self.coefficients, moved, transposed=False)
        return moved

    def jacobians(self, points: np.ndarray) -> np.ndarray:
        """The factor by which the volume around each of (n, 3) points grows. It is negative in a fold."""
        half_millimetres = np.eye(3) / 2
        derivatives = [self.move(points + step) - self.move(points - step) for step in half_millimetres]
        return np.linalg.det(np.stack(derivatives, axis=-1))

    def transform(self) -> sitk.Transform:
        """The same deformation as a SimpleITK transform."""
        components = [self.lattice.image(self.coefficients[..., axis].copy()) for axis in range(3)]
        return sitk.BSplineTransform(components, 3)


def lattice_positions(lattice: Grid, points: np.ndarray) -> np.ndarray:
    """The continuous x, y, z indices of (n, 3) points, held to where one node before and two after them exist."""
    last = lattice.size - 2.001  # Just short of the last node but one.
    return np.ascontiguousarray(lattice.indices(points).clip(1, last))


@kernel
def spline_move(
    points: np.ndarray, positions: np.ndarray, coefficients: np.ndarray, moved: np.ndarray, transposed: bool
) -> None:
    """Move points by a B-spline or, transposed, take a gradient back from the points to the nodes.

    Args:
        points: (n, 3), in mm.
        positions: (n, 3), their `lattice_positions`.
        coefficients: (z, y, x, 3), the nodes' displacements. Transposed, the nodes' gradients are added to it.
        moved: (n, 3) is filled with the moved points. Transposed, it holds the gradient at each point.
        transposed: Which of the two to do. Both visit the same 4 x 4 x 4 nodes with the same weights.
    """
    for i in range(len(points)):
        x = int(positions[i, 0])
        y = int(positions[i, 1])
        z = int(positions[i, 2])
        weights_x = cubic_weights(positions[i, 0] - x)
        weights_y = cubic_weights(positions[i, 1] - y)
        weights_z = cubic_weights(positions[i, 2] - z)
        vectors = moved if transposed else points
        vector_x = vectors[i, 0]
        vector_y = vectors[i, 1]
        vector_z = vectors[i, 2]
        for dz in range(4):
            for dy in range(4):
                # Unsigned indices spare Numba's test for negative ones.
                plane = np.uint64(z + dz - 1)
                row = np.uint64(y + dy - 1)
                row_weight = weights_z[dz] * weights_y[dy]
                for dx in range(4):
                    weight = row_weight * weights_x[dx]
                    column = np.uint64(x + dx - 1)
                    if transposed:
                        coefficients[plane, row, column, 0] += weight * vector_x
                        coefficients[plane, row, column, 1] += weight * vector_y
                        coefficients[plane, row, column, 2] += weight * vector_z
                    else:
                        vector_x += weight * coefficients[plane, row, column, 0]
                        vector_y += weight * coefficients[plane, row, column, 1]
                        vector_z += weight * coefficients[plane, row, column, 2]
        moved[i, 0] = vector_x
        moved[i, 1] = vector_y
        moved[i, 2] = vector_z
