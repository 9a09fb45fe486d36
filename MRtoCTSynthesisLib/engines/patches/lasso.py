"""A patch as a sparse, non-negative mixture of its candidates: the non-negative lasso."""

from typing import NamedTuple

import numpy as np

from ...core.jit import inline, kernel

_LONGEST_LIFTED = 0.5  # The length to which the longest patch is scaled, inside the unit sphere.
_LEAST_DESCENT = 1e-12  # The solution is optimal when no further column lowers the cost faster than this.
_STEPS_PER_COLUMN = 3  # Ends the search if rounding makes it add and drop the same columns for ever.
_LEAST_PIVOT = 1e-15  # Keeps the Cholesky factor finite where two columns are equal.
_LEAST_DIVISOR = 1e-300  # Keeps 0 / 0 at 0.


class Workspace(NamedTuple):
    """The arrays that `solve_lasso` works in, allocated once for many patches. A, b and x are as explained there.

    Attributes:
        gram: The Gram matrix A'A. Only the rows of columns that have been active are filled in.
        cholesky: The lower Cholesky factor of the active part of `gram`, with its diagonal inverted.
        correlation: A'b - penalty / 2.
        descent: Half the negative gradient of the cost, for the columns that are not active.
        optimum: The best weights on the active columns if they could be negative, in the order of `active`.
        active: The numbers of the columns whose weight is above zero.
    """

    gram: np.ndarray
    cholesky: np.ndarray
    correlation: np.ndarray
    descent: np.ndarray
    optimum: np.ndarray
    active: np.ndarray


@kernel
def make_workspace(count: int) -> Workspace:
    """Allocate what `solve_lasso` needs for `count` candidates."""
    return Workspace(
        gram=np.empty((count, count)),
        cholesky=np.empty((count, count)),
        correlation=np.empty(count),
        descent=np.empty(count),
        optimum=np.empty(count),
        active=np.empty(count, np.int64),
    )


@kernel
def sparse_weights(
    patches: np.ndarray, values: np.ndarray, candidates: np.ndarray, offsets: np.ndarray, penalty: float
) -> np.ndarray:
    """Weigh each patch's candidates so that few of them, mixed, resemble the patch.

    Args:
        patches: (patches, voxels) of the scan.
        values: The flat array that holds the candidates.
        candidates: (patches, candidates) positions in `values`.
        offsets: From a candidate's position to the voxels that correspond to a row of `patches`.
        penalty: The weight of the L1 norm, for patches of unit length.

    Returns:
        (patches, candidates) weights. Each row adds up to 1.
    """
    count = candidates.shape[1]
    voxel_count = len(offsets)
    weights = np.empty(candidates.shape)
    columns = np.empty((voxel_count + 1, count + 1))  # One more row for the lifting, and a column for the patch.
    squared_lengths = np.empty(count + 1)
    workspace = make_workspace(count)
    for patch in range(len(patches)):
        for k in range(count):
            for voxel in range(voxel_count):
                columns[voxel, k] = values[candidates[patch, k] + offsets[voxel]]
        for voxel in range(voxel_count):
            columns[voxel, count] = patches[patch, voxel]
        _lift_onto_sphere(columns, squared_lengths)
        solve_lasso(columns, penalty, weights[patch], workspace)
        total = 0.0
        for k in range(count):
            total += weights[patch, k]
        for k in range(count):
            weights[patch, k] = weights[patch, k] / total if total > 0 else 1 / count
    return weights


@inline
def _lift_onto_sphere(columns: np.ndarray, squared_lengths: np.ndarray) -> None:
    """Scale all columns alike, and fill the last row so that each has unit length.

    Dividing each column by its own length would make a dark patch equal to a bright one.
    """
    last_row = len(columns) - 1
    for k in range(len(squared_lengths)):
        squared_lengths[k] = 0
    for row in range(last_row):
        for k in range(len(squared_lengths)):
            squared_lengths[k] += columns[row, k] ** 2
    largest = 1.0
    for k in range(len(squared_lengths)):
        largest = max(largest, squared_lengths[k])
    scale = _LONGEST_LIFTED / np.sqrt(largest)
    for row in range(last_row):
        for k in range(len(squared_lengths)):
            columns[row, k] *= scale
    for k in range(len(squared_lengths)):
        columns[last_row, k] = np.sqrt(1 - squared_lengths[k] * scale**2)


