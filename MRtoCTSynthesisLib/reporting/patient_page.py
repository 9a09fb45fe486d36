"""One patient's report: a page that needs no other file, and its tables as CSV."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..core.geometry import Grid, voxels_of
from ..core.origin import Origin
from ..dose.comparison import LABELS, DoseComparison
from ..evaluation.comparison import ComparedImages, Evaluation
from ..evaluation.scores import score_table
from ..io.tables import write_table
from . import pictures
from .charts import Line, line_chart
from .comparison import comparison_panels
from .page import as_list, as_picture, as_table, write_page
from .verdict import Outcome, Verdict

_STYLE_OF_OUTCOME = {Outcome.PASS: "Pass", Outcome.FAIL: "Fail", Outcome.NO_VERDICT: "No"}
_ONLY_IN_THE_CSV = ("Dmin", "D99", "D5", "D1")  # Their neighbours on the page say nearly the same.
_HIGH_DOSE_FRACTION = 0.9  # The pictures go through the middle of the region that gets this much of the maximum.
_DIFFERENCE_REACH = 0.03  # The ends of the difference's colour scale, as a fraction of the highest dose.
_GAMMA_WINDOW = (0, 2)  # The limit of passing, 1, lies in the middle.


@dataclass(frozen=True)
class PatientResults:
    """All that a patient's report shows.

    Attributes:
        verdict: With its checks.
        origin: That of the synthetic CT, with every finding.
        comparison: The images.
        scores: Their scores.
        dose: The comparison of the doses, if there is one.
        mr: Shown beside the CT, if it is given.
    """

    verdict: Verdict
    origin: Origin
    comparison: ComparedImages
    scores: Evaluation
    dose: DoseComparison | None
    mr: sitk.Image | None


def write_patient_page(path: Path, title: str, results: PatientResults) -> None:
    """Write the page, and its tables into the folder beside it that is named after it with "-tables"."""
    checks = _table_of_checks(results.verdict)
    scores = score_table([("Overall", results.scores)])
    centre = None if results.dose is None else _centre_of_high_doses(results.dose)
    style = _STYLE_OF_OUTCOME[results.verdict.outcome]
    parts = [
        f'<p class="verdict {style}">{html.escape(results.verdict.sentence)}</p>',
        as_list(results.origin.flags),
        as_table(checks),
        "<h2>Images</h2>",
        _picture(comparison_panels(results.comparison, results.mr), centre),
        as_table([*scores, *results.scores.conditions(), *results.origin.model_rows()]),
    ]

    folder = path.with_name(f"{path.stem}-tables")
    if results.dose is not None:
        parts += _dose_maps(results.dose, centre)
        parts += _dose_volume_histograms(results.dose)
        results.dose.save_tables(folder)
    write_table(folder / "checks.csv", checks)
    write_table(folder / "scores.csv", scores)
    write_page(path, title, parts)


def _table_of_checks(verdict: Verdict) -> list[Sequence[str]]:
    rows: list[Sequence[str]] = [("Check", "Value", "Tolerance", "Within it")]
    for check in verdict.checks:
        value = "n/a" if check.value is None else f"{check.value:.2f}"
        rows.append((check.name, value, check.limit, "yes" if check.passed else "NO"))
    return rows


def _centre_of_high_doses(dose: DoseComparison) -> np.ndarray:
    reference = dose.doses[0].image
    values = voxels_of(reference)
    high = np.argwhere(values > _HIGH_DOSE_FRACTION * values.max())
    return Grid.of(reference).points(high.mean(axis=0)[::-1])


def _dose_maps(dose: DoseComparison, centre: np.ndarray | None) -> list[str]:
    highest = float(f"{voxels_of(dose.doses[0].image).max():.2g}")
    panels = [
        pictures.Panel(f"Dose on the {label}", one.image, (0, highest), pictures.HEAT, unit="Gy")
        for label, one in zip(LABELS, dose.doses, strict=False)
    ]
    if dose.gamma is not None:
        reach = _DIFFERENCE_REACH * highest
        panels.append(pictures.Panel("sCT - CT", dose.difference(), (-reach, reach), pictures.DIVERGING, unit="Gy"))
        panels.append(pictures.Panel("Gamma (red fails)", dose.gamma.image, _GAMMA_WINDOW, pictures.GAMMA, unit=" "))
    return ["<h2>Dose</h2>", as_table([("Condition", "Value"), *dose.conditions()]), _picture(panels, centre)]


def _dose_volume_histograms(dose: DoseComparison) -> list[str]:
    return [
        "<h2>Dose-volume histograms</h2>",
        "<p>Solid lines are on the CT, dashed ones on the synthetic CT.</p>",
        _chart(dose, "Volume (%)", differential=False),
        _chart(dose, "Volume (% for each Gy)", differential=True),
        as_table(dose.table([metric for metric in dose.metrics if metric not in _ONLY_IN_THE_CSV])),
    ]


def _chart(dose: DoseComparison, y_title: str, differential: bool) -> str:
    levels, curves = dose.curves(differential)
    lines = []
    for structure, dvhs in enumerate(dose.dvhs):
        spare_colour = pictures.PALETTE[structure % len(pictures.PALETTE)]
        for number, dvh in enumerate(dvhs):
            lines.append(Line(dvh.name, curves[structure, number], dvh.colour or spare_colour, dashed=number > 0))
    return line_chart(levels, lines, "Dose (Gy)", y_title)


def _picture(panels: Sequence[pictures.Panel], centre: np.ndarray | None) -> str:
    about = ", ".join(panel.title for panel in panels)
    return as_picture(pictures.montage("Axial and coronal slices", panels, centre), about)
