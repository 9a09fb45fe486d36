"""DVHs of one dose, or of two with their difference and gamma."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ..core.geometry import Grid, field_of_view, resample, voxels_of
from ..core.structures import Structure
from ..dose.dvh import METRICS, Dvh, histograms
from ..dose.gamma import Criteria, Gamma, gamma_index
from ..io.doses import Dose, read_dose
from ..io.structures import read_structures
from ..io.tables import write_table
from ..io.volumes import ImageSource, read_mask, write_volume

Structures = str | Path | Sequence[Structure]
CURVE_POINTS = 201
LABELS = ("CT", "sCT")


@dataclass(frozen=True)
class DoseComparison:
    """The first dose is the reference, on the CT. The second, if any, is on the synthetic CT."""

    doses: list[Dose]
    dvhs: list[list[Dvh]]  # For each structure, in each dose.
    metrics: tuple[str, ...]
    gamma: Gamma | None
    notes: list[tuple[str, str]] = field(default_factory=list)
    # Under "ct" or "sct", the image that had to be moved for the calculation, as it then lay under its dose.
    moved_images: dict[str, sitk.Image] = field(default_factory=dict)

    def change(self, dvhs: Sequence[Dvh], metric: str) -> tuple[float | None, float | None]:
        """sCT less CT, in the metric's unit and in percent of the CT's value."""
        first, second = (dvh.metric(metric) for dvh in dvhs)
        if first is None or second is None:
            return None, None
        return second - first, 100 * (second - first) / first if first else None

    def table(self) -> list[list[str]]:
        compared = len(self.doses) == 2
        rows = [["Structure", "Metric", *((*LABELS, "Difference", "Difference (%)") if compared else ["Value"])]]
        for dvhs in self.dvhs:
            lines: list[tuple[str, Sequence[float | None]]] = [("Volume (cc)", [dvh.volume_cc for dvh in dvhs])]
            if any(dvh.covered_cc < 0.999 * dvh.volume_cc for dvh in dvhs):
                lines.append(("In the dose grid (cc)", [dvh.covered_cc for dvh in dvhs]))
            for metric in self.metrics:
                values = [*(dvh.metric(metric) for dvh in dvhs), *(self.change(dvhs, metric) if compared else ())]
                lines.append((f"{metric} ({'%' if metric[0] in 'Vv' else 'Gy'})", values))
            for label, numbers in lines:
                cells = ["n/a" if number is None else f"{number:.3f}" for number in numbers]
                rows.append([dvhs[0].name, label, *cells, *[""] * (len(rows[0]) - 2 - len(cells))])
        return rows

    def curves(self, differential: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Gy, and (structures, doses, points) in percent of the volume or, if differential, in percent for each Gy."""
        top = max(float(voxels_of(dose.image).max()) for dose in self.doses)
        levels = np.linspace(0, 1.02 * top, CURVE_POINTS)
        shape, half = (len(self.dvhs), len(self.doses), CURVE_POINTS), levels[1] / 2

        def at(doses: np.ndarray) -> np.ndarray:
            return np.reshape(
                [[dvh.cumulative(doses) * bool(dvh.covered_cc) for dvh in dvhs] for dvhs in self.dvhs], shape
            )

        return levels, (at(levels - half) - at(levels + half)) / (2 * half) if differential else at(levels)

    def difference(self) -> sitk.Image:
        """sCT less CT in Gy, on the CT dose's grid, and zero where only one has a dose."""
        grid, (first, second) = Grid.of(self.doses[0].image), (dose.image for dose in self.doses)
        return grid.image((voxels_of(resample(second, grid)) - voxels_of(first)) * field_of_view(second, grid))

    def conditions(self) -> list[tuple[str, str]]:
        rows = list(self.notes)
        if self.doses[0].summation not in ("", "PLAN"):
            rows.append(("Dose", f"of one {self.doses[0].summation}, not of the whole plan"))
        return rows if self.gamma is None else [gamma_row(self.gamma), *rows]

    def as_json(self) -> dict[str, Any]:
        def values(dvh: Dvh) -> dict[str, Any]:
            sizes = {"name": dvh.name, "volume_cc": dvh.volume_cc, "covered_cc": dvh.covered_cc}
            return sizes | {metric: dvh.metric(metric) for metric in self.metrics}

        structures = [values(dvhs[0]) for dvhs in self.dvhs]
        for entry, dvhs in zip(structures, self.dvhs, strict=True):
            if len(dvhs) == 2:
                entry["against"] = values(dvhs[1])
                for at, key in enumerate(("difference", "difference_percent")):
                    entry[key] = {metric: self.change(dvhs, metric)[at] for metric in self.metrics}
        return {"structures": structures, "conditions": dict(self.conditions())} | (
            {"pass_rate": self.gamma.pass_rate} if self.gamma else {}
        )

    def save_tables(self, folder: Path) -> None:
        write_table(folder / "dvh-metrics.csv", self.table())
        suffixes = [f", {label}" for label in LABELS] if len(self.doses) == 2 else [""]
        for name, unit in (("cumulative", "%"), ("differential", "%/Gy")):
            levels, curves = self.curves(name == "differential")
            header = ["Dose (Gy)", *(f"{dvhs[0].name}{suffix} ({unit})" for dvhs in self.dvhs for suffix in suffixes)]
            numbers = np.vstack([levels, curves.reshape(-1, CURVE_POINTS)]).T.round(4)
            write_table(folder / f"dvh-{name}.csv", [header, *numbers.tolist()])

    def save_maps(self, folder: Path) -> None:
        if self.gamma is not None:
            write_volume(self.difference(), folder / "dose-difference.nrrd")
            write_volume(self.gamma.image, folder / "gamma.nrrd")


def gamma_row(result: Gamma) -> tuple[str, str]:
    outside = f"; {result.uncovered} of them lie outside the second dose" * bool(result.uncovered)
    return "Gamma", f"{result.pass_rate:.2f}% of {result.voxels} voxels pass at {result.criteria}{outside}"


def structures_of(given: Structures) -> list[Structure]:
    return read_structures(given) if isinstance(given, str | Path) else list(given)


def dvh(
    dose: ImageSource | Dose,
    structures: Structures,
    against: ImageSource | Dose | None = None,
    metrics: Sequence[str] = (),
    scale: float | None = None,
    criteria: Criteria = Criteria(),  # noqa: B008
) -> DoseComparison:
    """`metrics` come on top of the usual ones. `scale` is Gy for each unit of a dose that is not in Gy."""
    doses = [read_dose(source) for source in (dose, against) if source is not None]
    doses[0].check_comparable(doses[-1])
    doses = [one.in_gray(scale) for one in doses]
    found = histograms(doses, structures_of(structures))
    result = gamma_index(doses[0], doses[1], criteria) if against is not None else None
    return DoseComparison(doses, found, tuple(dict.fromkeys((*METRICS, *metrics))), result)


def gamma(
    reference: ImageSource | Dose, evaluated: ImageSource | Dose, mask: ImageSource | None = None, **criteria: Any
) -> Gamma:
    """Keywords: percent=2, distance=2, threshold=10, local=False."""
    region = None if mask is None else read_mask(mask)
    return gamma_index(read_dose(reference), read_dose(evaluated), Criteria(**criteria), region)
