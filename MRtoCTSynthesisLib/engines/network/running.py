"""Running the network over a volume, slice by slice."""

from collections.abc import Callable, Sequence

import numpy as np

from ...core.jit import aligned_zeros
from ...core.parallel import parallel_map
from ...core.progress import Progress
from .layers import MULTIPLE, Workspace, layers_for
from .passes import forward
from .planes import read_input, slice_offsets, write_output

_SLAB = 12  # Slices that share one box around the region.
_MARGIN = 2


def checked_weights(weights: np.ndarray, images: int) -> np.ndarray:
    """Raises ValueError unless they fit the layers: the kernels follow offsets unchecked."""
    if weights.dtype != np.float32 or weights.shape != (layers_for(images)[-1].stop,) or not np.isfinite(weights).all():
        raise ValueError("its learned filters are not valid")
    aligned = aligned_zeros(len(weights))
    aligned[:] = weights
    return aligned


def run_network(
    weights: np.ndarray,
    volumes: Sequence[np.ndarray],
    thickness: float,
    region: np.ndarray,
    take: Callable[[int, np.ndarray, np.ndarray], None],
    progress: Progress,
) -> None:
    """Calls take(z, values, log of the error's bound) for each slice of the region. Both are valid inside it."""

    def run_slab(first: int) -> None:
        slab = region[first : first + _SLAB]
        if not (footprint := slab.max(axis=0)).any():
            return
        (top, rows), (left, columns) = _span(footprint.any(axis=1)), _span(footprint.any(axis=0))
        space, planes = Workspace(len(volumes), rows, columns), np.zeros((2, *footprint.shape), np.float32)
        (given, result), view = space.ends(space.values), np.array([[1.0, 0, top], [0, 1, left]])
        for z in first + np.flatnonzero(slab.any(axis=(1, 2))):
            for image, volume in enumerate(volumes):
                read_input(volume, z + slice_offsets(thickness), view, 1.0, image, given)
            forward(space.tables, weights, space.values)
            write_output(result, top, left, *planes)
            take(int(z), *planes)

    parallel_map(run_slab, range(0, len(region), _SLAB), progress)


def _span(used: np.ndarray) -> tuple[int, int]:
    """The start and the length of what is used, with a margin."""
    first, last = np.flatnonzero(used)[[0, -1]]
    length = -(-(last + 1 - first + 2 * _MARGIN) // MULTIPLE) * MULTIPLE
    return int(first + last + 1 - length) // 2, int(length)
