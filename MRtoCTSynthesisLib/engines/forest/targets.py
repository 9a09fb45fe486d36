"""What trees split on: the leading PCA coefficients of the target patches."""

import numpy as np

from ...core.jit import kernel
from ...core.parallel import parallel_ranges
from .lanes import TARGET_LANES

_BASIS_SAMPLES = 30_000


def principal_axes(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean, and the axes as columns, the longest first."""
    # No BLAS here: its sums depend on the number of threads, and the model must not.
    some = rows[:: max(1, len(rows) // _BASIS_SAMPLES)].astype(np.float64)
    mean = some.mean(axis=0)
    return mean, np.linalg.eigh(np.einsum("ni,nj->ij", some - mean, some - mean))[1][:, ::-1]


def split_targets(patches: np.ndarray, voxels: int, components: int) -> np.ndarray:
    """float32 (samples, TARGET_LANES): coefficients of each patch's first `voxels` values, and 1 in the last lane."""
    mean, vectors = principal_axes(patches[:, :voxels])
    kept = min(components, voxels)
    basis = np.zeros((voxels, TARGET_LANES), np.float32)
    basis[:, :kept] = vectors[:, :kept]
    targets = np.zeros((len(patches), TARGET_LANES), np.float32)
    parallel_ranges(lambda a, b: _project(patches[a:b], mean.astype(np.float32), basis, targets[a:b]), len(patches))
    return targets


@kernel
def _project(patches: np.ndarray, mean: np.ndarray, basis: np.ndarray, targets: np.ndarray) -> None:
    for sample in range(len(patches)):
        for voxel in range(len(mean)):
            deviation = np.float32(patches[sample, voxel]) - mean[voxel]
            for lane in range(basis.shape[1]):
                targets[sample, lane] += deviation * basis[voxel, lane]
        targets[sample, TARGET_LANES - 1] = 1
