"""The gamma index of two doses (Low et al. 1998), in three dimensions, with the evaluated dose interpolated."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import Grid, field_of_view, resample, voxels_of
from ..core.interpolation import blend, covers, index_of, trilinear
from ..core.jit import kernel
from ..core.parallel import parallel_map
from ..io.doses import Dose

MAX_GAMMA = 2.0  # The search ends here.

_STEPS_PER_CRITERION = 10  # The search moves in tenths of the distance criterion.
_VOXELS_PER_JOB = 20_000
# `covers` allows half a voxel beyond the outermost centres, and `blend` needs a point strictly between them.
_EDGE_MARGIN_VOXELS = 0.6


@dataclass(frozen=True)
class Criteria:
    """When two doses count as agreeing.

    Attributes:
        percent: The dose difference that is allowed, in percent. Above 0 and up to 100.
        distance: The distance to agreement, in millimetres. Above 0 and up to 100.
        threshold: Voxels under this percentage of the reference's maximum are not tested.
        local: Whether `percent` is of each voxel's own reference dose, and not of the reference's maximum.

    Raises:
        UserError: A value is out of its range.
    """

    percent: float = 2.0
    distance: float = 2.0
    threshold: float = 10.0
    local: bool = False

    def __post_init__(self) -> None:
        if not (0 < self.percent <= 100 and 0 < self.distance <= 100 and 0 <= self.threshold < 100):
            raise UserError("Gamma needs a dose and a distance above 0 and up to 100, and a threshold under 100%.")

    def __str__(self) -> str:
        normalisation = "local" if self.local else "global"
        return f"{self.percent:g}%/{self.distance:g} mm {normalisation}, above {self.threshold:g}%"


@dataclass(frozen=True)
class Gamma:
    """The result of a gamma test.

    Attributes:
        criteria: What was asked of the doses.
        image: The gamma index on the reference's grid, up to `MAX_GAMMA`. It is 0 where it is not tested.
        pass_rate: The percentage of the tested voxels with an index of at most 1.
        voxels: How many were tested.
        uncovered: How many of those lie outside the evaluated dose. They fail, unless agreement is within reach.
    """

    criteria: Criteria
    image: sitk.Image
    pass_rate: float
    voxels: int
    uncovered: int


class _Neighbourhood(NamedTuple):
    """The points around a voxel at which agreement is sought, nearest first.

    Attributes:
        offsets: (points, 3): x, y and z, in voxels of the evaluated dose.
        squared_distances: Of each point, in units of the distance criterion.
        reach: Along x, y and z: a voxel that is this far inside the dose can be searched without checks.
    """

    offsets: np.ndarray
    squared_distances: np.ndarray
    reach: np.ndarray


class _TestedVoxels(NamedTuple):
    """Voxels of the reference: their (voxels, 3) indices z, y, x, their doses, and the differences allowed."""

    indices: np.ndarray
    doses: np.ndarray
    tolerances: np.ndarray


def gamma_index(reference: Dose, evaluated: Dose, criteria: Criteria, mask: sitk.Image | None = None) -> Gamma:
    """Test each voxel of a reference dose for a nearby point of another dose that agrees with it.

    Args:
        reference: The dose whose voxels are tested.
        evaluated: The dose that is searched, on any grid.
        criteria: The tolerances and the threshold.
        mask: Chooses the voxels to test. The search still sees the whole evaluated dose.

    Raises:
        UserError: The doses cannot be compared, or there is no voxel to test.

    Example:
        >>> grid = Grid.centred((8, 8, 8), (2, 2, 2))
        >>> planned = Dose(grid.image(np.full(grid.shape, 50, np.float32)))
        >>> result = gamma_index(planned, Dose(planned.image * 1.01), Criteria(percent=2, distance=2))
        >>> result.pass_rate, round(result.image[4, 4, 4], 2)
        (100.0, 0.5)
    """
    reference.check_comparable(evaluated)
    grid = Grid.of(reference.image)
    values = voxels_of(reference.image)
    peak = float(values.max())
    is_tested = (values >= criteria.threshold / 100 * peak) & (values > 0)
    if mask is not None:
        is_tested &= voxels_of(resample(mask, grid, nearest=True)) > 0
    if not is_tested.any():
        raise UserError("No voxel above the dose threshold lies in the mask. Check that both belong to this patient.")

    doses = values[is_tested].astype(float)
    normalisation = doses if criteria.local else np.full(len(doses), peak)
    tested = _TestedVoxels(np.argwhere(is_tested), doses, criteria.percent / 100 * normalisation)
    gammas = _search_in_parallel(tested, grid, evaluated.image, criteria.distance)

    gamma_map = np.zeros(grid.shape, np.float32)
    gamma_map[is_tested] = gammas
    pass_rate = 100 * float(np.mean(gammas <= 1))
    uncovered = int(np.count_nonzero(is_tested & ~field_of_view(evaluated.image, grid)))
    return Gamma(criteria, grid.image(gamma_map), pass_rate, len(gammas), uncovered)


def _search_in_parallel(tested: _TestedVoxels, grid: Grid, evaluated: sitk.Image, distance_mm: float) -> np.ndarray:
    """The gamma index of each tested voxel of `grid`."""
    evaluated_grid = Grid.of(evaluated)
    to_index = evaluated_grid.to_index @ np.linalg.inv(grid.to_index)
    unit_offsets = _search_offsets()
    offsets = unit_offsets * distance_mm / evaluated_grid.spacing
    neighbourhood = _Neighbourhood(offsets, (unit_offsets**2).sum(axis=1), offsets.max(axis=0) + _EDGE_MARGIN_VOXELS)
    gammas = np.empty(len(tested.doses))

    def search_from(start: int) -> None:
        job = slice(start, start + _VOXELS_PER_JOB)
        # The copy is contiguous, so that Numba compiles the search for one memory layout only.
        voxels = _TestedVoxels(tested.indices[job].copy(), tested.doses[job], tested.tolerances[job])
        _search(voxels_of(evaluated), to_index, voxels, neighbourhood, gammas[job])

    parallel_map(search_from, range(0, len(gammas), _VOXELS_PER_JOB))
    return gammas


@functools.cache
def _search_offsets() -> np.ndarray:
    """Nearest first, in units of the distance criterion: in tenths up to 1, where a pass is decided, then fifths."""
    radius = round(MAX_GAMMA * _STEPS_PER_CRITERION)
    steps = np.indices([2 * radius + 1] * 3).reshape(3, -1).T - radius
    squared = (steps**2).sum(axis=1)
    can_pass = squared <= _STEPS_PER_CRITERION**2
    on_coarse_lattice = (steps % 2 == 0).all(axis=1)
    kept = can_pass | (on_coarse_lattice & (squared < radius**2))
    nearest_first = np.argsort(squared[kept], kind="stable")
    return steps[kept][nearest_first] / _STEPS_PER_CRITERION


@kernel
def _search(
    evaluated: np.ndarray,
    to_index: np.ndarray,
    voxels: _TestedVoxels,
    neighbourhood: _Neighbourhood,
    gammas: np.ndarray,
) -> None:
    """Fill `gammas`. `to_index` takes an index of the reference to one of `evaluated`."""
    indices, doses, tolerances = voxels
    offsets, squared_distances, reach = neighbourhood
    for voxel in range(len(doses)):
        x, y, z = index_of(to_index, indices[voxel, 2], indices[voxel, 1], indices[voxel, 0])
        least_squared = MAX_GAMMA**2
        per_tolerance = 1 / tolerances[voxel]
        # Most searches stay clear of the edge, and need no checks.
        is_clear = covers(evaluated, x - reach[0], y - reach[1], z - reach[2])
        is_clear = is_clear and covers(evaluated, x + reach[0], y + reach[1], z + reach[2])
        for point in range(len(squared_distances)):
            if squared_distances[point] >= least_squared:
                break  # From here on, the distance alone is too great.
            at_x = x + offsets[point, 0]
            at_y = y + offsets[point, 1]
            at_z = z + offsets[point, 2]
            if is_clear:
                i = int(at_x)
                j = int(at_y)
                k = int(at_z)
                dose = blend(evaluated, i, j, k, at_x - i, at_y - j, at_z - k)
            elif covers(evaluated, at_x, at_y, at_z):
                dose = trilinear(evaluated, at_x, at_y, at_z)
            else:
                continue
            difference = (dose - doses[voxel]) * per_tolerance
            least_squared = min(least_squared, squared_distances[point] + difference**2)
        gammas[voxel] = np.sqrt(least_squared)
