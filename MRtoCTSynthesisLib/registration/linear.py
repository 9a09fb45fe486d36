"""Rigid and affine alignment, and the search for where to start."""

import numpy as np
from scipy import ndimage, optimize
from scipy.spatial.transform import Rotation

from ..core.parallel import parallel_map
from .levels import FINEST_MM, Level, Pair
from .similarity import information_of_shifts

COARSE, MEDIUM, FINE = (7.0, 3000), (4.0, 10_000), (FINEST_MM, 30_000)  # millimetres, samples
LEAST_OVERLAP = 0.25
_ENOUGH_OVERLAP = 0.7
_STARTS = 8
_HOP_MM = 8.0
_MOST_SHIFTS = 60_000


def fit_linear(level: Level, start: np.ndarray, affine: bool = False, iterations: int = 40) -> np.ndarray:
    level = level.overlapping(start)
    if len(level.points) < 100:
        return start
    centre, radius = level.points.mean(axis=0), level.points.std(axis=0).mean() * 1.5

    def matrix_of(change: np.ndarray) -> np.ndarray:
        """Each parameter moves the body by about a millimetre a unit."""
        step, turn = np.eye(4), change[3:] / radius
        step[:3, :3] = np.eye(3) + turn.reshape(3, 3) if affine else Rotation.from_rotvec(turn).as_matrix()
        step[:3, 3] = change[:3] + centre - step[:3, :3] @ centre
        return start @ step

    def cost(change: np.ndarray) -> tuple[float, np.ndarray]:
        matrix = matrix_of(change)
        value, by_matrix, _ = level.information(matrix)
        slopes = [(by_matrix * (matrix_of(change + nudge) - matrix)[:3]).sum() for nudge in 1e-5 * np.eye(len(change))]
        return -value, -np.array(slopes) / 1e-5

    options = {"maxiter": iterations, "maxfun": 2 * iterations, "ftol": 1e-5, "gtol": 1e-6}
    return matrix_of(
        optimize.minimize(cost, np.zeros(12 if affine else 6), jac=True, method="L-BFGS-B", options=options).x
    )


def search_rigid(pair: Pair) -> np.ndarray:
    """The best of several local fits: from where the headers put the images, and from the most promising shifts."""
    coarse, medium = pair.level(*COARSE), pair.level(*MEDIUM)
    starts = [np.eye(4), *_promising_shifts(pair.level(COARSE[0], 1000))]
    fits = parallel_map(lambda start: fit_linear(coarse, start), starts)
    fits = parallel_map(lambda start: fit_linear(medium, start), sorted(fits, key=lambda fit: -merit(medium, fit))[:3])
    best = max(fits, key=lambda fit: merit(medium, fit))
    # Along a limb or a spine the optimum is flat and has false neighbours.
    hops = [best @ _shift(_HOP_MM * step) for step in (*np.eye(3), *-np.eye(3))]
    fits = [best, *parallel_map(lambda start: fit_linear(medium, start), hops)]
    return max(fits, key=lambda fit: merit(medium, fit))


def _shift(millimetres: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, 3] = millimetres
    return matrix


def merit(level: Level, matrix: np.ndarray) -> float:
    inside = level.overlapping(matrix)
    return float(_discounted(inside.information(matrix)[0], len(inside.points) / len(level.points)))


def _discounted(information: np.ndarray | float, overlap: np.ndarray | float) -> np.ndarray:
    """A small overlap matches by chance."""
    return np.asarray(information * np.minimum(overlap / _ENOUGH_OVERLAP, 1) * (overlap >= LEAST_OVERLAP))


def _promising_shifts(level: Level) -> list[np.ndarray]:
    """Every place of the fixed body's centre inside the moving image is tried."""
    grid = level.grid
    indices = np.rint(grid.indices(level.points)).astype(np.int64)
    step = int(np.ceil((grid.size.prod() / _MOST_SHIFTS) ** (1 / 3)))
    lattice = np.stack(np.meshgrid(*(np.arange(0, n, step) for n in grid.size), indexing="ij"), axis=-1)
    shifts = lattice.reshape(-1, 3) - np.rint(indices.mean(axis=0)).astype(np.int64)
    found = np.empty((len(shifts), 2))
    information_of_shifts(level.moving, indices, level.fixed_bins, shifts, found)
    merits = _discounted(*found.T).reshape(lattice.shape[:3])
    peaks = np.flatnonzero((merits == ndimage.maximum_filter(merits, 3)) & (merits > 0))
    best = peaks[np.argsort(-merits.ravel()[peaks], kind="stable")[:_STARTS]]
    return [_shift(grid.direction @ (shifts[peak] * grid.spacing)) for peak in best]