@kernel
def solve_lasso(columns: np.ndarray, penalty: float, weights: np.ndarray, workspace: Workspace) -> None:
    """Find the x >= 0 with the least cost |b - A x|^2 + penalty * sum(x).

    The active-set method is exact. Coordinate descent would crawl, because the columns are nearly parallel.

    Args:
        columns: The matrix A, with b as one more column.
        penalty: The weight of the L1 norm.
        weights: Receives x.
        workspace: From `make_workspace(len(weights))`.

    Example:
        >>> columns = np.array([[1.0, 0.0, 0.8], [0.0, 1.0, -0.6]])
        >>> weights = np.empty(2)
        >>> solve_lasso(columns, 0.2, weights, make_workspace(2))
        >>> weights.round(6).tolist()
        [0.7, 0.0]
    """
    gram, cholesky, correlation, descent, optimum, active = workspace
    count = len(weights)
    _products_with_column(columns, count, correlation)
    for k in range(count):
        correlation[k] -= penalty / 2
        weights[k] = 0
    active_count = 0
    for _ in range(_STEPS_PER_COLUMN * count):
        # Activate the column along which the cost falls fastest.
        for k in range(count):
            descent[k] = correlation[k] if weights[k] == 0 else -np.inf
        for i in range(active_count):
            for k in range(count):
                descent[k] -= gram[active[i], k] * weights[active[i]]
        steepest = _index_of_largest(descent)
        if descent[steepest] < _LEAST_DESCENT:
            return
        _products_with_column(columns, steepest, gram[steepest])
        active[active_count] = steepest
        valid_rows = active_count  # Of the Cholesky factor.
        active_count += 1
        # Move to the optimum of the active columns, and drop each whose weight reaches zero on the way.
        while active_count:
            _extend_cholesky(gram, active, valid_rows, active_count, cholesky)
            _solve_by_cholesky(cholesky, correlation, active, active_count, optimum)
            blocking = _step_towards(optimum, active, active_count, weights)
            if blocking < 0:
                break
            weights[active[blocking]] = 0
            active_count -= 1
            active[blocking] = active[active_count]
            valid_rows = blocking


@inline
def _products_with_column(columns: np.ndarray, column: int, products: np.ndarray) -> None:
    """The inner products of one column with each of the first `len(products)`."""
    for k in range(len(products)):
        products[k] = 0
    for row in range(len(columns)):
        value = columns[row, column]
        for k in range(len(products)):
            products[k] += value * columns[row, k]


@inline
def _index_of_largest(values: np.ndarray) -> int:
    largest = 0
    for k in range(len(values)):
        largest = k if values[k] > values[largest] else largest
    return largest


@inline
def _extend_cholesky(gram: np.ndarray, active: np.ndarray, valid_rows: int, size: int, cholesky: np.ndarray) -> None:
    """Factorise the Gram matrix of the first `size` active columns. The first `valid_rows` rows still hold."""
    for i in range(valid_rows, size):
        for j in range(i + 1):
            value = gram[active[i], active[j]]
            for k in range(j):
                value -= cholesky[i, k] * cholesky[j, k]
            if j < i:
                cholesky[i, j] = value * cholesky[j, j]
            else:
                cholesky[i, j] = 1 / np.sqrt(max(value, _LEAST_PIVOT))


@inline
def _solve_by_cholesky(
    cholesky: np.ndarray, correlation: np.ndarray, active: np.ndarray, size: int, optimum: np.ndarray
) -> None:
    """The unconstrained optimum on the active columns, by forward and then back substitution."""
    for i in range(size):
        value = correlation[active[i]]
        for j in range(i):
            value -= cholesky[i, j] * optimum[j]
        optimum[i] = value * cholesky[i, i]
    for i in range(size - 1, -1, -1):
        value = optimum[i]
        for j in range(i + 1, size):
            value -= cholesky[j, i] * optimum[j]
        optimum[i] = value * cholesky[i, i]


@inline
def _step_towards(optimum: np.ndarray, active: np.ndarray, size: int, weights: np.ndarray) -> int:
    """Move the active weights towards `optimum`, but only until one reaches zero.

    Returns:
        That weight's place in `active`, or -1 if the optimum was reached.
    """
    step = 1.0
    blocking = -1
    for i in range(size):
        weight = weights[active[i]]
        fall = weight - optimum[i]
        if optimum[i] <= 0 and weight <= step * fall:
            step = weight / max(fall, _LEAST_DIVISOR)
            blocking = i
    for i in range(size):
        weights[active[i]] += step * (optimum[i] - weights[active[i]])
    return blocking
