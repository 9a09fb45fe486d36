"""Dose-volume histograms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.errors import UserError
from ..core.geometry import Grid, voxels_of
from ..core.interpolation import covers, index_of, trilinear
from ..core.jit import kernel
from ..core.parallel import parallel_map
from ..core.structures import Colour, Structure
from ..io.doses import Dose
from .rods import CROSS_SECTION, END, START, Filling, Y, Z, fill_with_rods

METRICS = ("Dmean", "Dmin", "Dmax", "D99", "D98", "D95", "D50", "D5", "D2", "D1")

_BINS = 20_000
_HEADROOM = 1.0001  # The highest dose then lies inside the last bin, not on its edge.
_MM3_PER_CC = 1000
_TINY = 1e-30  # Divides in place of an empty volume.
# Relative differences that are only rounding. Doses are single precision, and volumes double.
_DOSE_ROUNDING = 1e-6
_VOLUME_ROUNDING = 1e-9

_METRIC = re.compile(
    r"""
    D(?P<statistic>mean|min|max)                # Dmean
    | D(?P<volume>\d*\.?\d+)\s*(?P<cc>cc)?%?    # D95, D95% or D2cc
    | V(?P<dose>\d*\.?\d+)\s*(Gy)?              # V20 or V20Gy
    """,
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Dvh:
    """The dose-volume histogram of the part of a structure that the dose grid covers.

    Attributes:
        name: The structure's name.
        colour: The structure's colour, if it has one.
        volume_cc: The volume of the whole structure, covered or not.
        edges: The edges of the dose bins, in Gy.
        differential: The volume in each bin, in cc.
        mean: The mean dose, in Gy.
        extremes: The lowest and the highest dose, in Gy.
    """

    name: str
    colour: Colour | None
    volume_cc: float
    edges: np.ndarray
    differential: np.ndarray
    mean: float
    extremes: tuple[float, float]

    @property
    def covered_cc(self) -> float:
        """The volume that lies inside the dose grid."""
        return float(self.differential.sum())

    def cumulative(self, doses: np.ndarray) -> np.ndarray:
        """The percentage of the covered volume that gets at least each of `doses`, which are in Gy."""
        volume_below = _running_total(self.differential)
        return 100 - 100 * np.interp(doses, self.edges, volume_below) / max(volume_below[-1], _TINY)

    def metric(self, name: str) -> float | None:
        """Read a metric off the histogram.

        Args:
            name: Such as Dmean, Dmin, Dmax, D95, D2cc or V20Gy, in any letter case.

        Returns:
            A D metric in Gy, or a V metric in percent of the covered volume. None if the dose grid covers none of
            the structure, or less than the volume that is asked for.

        Raises:
            UserError: The name is not that of a metric.
        """
        parts = _parse_metric(name)
        if not self.covered_cc:
            return None
        if parts["statistic"]:
            lowest, highest = self.extremes
            return {"mean": self.mean, "min": lowest, "max": highest}[parts["statistic"].lower()]
        if parts["dose"]:
            return self._percent_receiving(float(parts["dose"]))
        cc_per_unit = 1 if parts["cc"] else self.covered_cc / 100
        return self._dose_to_hottest(float(parts["volume"]) * cc_per_unit)

    def _percent_receiving(self, dose: float) -> float:
        lowest, _ = self.extremes
        if dose <= lowest * (1 + _DOSE_ROUNDING):
            return 100.0
        return float(self.cumulative(np.array(dose)))

    def _dose_to_hottest(self, volume_cc: float) -> float | None:
        if volume_cc > self.covered_cc * (1 + _VOLUME_ROUNDING):
            return None
        falling_edges = self.edges[::-1]
        volume_above = _running_total(self.differential[::-1])
        # Empty bins make the curve level, so it is interpolated only within the first bin that reaches the volume.
        reached = int(np.clip(np.searchsorted(volume_above, volume_cc), 1, _BINS))
        ends = slice(reached - 1, reached + 1)
        dose = np.interp(volume_cc, volume_above[ends], falling_edges[ends])
        return float(np.clip(dose, *self.extremes))


def histograms(doses: Sequence[Dose], structures: Sequence[Structure]) -> list[list[Dvh]]:
    """Calculate DVHs, all with the same bins.

    Args:
        doses: In Gy, each on its own grid.
        structures: Masks or contours.

    Returns:
        For each structure, its DVH in each dose.

    Example:
        >>> from MRtoCTSynthesisLib.core.structures import MaskStructure
        >>> grid = Grid.centred((10, 10, 10), (2, 2, 2))
        >>> cube = MaskStructure("Cube", grid.image(np.ones(grid.shape, bool)))
        >>> [[found]] = histograms([Dose(grid.image(np.full(grid.shape, 60, np.float32)))], [cube])
        >>> round(found.volume_cc, 3), round(found.metric("D95"), 3)
        (8.0, 60.0)
    """
    edges = _bin_edges(doses)

    def of_structure(structure: Structure) -> list[Dvh]:
        filling = fill_with_rods(structure)
        volume_cc = filling.volume_mm3() / _MM3_PER_CC
        return [_histogram(dose, structure, filling, volume_cc, edges) for dose in doses]

    return parallel_map(of_structure, structures)


def _parse_metric(name: str) -> re.Match[str]:
    parts = _METRIC.fullmatch(name.strip())
    if parts is not None:
        is_percentage = parts["volume"] and not parts["cc"]
        if not is_percentage or float(parts["volume"]) <= 100:
            return parts
    raise UserError(f"{name!r} is not a metric. Write it as Dmean, Dmin, Dmax, D95, D2cc or V20Gy.")


def _running_total(volumes: np.ndarray) -> np.ndarray:
    """The sum up to each edge of the bins, from zero at the first."""
    return np.concatenate(([0], np.cumsum(volumes)))


def _bin_edges(doses: Sequence[Dose]) -> np.ndarray:
    highest = max(float(voxels_of(dose.image).max()) for dose in doses)
    return np.linspace(0, highest * _HEADROOM, _BINS + 1)


def _histogram(dose: Dose, structure: Structure, filling: Filling, volume_cc: float, edges: np.ndarray) -> Dvh:
    bins_mm3 = np.zeros(_BINS)
    bin_width = edges[1]
    to_index = Grid.of(dose.image).to_index @ filling.to_patient
    integral, lowest, highest = _accumulate(
        voxels_of(dose.image), to_index, filling.rods, filling.step, bin_width, bins_mm3
    )
    mean = integral / max(bins_mm3.sum(), _TINY)
    return Dvh(structure.name, structure.colour, volume_cc, edges, bins_mm3 / _MM3_PER_CC, mean, (lowest, highest))


@kernel
def _accumulate(
    dose: np.ndarray, to_index: np.ndarray, rods: np.ndarray, step: float, bin_width: float, bins: np.ndarray
) -> tuple[float, float, float]:
    """Cut each rod into pieces of at most `step`, and add each piece's cubic millimetres to the bin of its dose.

    Returns:
        The integral of the dose over the volume, the lowest dose and the highest.
    """
    integral = 0.0
    lowest = np.inf
    highest = -np.inf
    for rod in range(len(rods)):
        length = rods[rod, END] - rods[rod, START]
        pieces = int(length / step) + 1
        volume = rods[rod, CROSS_SECTION] * length / pieces
        for piece in range(pieces):
            middle = rods[rod, START] + (piece + 0.5) * length / pieces
            x, y, z = index_of(to_index, middle, rods[rod, Y], rods[rod, Z])
            if volume > 0 and covers(dose, x, y, z):
                value = max(trilinear(dose, x, y, z), 0.0)
                bins[min(int(value / bin_width), len(bins) - 1)] += volume
                integral += volume * value
                lowest = min(lowest, value)
                highest = max(highest, value)
    return integral, lowest, highest
