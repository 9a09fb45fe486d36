"""Rigid and affine registration, and the search for where to start.

A `matrix` is 4 x 4, and takes points of the fixed image to the moving one.
"""

from functools import partial

import numpy as np
from scipy import ndimage, optimize
from scipy.spatial.transform import Rotation

from ..core.parallel import parallel_map
from .levels import FINEST_MM, Level, Pair, Resolution
from .similarity import information_of_shifts

COARSE = Resolution(spacing_mm=7.0, samples=3000)
MEDIUM = Resolution(spacing_mm=4.0, samples=10_000)
FINE = Resolution(spacing_mm=FINEST_MM, samples=30_000)
SIX_DIRECTIONS = (*np.eye(3), *-np.eye(3))

# The fraction of the samples inside the moving image. A small overlap matches by chance, so it counts for less.
LEAST_OVERLAP = 0.25  # Below this a fit is worth nothing.
_ENOUGH_OVERLAP = 0.7  # From this on it counts in full.

# One local fit.
_LEAST_SAMPLES = 100
_RADIUS_PER_DEVIATION = 1.5  # The body's rough radius, in standard deviations of the samples' coordinates.
_DIFFERENCE_STEP = 1e-5  # Of a parameter, for the matrix's derivative.
_TOLERANCES = {"ftol": 1e-5, "gtol": 1e-6}  # L-BFGS ends at this relative gain, or at this size of the gradient.

# The search.
_SEARCH = Resolution(spacing_mm=COARSE.spacing_mm, samples=1000)
_MOST_SHIFTS = 60_000  # In a moving image with more voxels, only every second or third along an axis is tried.
_COARSE_STARTS = 8  # So many of the best shifts are fitted at the coarse level,
_MEDIUM_STARTS = 3  # and so many of the best fits again at the medium one.
_HOP_MM = 8.0  # Along a limb or a spine the optimum is flat and has false neighbours, so fits restart this far away.


def fit_linear(level: Level, start: np.ndarray, affine: bool = False, iterations: int = 40) -> np.ndarray:
    """Climb to the nearest maximum of the mutual information.

    Args:
        level: The images.
        start: The matrix to start from.
        affine: Let it scale and shear too, besides turning and shifting.
        iterations: The most steps of L-BFGS.

    Returns:
        The fitted matrix, or `start` if the images hardly overlap there.
    """
    level = level.overlapping(start)
    if len(level.points) < _LEAST_SAMPLES:
        return start
    centre = level.points.mean(axis=0)
    radius = level.points.std(axis=0).mean() * _RADIUS_PER_DEVIATION

    def matrix_of(parameters: np.ndarray) -> np.ndarray:
        """Three shifts, then a rotation vector or a 3 x 3 change. A unit of each moves the body by about 1 mm."""
        per_radius = parameters[3:] / radius
        change = np.eye(4)
        if affine:
            change[:3, :3] += per_radius.reshape(3, 3)
        else:
            change[:3, :3] = Rotation.from_rotvec(per_radius).as_matrix()
        change[:3, 3] = parameters[:3] + centre - change[:3, :3] @ centre
        return start @ change

    def cost_and_gradient(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        matrix = matrix_of(parameters)
        information = level.information(matrix)
        gains = []
        for step in _DIFFERENCE_STEP * np.eye(len(parameters)):
            matrix_change = matrix_of(parameters + step) - matrix
            gains.append((information.matrix_gradient * matrix_change[:3]).sum())
        return -information.value, -np.array(gains) / _DIFFERENCE_STEP

    no_change = np.zeros(12 if affine else 6)
    options = {"maxiter": iterations, "maxfun": 2 * iterations, **_TOLERANCES}
    best = optimize.minimize(cost_and_gradient, no_change, jac=True, method="L-BFGS-B", options=options)
    return matrix_of(best.x)


def search_rigid(pair: Pair) -> np.ndarray:
    """The best of several rigid fits: from where the headers put the images, and from the most promising shifts."""
    coarse = pair.level(COARSE)
    medium = pair.level(MEDIUM)
    merit_of = partial(merit, medium)

    starts = [np.eye(4), *_promising_shifts(pair.level(_SEARCH))]
    coarse_fits = parallel_map(partial(fit_linear, coarse), starts)
    coarse_fits.sort(key=merit_of, reverse=True)
    medium_fits = parallel_map(partial(fit_linear, medium), coarse_fits[:_MEDIUM_STARTS])
    best = max(medium_fits, key=merit_of)

    hops = [best @ _translation(_HOP_MM * direction) for direction in SIX_DIRECTIONS]
    neighbours = parallel_map(partial(fit_linear, medium), hops)
    return max([best, *neighbours], key=merit_of)


def merit(level: Level, matrix: np.ndarray) -> float:
    """The mutual information under a matrix in nats, discounted if the images overlap little."""
    inside = level.overlapping(matrix)
    overlap = len(inside.points) / len(level.points)
    return float(_discounted(inside.information(matrix).value, overlap))


def _discounted(information: np.ndarray | float, overlap: np.ndarray | float) -> np.ndarray:
    weight = np.minimum(overlap / _ENOUGH_OVERLAP, 1)
    return np.where(overlap >= LEAST_OVERLAP, information * weight, 0.0)


def _promising_shifts(level: Level) -> list[np.ndarray]:
    """Try the fixed body's centre at every place in the moving image, and return the best local maxima as matrices."""
    grid = level.grid
    sample_voxels = np.rint(grid.indices(level.points)).astype(np.int64)
    body_centre = np.rint(sample_voxels.mean(axis=0)).astype(np.int64)
    stride = int(np.ceil((grid.size.prod() / _MOST_SHIFTS) ** (1 / 3)))
    along_axes = [np.arange(0, length, stride) for length in grid.size]
    places = np.stack(np.meshgrid(*along_axes, indexing="ij"), axis=-1)
    shifts = places.reshape(-1, 3) - body_centre

    results = np.empty((len(shifts), 2))
    information_of_shifts(level.moving, sample_voxels, level.fixed_bins, shifts, results)
    information, overlap = results.T
    merits = _discounted(information, overlap).reshape(places.shape[:3])

    is_peak = (merits == ndimage.maximum_filter(merits, 3)) & (merits > 0)
    peaks = np.flatnonzero(is_peak)
    best_first = peaks[np.argsort(-merits.ravel()[peaks], kind="stable")]
    return [_translation(grid.direction @ (shifts[peak] * grid.spacing)) for peak in best_first[:_COARSE_STARTS]]


def _translation(millimetres: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, 3] = millimetres
    return matrix
