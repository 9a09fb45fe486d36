"""The MR's bias field: the smooth factor whose removal makes the tissues' histogram sharpest."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

DEGREE = 2
_POWERS = np.array([power for power in np.ndindex(*[DEGREE + 1] * 3) if 0 < sum(power) <= DEGREE])
_WIDTHS = np.repeat([0.15, 0.1, 0.06], 12)  # Of the histogram's window, in log intensity.
_NARROW_WIDTHS = np.repeat(0.02, 8)  # Wider or more steps would begin to merge grey and white matter.
_BIN = 0.01
_RIDGE = 1e-4
_WEAK = 0.055  # The standard deviation of the log field.
_CELLS = 16


@dataclass(frozen=True)
class BiasField:
    """A polynomial in log intensity, over indices that are scaled to run from -1 to 1."""

    shape: tuple[int, ...]
    coefficients: np.ndarray
    limits: tuple[float, float]  # Its range in the body; beyond it a polynomial runs wild.

    def correction(self, first: int, last: int) -> np.ndarray:
        """The factors for planes first..last."""
        z, y, x = (
            np.linspace(-1, 1, n, dtype=np.float32)[:, None] ** _POWERS[:, axis] for axis, n in enumerate(self.shape)
        )
        rows = (z[first:last, None] * y * self.coefficients).astype(np.float32)
        field = np.einsum("zyk,kx->zyx", rows, x.T.astype(np.float32, order="C"))
        return np.exp(-field.clip(*self.limits, out=field), out=field)

    def at(self, indices: np.ndarray) -> np.ndarray:
        return np.exp(np.einsum("in,i->n", _terms(indices, self.shape), self.coefficients))


def fit_bias(indices: np.ndarray, values: np.ndarray, shape: tuple[int, ...], narrow: bool = False) -> BiasField:
    """From positive `values` of tissue at (n, 3) z, y, x `indices`. `narrow` is for tissues that differ little."""
    terms, logs = _terms(indices, shape), np.log(values)
    start = _from_neighbours(indices, terms, logs, shape) if narrow else np.zeros(len(_POWERS))
    coefficients = _sharpen(terms, logs, start, _NARROW_WIDTHS if narrow else _WIDTHS)
    field = np.einsum("in,i->n", terms, coefficients)
    if narrow:  # A weak field is more likely the anatomy's own, in a scan that has been corrected already.
        belief = field.var() ** 2 / (field.var() ** 2 + _WEAK**4)
        coefficients, field = belief * coefficients, belief * field
    return BiasField(shape, coefficients, (float(field.min()), float(field.max())))


def _sharpen(terms: np.ndarray, logs: np.ndarray, start: np.ndarray, widths: np.ndarray) -> np.ndarray:
    centred, coefficients = terms - terms.mean(axis=1, keepdims=True), start.copy()
    solver = np.linalg.inv(np.einsum("in,jn->ij", centred, centred) / len(logs) + _RIDGE * np.eye(len(_POWERS)))
    for width in widths:
        corrected = logs - np.einsum("in,i->n", centred, coefficients)
        bins = ((corrected - corrected.min()) / _BIN).astype(int)
        counts = np.bincount(bins).astype(float)
        density, slope = (
            ndimage.gaussian_filter1d(counts, width / _BIN, order=order, mode="constant") for order in (0, 1)
        )
        # Mean shift pulls each value towards its peak, and the field takes the smooth part of that pull.
        pull = (width**2 / _BIN * slope / np.maximum(density, 1e-300))[bins]
        coefficients -= 1.8 * solver @ np.einsum("in,n->i", centred, pull) / len(logs)
    return coefficients


def _from_neighbours(indices: np.ndarray, terms: np.ndarray, logs: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A start from nearby samples that are alike, and so of one tissue. A wide window would flatten the cortex too."""
    cells = np.ravel_multi_index(tuple((indices * _CELLS // shape).T), (_CELLS,) * 3)
    order = np.argsort(cells, kind="stable")
    near = np.diff(cells[order]) == 0
    steps, changes = np.diff(terms.take(order, axis=1)).compress(near, axis=1), np.diff(logs[order])[near]
    coefficients = np.zeros(len(_POWERS))
    for _ in range(8):
        weighted = steps * np.exp(-(((changes - np.einsum("in,i->n", steps, coefficients)) / 0.06) ** 2))
        normal = np.einsum("in,jn->ij", weighted, steps) + 0.01 * np.eye(len(_POWERS))
        coefficients = np.linalg.solve(normal, np.einsum("in,n->i", weighted, changes))
    return coefficients


def _terms(indices: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(terms, n)."""
    z, y, x = (
        (np.linspace(-1, 1, length) ** np.arange(DEGREE + 1)[:, None]).take(index, axis=1)
        for length, index in zip(shape, indices.T, strict=True)
    )
    return np.array([z[a] * y[b] * x[c] for a, b, c in _POWERS])
