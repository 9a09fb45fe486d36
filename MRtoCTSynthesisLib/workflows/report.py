"""One patient's results against tolerances, as a page that needs no other file."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import Grid, voxels_of
from ..evaluation.scores import score_table
from ..io.tables import write_table
from ..model.card import TRAINING_PATIENT
from ..reporting import pictures
from ..reporting.charts import Line, line_chart
from ..reporting.page import as_list, as_picture, as_table, write_page
from .dvh import DoseComparison
from .evaluate import Comparison, Evaluation

TOLERANCES = {"mae": 100.0, "dose": 2.0, "gamma": 95.0}  # At most HU; at most percent; at least percent.
_TARGET_METRICS = ("Dmean", "D98", "D50", "D2")


@dataclass(frozen=True)
class Check:
    name: str
    value: float | None
    limit: str
    passed: bool


def write_report(
    path: str | Path,
    comparison: Comparison,
    dose: DoseComparison | None = None,
    target: str | None = None,
    mr: sitk.Image | None = None,
    flags: Sequence[str] = (),
    tolerances: Mapping[str, float] | None = None,
    title: str = "Synthetic CT report",
) -> str:
    """Writes the page, and its tables as CSV in the folder NAME-tables. Returns the verdict."""
    path, scores = Path(path), comparison.scores()
    flags = list(flags) or comparison.flags
    checks = _checks(scores, dose, target, tolerances or {})
    verdict = _verdict(checks, flags)
    rows = [
        (one.name, "n/a" if one.value is None else f"{one.value:.2f}", one.limit, "yes" if one.passed else "NO")
        for one in checks
    ]
    tables: dict[str, Sequence[Sequence[str]]] = {
        "checks": [("Check", "Value", "Tolerance", "Within it"), *rows],
        "scores": score_table([("Overall", scores)]),
    }
    parts = [
        f'<p class="verdict {verdict.split(":")[0].split()[0]}">{html.escape(verdict)}</p>',
        as_list(flags),
        as_table(tables["checks"]),
        "<h2>Images</h2>" + _picture(comparison.panels(mr), _centre(dose)),
        as_table([*tables["scores"], *scores.conditions()]),
    ]
    folder = path.with_name(f"{path.stem}-tables")
    if dose is not None:
        parts += _dose_parts(dose)
        dose.save_tables(folder)
    for name, table in tables.items():
        write_table(folder / f"{name}.csv", table)
    write_page(path, title, parts)
    return verdict


def _checks(
    scores: Evaluation, dose: DoseComparison | None, target: str | None, changes: Mapping[str, float]
) -> list[Check]:
    if unknown := set(changes) - set(TOLERANCES):
        raise UserError(f"There is no tolerance {', '.join(unknown)}. There are {', '.join(TOLERANCES)}.")
    limits = {**TOLERANCES, **changes}
    checks = [Check("MAE (HU)", scores.mae, f"at most {limits['mae']:g}", scores.mae <= limits["mae"])]
    if dose is None or dose.gamma is None:
        return checks
    for dvhs in (dvhs for dvhs in dose.dvhs if dvhs[0].name == target):
        for metric in _TARGET_METRICS:
            change = dose.change(dvhs, metric)[1]
            within = change is not None and abs(change) <= limits["dose"]
            checks.append(Check(f"{target}, change in {metric} (%)", change, f"within {limits['dose']:g}", within))
    rate = dose.gamma.pass_rate
    return [
        *checks,
        Check(
            f"Gamma pass rate (%), {dose.gamma.criteria}",
            rate,
            f"at least {limits['gamma']:g}",
            rate >= limits["gamma"],
        ),
    ]


def _verdict(checks: Sequence[Check], flags: Sequence[str]) -> str:
    if failed := sum(not check.passed for check in checks):
        return f"Fail: {failed} of {len(checks)} checks are out of tolerance."
    if TRAINING_PATIENT in flags:
        return "No verdict: the model was trained on this patient."
    if any(flag.startswith("OVERRIDDEN") for flag in flags):
        return "No verdict: the model's input checks were overridden."
    return "Pass: every check is within tolerance." if len(checks) > 1 else "No verdict: no dose was compared."


def _centre(dose: DoseComparison | None) -> np.ndarray | None:
    if dose is None:
        return None
    values = voxels_of(dose.doses[0].image)
    return Grid.of(dose.doses[0].image).points(np.argwhere(values > 0.9 * values.max()).mean(axis=0)[::-1])


def _dose_parts(dose: DoseComparison) -> list[str]:
    top = float(f"{voxels_of(dose.doses[0].image).max():.2g}")
    panels = [
        pictures.Panel(f"Dose on the {label}", one.image, (0, top), pictures.HEAT, unit="Gy")
        for label, one in zip(("CT", "sCT"), dose.doses, strict=True)
    ]
    panels.append(
        pictures.Panel("sCT - CT", dose.difference(), (-0.03 * top, 0.03 * top), pictures.DIVERGING, unit="Gy")
    )
    if dose.gamma is not None:
        panels.append(pictures.Panel("Gamma (red fails)", dose.gamma.image, (0, 2), pictures.GAMMA, unit=" "))
    parts = ["<h2>Dose</h2>", as_table([("Condition", "Value"), *dose.conditions()]), _picture(panels, _centre(dose))]
    parts.append("<h2>Dose-volume histograms</h2><p>Solid lines are on the CT, dashed ones on the synthetic CT.</p>")
    for differential, y_title in ((False, "Volume (%)"), (True, "Volume (% for each Gy)")):
        levels, curves = dose.curves(differential)
        lines = [
            Line(dvh.name, values, dvh.colour or pictures.PALETTE[number % len(pictures.PALETTE)], dashed=bool(at))
            for number, (dvhs, pair) in enumerate(zip(dose.dvhs, curves, strict=True))
            for at, (dvh, values) in enumerate(zip(dvhs, pair, strict=True))
        ]
        parts.append(line_chart(levels, lines, "Dose (Gy)", y_title))
    header, *rows = dose.table()
    return [*parts, as_table([header, *(row for row in rows if row[1].split()[0] not in ("Dmin", "D99", "D5", "D1"))])]


def _picture(panels: Sequence[pictures.Panel], centre: np.ndarray | None) -> str:
    about = ", ".join(panel.title for panel in panels)
    return as_picture(pictures.montage("Axial and coronal slices", panels, centre), about)
