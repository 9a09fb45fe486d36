"""The MR's bias field: the smooth factor whose removal makes the tissues' histogram sharpest."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

DEGREE = 2
# The exponents of z, y and x in each term of the polynomial. There is no constant: the scale is set afterwards.
_POWERS = np.array([power for power in np.ndindex(*[DEGREE + 1] * 3) if 0 < sum(power) <= DEGREE])

# Sharpening the histogram. Widths are in log intensity, so 0.1 is about 10%.
_WINDOWS = np.repeat([0.15, 0.1, 0.06], 12)  # The width of the Gaussian that smooths the histogram, step by step.
_NARROW_WINDOWS = np.repeat(0.02, 8)  # Wider or more steps would begin to merge grey and white matter.
_BIN_WIDTH = 0.01
_RIDGE = 1e-4  # Keeps the least-squares fit solvable when the samples hardly vary along a term.
_OVER_RELAXATION = 1.8  # Each step goes this many times as far as the mean shift asks.
_WEAK_FIELD = 0.055  # A log field with this standard deviation is halved, and a weaker one mostly dropped.

# The first estimate, from pairs of nearby samples.
_CELLS_PER_AXIS = 16  # Samples are near one another if they share a cell of this lattice.
_SAME_TISSUE = 0.06  # In log intensity. Pairs that differ by much more get no weight.
_REWEIGHTINGS = 8
_PAIR_RIDGE = 0.01


@dataclass(frozen=True)
class BiasField:
    """A polynomial in log intensity, over indices that are scaled to run from -1 to 1.

    Attributes:
        shape: The z, y, x shape of the image.
        coefficients: One for each term.
        limits: The polynomial's least and greatest value in the body. Beyond the body it would run wild.
    """

    shape: tuple[int, ...]
    coefficients: np.ndarray
    limits: tuple[float, float]

    def correction(self, first: int, last: int) -> np.ndarray:
        """The float32 factors that remove the field from the slices first:last."""
        z, y, x = (
            np.linspace(-1, 1, length, dtype=np.float32)[:, None] ** _POWERS[:, axis]
            for axis, length in enumerate(self.shape)
        )
        row_coefficients = (z[first:last, None] * y * self.coefficients).astype(np.float32)
        log_field = np.einsum("zyk,kx->zyx", row_coefficients, x.T.astype(np.float32, order="C"))
        log_field.clip(*self.limits, out=log_field)
        return np.exp(-log_field, out=log_field)

    def at(self, indices: np.ndarray) -> np.ndarray:
        """The field's factor at (n, 3) z, y, x indices."""
        return np.exp(_evaluate(_terms(indices, self.shape), self.coefficients))


def fit_bias(indices: np.ndarray, values: np.ndarray, shape: tuple[int, ...], narrow: bool = False) -> BiasField:
    """Estimate the bias field from samples of tissue.

    Args:
        indices: (n, 3) z, y, x indices of the samples.
        values: Their intensities, all positive.
        shape: The z, y, x shape of the image.
        narrow: Keep apart tissues that differ little, such as grey and white matter.

    Returns:
        The field, which is known only up to a constant factor.
    """
    terms = _terms(indices, shape)
    log_values = np.log(values)
    if narrow:
        start = _estimate_from_neighbours(indices, terms, log_values, shape)
        coefficients = _sharpen_histogram(terms, log_values, start, _NARROW_WINDOWS)
    else:
        coefficients = _sharpen_histogram(terms, log_values, np.zeros(len(_POWERS)), _WINDOWS)
    log_field = _evaluate(terms, coefficients)
    if narrow:
        # A weak field is more likely the anatomy's own, in a scan that has been corrected already.
        strength = log_field.var() ** 2
        kept_share = strength / (strength + _WEAK_FIELD**4)
        coefficients = kept_share * coefficients
        log_field = kept_share * log_field
    return BiasField(shape, coefficients, (float(log_field.min()), float(log_field.max())))


def _sharpen_histogram(terms: np.ndarray, log_values: np.ndarray, start: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Each step pulls every value towards its peak of the histogram, and the field takes the smooth part of that."""
    count = len(log_values)
    centred = terms - terms.mean(axis=1, keepdims=True)
    covariance = np.einsum("in,jn->ij", centred, centred) / count
    solver = np.linalg.inv(covariance + _RIDGE * np.eye(len(_POWERS)))
    coefficients = start.copy()
    for window in windows:
        corrected = log_values - _evaluate(centred, coefficients)
        pull = _mean_shift(corrected, window)
        coefficients -= _OVER_RELAXATION * solver @ np.einsum("in,n->i", centred, pull) / count
    return coefficients


def _mean_shift(values: np.ndarray, window: float) -> np.ndarray:
    """For each value, the way to the mean of the values within a Gaussian window around it."""
    bins = ((values - values.min()) / _BIN_WIDTH).astype(int)
    counts = np.bincount(bins).astype(float)
    density = ndimage.gaussian_filter1d(counts, window / _BIN_WIDTH, mode="constant")
    slope = ndimage.gaussian_filter1d(counts, window / _BIN_WIDTH, order=1, mode="constant")
    shift_of_bin = window**2 / _BIN_WIDTH * slope / np.maximum(density, 1e-300)
    return shift_of_bin[bins]


def _estimate_from_neighbours(
    indices: np.ndarray, terms: np.ndarray, log_values: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """Fit the field to the differences between nearby samples that are alike, and so of one tissue.

    This takes the place of the wide windows, which would flatten the cortex too.
    """
    cell_indices = indices * _CELLS_PER_AXIS // shape
    cells = np.ravel_multi_index(tuple(cell_indices.T), (_CELLS_PER_AXIS,) * 3)
    order = np.argsort(cells, kind="stable")
    same_cell = np.diff(cells[order]) == 0
    term_changes = np.diff(terms.take(order, axis=1)).compress(same_cell, axis=1)
    value_changes = np.diff(log_values[order])[same_cell]

    coefficients = np.zeros(len(_POWERS))
    for _ in range(_REWEIGHTINGS):
        residuals = value_changes - _evaluate(term_changes, coefficients)
        weighted = term_changes * np.exp(-((residuals / _SAME_TISSUE) ** 2))
        normal_matrix = np.einsum("in,jn->ij", weighted, term_changes) + _PAIR_RIDGE * np.eye(len(_POWERS))
        coefficients = np.linalg.solve(normal_matrix, np.einsum("in,n->i", weighted, value_changes))
    return coefficients


def _terms(indices: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(terms, n): the value of each term of the polynomial at each z, y, x index."""
    exponents = np.arange(DEGREE + 1)[:, None]
    z, y, x = (
        (np.linspace(-1, 1, length) ** exponents).take(index, axis=1)
        for length, index in zip(shape, indices.T, strict=True)
    )
    return np.array([z[of_z] * y[of_y] * x[of_x] for of_z, of_y, of_x in _POWERS])


def _evaluate(terms: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    return np.einsum("in,i->n", terms, coefficients)
