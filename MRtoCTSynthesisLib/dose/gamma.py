"""The gamma index of two doses (Low et al. 1998), in three dimensions, with the evaluated dose interpolated."""

import functools
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import Grid, field_of_view, resample, voxels_of
from ..core.interpolation import blend, covers, index_of, trilinear
from ..core.jit import kernel
from ..core.parallel import parallel_map
from ..io.doses import Dose

MAX_GAMMA = 2.0


@dataclass(frozen=True)
class Criteria:
    percent: float = 2.0
    distance: float = 2.0
    threshold: float = 10.0  # Percent of the reference's maximum.
    local: bool = False

    def __post_init__(self) -> None:
        if not (0 < self.percent <= 100 and 0 < self.distance <= 100 and 0 <= self.threshold < 100):
            raise UserError("Gamma needs a dose and a distance above 0 and up to 100, and a threshold under 100%.")

    def __str__(self) -> str:
        return (
            f"{self.percent:g}%/{self.distance:g} mm {'local' if self.local else 'global'}, above {self.threshold:g}%"
        )


@dataclass(frozen=True)
class Gamma:
    criteria: Criteria
    image: sitk.Image  # On the reference's grid: up to MAX_GAMMA, and 0 where it is not tested.
    pass_rate: float
    voxels: int
    uncovered: int  # Voxels that were to be tested but lie outside the evaluated dose. They fail.


def gamma_index(reference: Dose, evaluated: Dose, criteria: Criteria, mask: sitk.Image | None = None) -> Gamma:
    reference.check_comparable(evaluated)
    grid, values = Grid.of(reference.image), voxels_of(reference.image)
    peak = float(values.max())
    tested = (values >= criteria.threshold / 100 * peak) & (values > 0)
    if mask is not None:  # It chooses the voxels to test. The search sees the whole evaluated dose.
        tested &= voxels_of(resample(mask, grid, nearest=True)) > 0
    voxels = np.argwhere(tested)
    if not len(voxels):
        raise UserError("No voxel above the dose threshold lies in the mask. Check that both belong to this patient.")
    doses, other = values[tested].astype(float), Grid.of(evaluated.image)
    tolerances = criteria.percent / 100 * (doses if criteria.local else np.full(len(doses), peak))
    to_index = other.to_index @ np.linalg.inv(grid.to_index)
    offsets = _search_offsets() * criteria.distance / other.spacing
    reach = offsets.max(axis=0) + 0.6
    distances, found = (_search_offsets() ** 2).sum(axis=1), np.empty(len(doses))

    def search(start: int) -> None:
        part = slice(start, start + 20_000)
        _search(
            voxels_of(evaluated.image),
            to_index,
            voxels[part].copy(),
            doses[part],
            tolerances[part],
            offsets,
            distances,
            reach,
            found[part],
        )

    parallel_map(search, range(0, len(doses), 20_000))
    result = np.zeros(grid.shape, np.float32)
    result[tested] = found
    uncovered = int(np.count_nonzero(tested & ~field_of_view(evaluated.image, grid)))
    return Gamma(criteria, grid.image(result), 100 * float(np.mean(found <= 1)), len(found), uncovered)


@functools.cache
def _search_offsets() -> np.ndarray:
    """Nearest first, in units of the distance criterion: in tenths up to 1, where a pass is decided, then fifths."""
    steps = np.indices((41, 41, 41)).reshape(3, -1).T - 20
    squared = (steps**2).sum(axis=1)
    kept = (squared <= 100) | ((steps % 2 == 0).all(axis=1) & (squared < 400))
    return steps[kept][np.argsort(squared[kept], kind="stable")] / 10


@kernel
def _search(
    evaluated: np.ndarray, to_index: np.ndarray, voxels: np.ndarray, doses: np.ndarray, tolerances: np.ndarray,
    offsets: np.ndarray, distances: np.ndarray, reach: np.ndarray, found: np.ndarray,
) -> None:  # fmt: skip
    for voxel in range(len(doses)):
        x, y, z = index_of(to_index, voxels[voxel, 2], voxels[voxel, 1], voxels[voxel, 0])
        best, per_dose = MAX_GAMMA**2, 1 / tolerances[voxel]
        # Most searches stay clear of the edge, and need no checks.
        clear = covers(evaluated, x - reach[0], y - reach[1], z - reach[2])
        clear = clear and covers(evaluated, x + reach[0], y + reach[1], z + reach[2])
        for offset in range(len(distances)):
            if distances[offset] >= best:
                break
            a, b, c = x + offsets[offset, 0], y + offsets[offset, 1], z + offsets[offset, 2]
            if clear:
                value = blend(evaluated, int(a), int(b), int(c), a - int(a), b - int(b), c - int(c))
            elif covers(evaluated, a, b, c):
                value = trilinear(evaluated, a, b, c)
            else:
                continue
            best = min(best, distances[offset] + ((value - doses[voxel]) * per_dose) ** 2)
        found[voxel] = np.sqrt(best)
