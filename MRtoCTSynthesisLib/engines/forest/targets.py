"""What trees split on: the leading coefficients of a principal component analysis (PCA) of the target patches."""

import numpy as np

from ...core.jit import kernel
from ...core.parallel import parallel_ranges
from .lanes import COUNT_LANE, TARGET_LANES

_PCA_SAMPLES = 30_000  # The principal axes are estimated from about this many rows.


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the principal components of some samples.

    Args:
        rows: (samples, values).

    Returns:
        The mean row, and a matrix whose columns are the axes as unit vectors, that of the greatest variance first.
    """
    step = max(1, len(rows) // _PCA_SAMPLES)
    subset = rows[::step].astype(np.float64)
    mean = subset.mean(axis=0)
    # No BLAS here: its sums depend on the number of threads, and the model must not.
    scatter_matrix = np.einsum("ni,nj->ij", subset - mean, subset - mean)
    _, axes_by_rising_variance = np.linalg.eigh(scatter_matrix)
    return mean, axes_by_rising_variance[:, ::-1]


def split_targets(patches: np.ndarray, voxels: int, components: int) -> np.ndarray:
    """Reduce target patches to the numbers whose squared error a split should lower.

    Args:
        patches: int16 (samples, PATCH_LANES).
        voxels: How many lanes of a patch are in use.
        components: The most PCA coefficients to keep, less than TARGET_LANES.

    Returns:
        float32 (samples, TARGET_LANES): the coefficients, then zeros, and 1 in COUNT_LANE. So a sum of rows also
        holds their number.
    """
    mean, axes = principal_axes(patches[:, :voxels])
    kept = min(components, voxels)
    basis = np.zeros((voxels, TARGET_LANES), np.float32)
    basis[:, :kept] = axes[:, :kept]
    targets = np.zeros((len(patches), TARGET_LANES), np.float32)

    def project(start: int, stop: int) -> None:
        _project(patches[start:stop], mean.astype(np.float32), basis, targets[start:stop])

    parallel_ranges(project, len(patches))
    return targets


@kernel
def _project(patches: np.ndarray, mean: np.ndarray, basis: np.ndarray, targets: np.ndarray) -> None:
    """Add (patches - mean) @ basis to `targets`, and count each row as one sample."""
    for sample in range(len(patches)):
        for voxel in range(len(mean)):
            deviation = np.float32(patches[sample, voxel]) - mean[voxel]
            for lane in range(basis.shape[1]):
                targets[sample, lane] += deviation * basis[voxel, lane]
        targets[sample, COUNT_LANE] = 1
