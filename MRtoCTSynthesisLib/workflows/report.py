"""One patient's results against tolerances, as a page that needs no other file."""

import base64
import html
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from .. import __version__
from ..errors import UserError
from ..evaluation import pictures
from ..evaluation.charts import Line, line_chart
from ..evaluation.scores import score_table
from ..geometry import Grid, voxels_of
from ..io.atomic import whole_output
from ..io.tables import write_table
from .card import TRAINING_PATIENT
from .comparison import Comparison, Evaluation
from .dose_comparison import DoseComparison

TOLERANCES = {"mae": 100.0, "dose": 2.0, "gamma": 95.0}  # At most HU; at most percent; at least percent.
_TARGET_METRICS = ("Dmean", "D98", "D50", "D2")
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1160px; margin: 2em auto; padding: 0 1em; color: #1c2430 }
h2 { margin-top: 1.6em; border-bottom: 1px solid #ccd3dc } img, svg { max-width: 100% }
table { border-collapse: collapse; margin: .8em 0 } th, td { padding: .2em .9em; text-align: left; vertical-align: top }
th { border-bottom: 2px solid #ccd3dc } tr:nth-child(even) td { background: #f3f5f8 }
.verdict { padding: .6em 1em; font-size: 1.2em; font-weight: 600; background: #fff3d1 }
.Pass { background: #dcf3e1 } .Fail { background: #fbdedb }
"""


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
        f"<h1>{html.escape(title)}</h1><p>Research software, not a medical device. mr2ct {__version__}.</p>",
        f'<p class="verdict {verdict.split(":")[0].split()[0]}">{html.escape(verdict)}</p>',
        "<ul>" + "".join(f"<li>{html.escape(flag)}</li>" for flag in flags) + "</ul>",
        _table(tables["checks"]),
        "<h2>Images</h2>" + _picture(comparison.panels(mr), _centre(dose)),
        _table([*tables["scores"], *scores.conditions()]),
    ]
    folder = path.with_name(f"{path.stem}-tables")
    if dose is not None:
        parts += _dose_parts(dose)
        dose.save_tables(folder)
    for name, table in tables.items():
        write_table(folder / f"{name}.csv", table)
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{html.escape(title)}</title>'
    with whole_output(path) as temporary:
        temporary.write_text("\n".join([head, f"<style>{_STYLE}</style>", *parts, "</html>"]), encoding="utf-8")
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
    parts = ["<h2>Dose</h2>", _table([("Condition", "Value"), *dose.conditions()]), _picture(panels, _centre(dose))]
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
    return [*parts, _table([header, *(row for row in rows if row[1].split()[0] not in ("Dmin", "D99", "D5", "D1"))])]


def _table(rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return "<table>" + line(rows[0], "th") + "".join(line(row, "td") for row in rows[1:]) + "</table>"


def _picture(panels: Sequence[pictures.Panel], centre: np.ndarray | None) -> str:
    pictures.montage("Axial and coronal slices", panels, centre).save(stream := io.BytesIO(), "PNG")
    about = html.escape(", ".join(panel.title for panel in panels))
    return f'<img alt="{about}" src="data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}">'
