"""A patch as a sparse, non-negative mixture of others."""

import numpy as np

from ...core.jit import inline, kernel

_TOLERANCE = 1e-12


@kernel
def sparse_weights(
    patches: np.ndarray, values: np.ndarray, found: np.ndarray, offsets: np.ndarray, penalty: float
) -> np.ndarray:
    """For each patch, weights that add up to 1 on its candidates, `values[found[i, k] + offsets]`."""
    count, length = found.shape[1], len(offsets)
    weights = np.empty(found.shape)
    columns, squares = np.empty((length + 1, count + 1)), np.empty(count + 1)
    gram, factor, vectors = np.empty((count, count)), np.empty((count, count)), np.empty((3, count))
    active = np.empty(count, np.int64)
    for i in range(len(patches)):
        for k in range(count):
            for voxel in range(length):
                columns[voxel, k] = values[found[i, k] + offsets[voxel]]
        for voxel in range(length):
            columns[voxel, count] = patches[i, voxel]
        _lift(columns, squares)
        solve_lasso(columns, penalty, weights[i], gram, factor, vectors, active)
        total = 0.0
        for k in range(count):
            total += weights[i, k]
        for k in range(count):
            weights[i, k] = weights[i, k] / total if total > 0 else 1 / count
    return weights


@inline
def _lift(columns: np.ndarray, squares: np.ndarray) -> None:
    """Onto the unit sphere of one more dimension. Plain normalising would make a dark patch equal a bright one."""
    last = len(columns) - 1
    for k in range(len(squares)):
        squares[k] = 0
    for row in range(last):
        for k in range(len(squares)):
            squares[k] += columns[row, k] ** 2
    largest = 1.0
    for k in range(len(squares)):
        largest = max(largest, squares[k])
    scale = 0.5 / np.sqrt(largest)
    for row in range(last):
        for k in range(len(squares)):
            columns[row, k] *= scale
    for k in range(len(squares)):
        columns[last, k] = np.sqrt(1 - squares[k] * scale**2)


@kernel
def solve_lasso(
    columns: np.ndarray, penalty: float, x: np.ndarray,
    gram: np.ndarray, factor: np.ndarray, vectors: np.ndarray, active: np.ndarray,
) -> None:  # fmt: skip
    """The x >= 0 with the least |b - A x|^2 + penalty * sum(x), where `columns` is [A b]. The rest is room.

    By an active set, which is exact. Coordinate descent would crawl, because the columns are nearly parallel.
    """
    count, size = len(x), 0
    pull, slope, trial = vectors[0], vectors[1], vectors[2]
    _products(columns, count, pull)
    for k in range(count):
        pull[k] -= penalty / 2
        x[k] = 0
    for _ in range(3 * count):
        for k in range(count):
            slope[k] = pull[k] if x[k] == 0 else -np.inf
        for a in range(size):
            for k in range(count):
                slope[k] -= gram[active[a], k] * x[active[a]]
        best = 0
        for k in range(count):
            best = k if slope[k] > slope[best] else best
        if slope[best] < _TOLERANCE:
            return
        _products(columns, best, gram[best])
        active[size], solved = best, size
        size += 1
        while size:
            _solve_active(gram, pull, active, solved, size, factor, trial)
            step, blocking = 1.0, -1
            for a in range(size):
                if trial[a] <= 0 and x[active[a]] <= step * (x[active[a]] - trial[a]):
                    step, blocking = x[active[a]] / max(x[active[a]] - trial[a], 1e-300), a
            for a in range(size):
                x[active[a]] += step * (trial[a] - x[active[a]])
            if blocking < 0:
                break
            x[active[blocking]] = 0
            size, solved = size - 1, blocking
            active[blocking] = active[size]


@inline
def _products(columns: np.ndarray, column: int, out: np.ndarray) -> None:
    for k in range(len(out)):
        out[k] = 0
    for row in range(len(columns)):
        value = columns[row, column]
        for k in range(len(out)):
            out[k] += value * columns[row, k]


@inline
def _solve_active(
    gram: np.ndarray, pull: np.ndarray, active: np.ndarray, solved: int, size: int, factor: np.ndarray, out: np.ndarray
) -> None:
    """The unconstrained optimum on the active columns. The first `solved` rows of the Cholesky factor still hold."""
    for a in range(solved, size):
        for b in range(a + 1):
            value = gram[active[a], active[b]]
            for c in range(b):
                value -= factor[a, c] * factor[b, c]
            factor[a, b] = value * factor[b, b] if b < a else 1 / np.sqrt(max(value, 1e-15))  # The inverse diagonal.
    for a in range(size):
        value = pull[active[a]]
        for b in range(a):
            value -= factor[a, b] * out[b]
        out[a] = value * factor[a, a]
    for a in range(size - 1, -1, -1):
        value = out[a]
        for b in range(a + 1, size):
            value -= factor[b, a] * out[b]
        out[a] = value * factor[a, a]
