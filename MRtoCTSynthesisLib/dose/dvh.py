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
from .rods import rods_of

METRICS = ("Dmean", "Dmin", "Dmax", "D99", "D98", "D95", "D50", "D5", "D2", "D1")
_BINS = 20_000
_METRIC = re.compile(
    r"D(?P<named>mean|min|max)|D(?P<volume>\d*\.?\d+)\s*(?P<cc>cc)?%?|V(?P<dose>\d*\.?\d+)\s*(Gy)?", re.IGNORECASE
)


@dataclass(frozen=True)
class Dvh:
    """Of the part of a structure that the dose grid covers."""

    name: str
    colour: Colour | None
    volume_cc: float  # Of the whole structure.
    edges: np.ndarray  # Gy
    differential: np.ndarray  # cc in each bin
    mean: float
    extremes: tuple[float, float]

    @property
    def covered_cc(self) -> float:
        return float(self.differential.sum())

    def cumulative(self, doses: np.ndarray) -> np.ndarray:
        """The percentage of the covered volume that gets at least each dose."""
        below = np.r_[0, np.cumsum(self.differential)]
        return 100 - 100 * np.interp(doses, self.edges, below) / max(below[-1], 1e-30)

    def metric(self, name: str) -> float | None:
        """Dmean, Dmin, Dmax, D95 or D2cc in Gy; V20Gy in percent. None if no such volume is covered."""
        if not (match := _METRIC.fullmatch(name.strip())) or (
            match["volume"] and not match["cc"] and float(match["volume"]) > 100
        ):
            raise UserError(f"{name!r} is not a metric. Write it as Dmean, Dmin, Dmax, D95, D2cc or V20Gy.")
        if not self.covered_cc:
            return None
        if match["named"]:
            return {"mean": self.mean, "min": self.extremes[0], "max": self.extremes[1]}[match["named"].lower()]
        if match["dose"]:
            dose = float(match["dose"])
            return 100.0 if dose <= self.extremes[0] * (1 + 1e-6) else float(self.cumulative(np.array(dose)))
        hottest = float(match["volume"]) * (1 if match["cc"] else self.covered_cc / 100)
        if hottest > self.covered_cc * (1 + 1e-9):
            return None
        above = np.r_[0, np.cumsum(self.differential[::-1])]
        bin_ = int(np.clip(np.searchsorted(above, hottest), 1, _BINS))
        dose = np.interp(hottest, above[bin_ - 1 : bin_ + 1], self.edges[::-1][bin_ - 1 : bin_ + 1])
        return float(np.clip(dose, *self.extremes))


def histograms(doses: Sequence[Dose], structures: Sequence[Structure]) -> list[list[Dvh]]:
    """For each structure, its DVH in each dose."""
    edges = np.linspace(0, max(float(voxels_of(dose.image).max()) for dose in doses) * 1.0001, _BINS + 1)
    for structure in structures:
        for dose in doses:
            dose.check_frame(structure.frame_of_reference, f'The structure "{structure.name}"')

    def of_structure(structure: Structure) -> list[Dvh]:
        filling, found = rods_of(structure), []
        volume = float(((filling.rods[:, 1] - filling.rods[:, 0]) * filling.rods[:, 4]).sum()) / 1000
        for dose in doses:
            bins, to_index = np.zeros(_BINS), Grid.of(dose.image).to_index @ filling.to_patient
            total, *extremes = _accumulate(voxels_of(dose.image), to_index, filling.rods, filling.step, edges[1], bins)
            mean = total / max(bins.sum(), 1e-30)
            found.append(Dvh(structure.name, structure.colour, volume, edges, bins / 1000, mean, tuple(extremes)))
        return found

    return parallel_map(of_structure, structures)


@kernel
def _accumulate(
    dose: np.ndarray, to_index: np.ndarray, rods: np.ndarray, step: float, bin_width: float, bins: np.ndarray
) -> tuple[float, float, float]:
    """Adds cubic millimetres to `bins`. Returns the integral of the dose, and its least and greatest value."""
    total, least, most = 0.0, np.inf, -np.inf
    for rod in range(len(rods)):
        length = rods[rod, 1] - rods[rod, 0]
        count = int(length / step) + 1
        volume = rods[rod, 4] * length / count
        for piece in range(count):
            x, y, z = index_of(to_index, rods[rod, 0] + (piece + 0.5) * length / count, rods[rod, 2], rods[rod, 3])
            if volume > 0 and covers(dose, x, y, z):
                value = max(trilinear(dose, x, y, z), 0.0)
                bins[min(int(value / bin_width), len(bins) - 1)] += volume
                total, least, most = total + volume * value, min(least, value), max(most, value)
    return total, least, most
