"""The DVHs of one dose, or of two with their difference and gamma."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from ..core.geometry import Grid, field_of_view, resample, voxels_of
from ..core.origin import HasOrigin, Origin
from ..io.doses import Dose
from ..io.tables import write_table
from ..io.volumes import write_volume
from .dvh import Dvh
from .gamma import Gamma

TARGET_METRICS = ("Dmean", "D98", "D50", "D2")  # By these a synthetic CT's dose to the target is judged.
LABELS = ("CT", "sCT")  # Of the two doses.
CURVE_POINTS = 201
_CURVE_REACH = 1.02  # A curve goes on just beyond the highest dose, so that it ends at zero.
_WHOLLY_COVERED = 0.999  # Of a structure's volume. Less than this in the dose grid is stated.


@dataclass(frozen=True)
class DoseComparison(HasOrigin):
    """What `dvh` and `recalculate` return.

    Attributes:
        doses: The reference dose, on the CT, and then that on the synthetic CT if there is one.
        dvhs: For each structure, its DVH in each dose.
        metrics: The names of the metrics to report, such as "D98".
        gamma: Of the second dose against the first.
        notes: How the doses were calculated, as names and texts.
        moved_images: Under "ct" or "sct", an image that was moved for the calculation, as it lay under its dose.
    """

    doses: list[Dose]
    dvhs: list[list[Dvh]]
    metrics: tuple[str, ...]
    gamma: Gamma | None
    notes: list[tuple[str, str]] = field(default_factory=list)
    moved_images: dict[str, sitk.Image] = field(default_factory=dict)

    @property
    def origin(self) -> Origin:
        """That of the last dose. If that was calculated here, it is the origin of its synthetic CT."""
        return self.doses[-1].origin

    @property
    def _has_two_doses(self) -> bool:
        return len(self.doses) == 2

    def change(self, dvhs: Sequence[Dvh], metric: str) -> tuple[float | None, float | None]:
        """How a metric changes from the CT's dose to the synthetic CT's.

        Args:
            dvhs: One structure's entry in `dvhs`.
            metric: Such as "D98".

        Returns:
            The change in the metric's unit, and in percent of the CT's value. None where it has no value.
        """
        on_ct, on_sct = (dvh.metric(metric) for dvh in dvhs)
        if on_ct is None or on_sct is None:
            return None, None
        difference = on_sct - on_ct
        return difference, 100 * difference / on_ct if on_ct else None

    def table(self, metrics: Sequence[str] | None = None) -> list[list[str]]:
        """A header, and a row of texts for each structure's volume and each of `metrics`. By default, for all."""
        value_columns = [*LABELS, "Difference", "Difference (%)"] if self._has_two_doses else ["Value"]
        rows = [["Structure", "Metric", *value_columns]]
        for dvhs in self.dvhs:
            for label, numbers in self._numbers_of(dvhs, self.metrics if metrics is None else metrics):
                cells = ["n/a" if number is None else f"{number:.3f}" for number in numbers]
                blanks = [""] * (len(value_columns) - len(cells))
                rows.append([dvhs[0].name, label, *cells, *blanks])
        return rows

    def _numbers_of(self, dvhs: Sequence[Dvh], metrics: Sequence[str]) -> list[tuple[str, list[float | None]]]:
        lines: list[tuple[str, list[float | None]]] = [("Volume (cc)", [dvh.volume_cc for dvh in dvhs])]
        if any(dvh.covered_cc < _WHOLLY_COVERED * dvh.volume_cc for dvh in dvhs):
            lines.append(("In the dose grid (cc)", [dvh.covered_cc for dvh in dvhs]))
        for metric in metrics:
            values = [dvh.metric(metric) for dvh in dvhs]
            if self._has_two_doses:
                values += self.change(dvhs, metric)
            unit = "%" if metric.upper().startswith("V") else "Gy"
            lines.append((f"{metric} ({unit})", values))
        return lines

    def curves(self, differential: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The DVHs as curves.

        Returns:
            Dose levels in Gy, and for each structure, dose and level the percentage of the volume that gets at
            least that level. If `differential`, the percentage for each Gy around that level.
        """
        highest = max(float(voxels_of(dose.image).max()) for dose in self.doses)
        levels = np.linspace(0, _CURVE_REACH * highest, CURVE_POINTS)
        if not differential:
            return levels, self._cumulative(levels)
        half_step = levels[1] / 2
        in_step = self._cumulative(levels - half_step) - self._cumulative(levels + half_step)
        return levels, in_step / (2 * half_step)

    def _cumulative(self, levels: np.ndarray) -> np.ndarray:
        volumes = np.zeros((len(self.dvhs), len(self.doses), len(levels)))
        for structure, dvhs in enumerate(self.dvhs):
            for dose, dvh in enumerate(dvhs):
                if dvh.covered_cc:
                    volumes[structure, dose] = dvh.cumulative(levels)
        return volumes

    def difference(self) -> sitk.Image:
        """The second dose less the first in Gy, on the first one's grid, and zero where only one has a dose."""
        on_ct, on_sct = (dose.image for dose in self.doses)
        grid = Grid.of(on_ct)
        difference = voxels_of(resample(on_sct, grid)) - voxels_of(on_ct)
        return grid.image(difference * field_of_view(on_sct, grid))

    def conditions(self) -> list[tuple[str, str]]:
        """The gamma pass rate and how the doses came about, as names and texts."""
        rows = [] if self.gamma is None else [gamma_row(self.gamma)]
        rows += self.notes
        if self.doses[0].summation not in ("", "PLAN"):
            rows.append(("Dose", f"of one {self.doses[0].summation}, not of the whole plan"))
        return rows

    def as_json(self) -> dict[str, Any]:
        """What the commands print with --json."""
        entry = {
            "structures": [self._structure_as_json(dvhs) for dvhs in self.dvhs],
            "conditions": dict(self.conditions()),
            "flags": self.origin.flags,
            "origin": self.origin.as_json(),
        }
        return entry if self.gamma is None else entry | {"pass_rate": self.gamma.pass_rate}

    def _structure_as_json(self, dvhs: Sequence[Dvh]) -> dict[str, Any]:
        entry = self._dvh_as_json(dvhs[0])
        if self._has_two_doses:
            changes = {metric: self.change(dvhs, metric) for metric in self.metrics}
            entry["against"] = self._dvh_as_json(dvhs[1])
            entry["difference"] = {metric: in_unit for metric, (in_unit, _) in changes.items()}
            entry["difference_percent"] = {metric: percent for metric, (_, percent) in changes.items()}
        return entry

    def _dvh_as_json(self, dvh: Dvh) -> dict[str, Any]:
        sizes = {"name": dvh.name, "volume_cc": dvh.volume_cc, "covered_cc": dvh.covered_cc}
        return sizes | {metric: dvh.metric(metric) for metric in self.metrics}

    def save_tables(self, folder: Path) -> None:
        """Write dvh-metrics.csv, dvh-cumulative.csv and dvh-differential.csv into a folder."""
        write_table(folder / "dvh-metrics.csv", self.table())
        self._save_curves(folder / "dvh-cumulative.csv", "%", differential=False)
        self._save_curves(folder / "dvh-differential.csv", "%/Gy", differential=True)

    def _save_curves(self, path: Path, unit: str, differential: bool) -> None:
        suffixes = [f", {label}" for label in LABELS] if self._has_two_doses else [""]
        header = ["Dose (Gy)", *(f"{dvhs[0].name}{suffix} ({unit})" for dvhs in self.dvhs for suffix in suffixes)]
        levels, curves = self.curves(differential)
        columns = np.vstack([levels, curves.reshape(-1, CURVE_POINTS)])
        write_table(path, [header, *columns.T.round(4).tolist()])

    def save_maps(self, folder: Path) -> None:
        """Write dose-difference.nrrd and gamma.nrrd into a folder. With a single dose there are none."""
        if self.gamma is not None:
            write_volume(self.difference(), folder / "dose-difference.nrrd")
            write_volume(self.gamma.image, folder / "gamma.nrrd")


def gamma_row(result: Gamma) -> tuple[str, str]:
    """The pass rate with its criteria, as a name and a text."""
    text = f"{result.pass_rate:.2f}% of {result.voxels} voxels pass at {result.criteria}"
    if result.uncovered:
        text += f"; {result.uncovered} of them lie outside the second dose"
    return "Gamma", text
