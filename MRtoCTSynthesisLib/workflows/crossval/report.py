"""A cross-validation as one page, and its tables as CSV."""

import html
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...io.tables import write_table
from ...reporting.charts import Line, line_chart
from ...reporting.page import as_list, as_table, write_page
from ...reporting.pictures import PALETTE
from .fold import Study
from .tables import CrossValidation
from .variants import Variant

REPORT = "report.html"
_TABLES = ("summary.csv", "paired-tests.csv", "stages.csv", "cases.csv")
FILES = (REPORT, *_TABLES)
_TESTED = ("MAE (HU)", "PSNR (dB)", "MAE in soft tissue (HU)", "Tissue accuracy", "Correlation", "MAE (%)")
_ABOUT_DOSE = (
    "Five generic 6 MV beams, fitted to the structure. Changes are synthetic less real, in percent of the real. "
    "Gamma is global, at 2%/2 mm above 10%."
)


def write_report(folder: Path, outcome: CrossValidation, study: Study, variants: Sequence[Variant]) -> None:
    scores, doses = outcome.names("scores"), outcome.names("dose")
    tested = [name for name in scores if name in _TESTED]
    tests, stages = outcome.paired_tests(tested), outcome.stages(tested[:2])
    for name, table in zip(_TABLES, (outcome.summary(scores + doses), tests, stages, outcome.cases()), strict=True):
        write_table(folder / name, table)
    about = [
        f"{', '.join(study.inputs)} to {study.target}: {len(outcome.fold_of)} cases in "
        f"{max(outcome.fold_of.values())} folds. Alignment: {study.alignment}. Seed {study.seed}.",
        *(f"{case} is left out. {reason}" for case, reason in outcome.left_out.items()),
        *(f"{label}, {one.case}: {remark}" for label, cases in outcome.results.items() for one in cases
          for remark in one.remarks),
    ]  # fmt: skip
    parts = [as_list(about), "<h2>Scores</h2>", *_by_score(outcome, scores)]
    if len(tests) > 1:
        parts += ["<h2>Paired tests</h2><p>Two-sided, and not corrected for their number.</p>"]
        parts += [as_table(tests)]
    if len(stages) > 1:
        parts += [
            "<h2>Auto-context stages</h2><p>Learned filters, if any, are the last.</p>",
            _stage_chart(outcome, tested[0]),
            as_table(stages),
        ]
    if doses:
        parts += [f"<h2>Dose</h2><p>{_ABOUT_DOSE}</p>", *_by_score(outcome, doses)]
    if scores:
        values = [outcome.values(label, scores[0]) for label in outcome.results]
        rows = [[case, *(f"{one[case]:.3g}" if case in one else "n/a" for one in values)] for case in outcome.fold_of]
        parts += [f"<h2>{html.escape(scores[0])} of each case</h2>", as_table([["Case", *outcome.results], *rows])]
    parts += ["<h2>Methods</h2>", as_table([("Label", "Settings"), *((one.label, one.describe()) for one in variants)])]
    write_page(folder / REPORT, "Cross-validation", parts)


def _by_score(outcome: CrossValidation, names: Sequence[str]) -> list[str]:
    tables = {name: [row[1:] for row in outcome.summary([name])] for name in names}
    return [f"<h3>{html.escape(name)}</h3>{as_table(rows)}" for name, rows in tables.items() if len(rows) > 1]


def _stage_chart(outcome: CrossValidation, name: str) -> str:
    curves = {
        label: values.mean(axis=0) for label in outcome.results if len(values := outcome.stage_values(label, name))
    }
    lines = [Line(label, curve, PALETTE[at % len(PALETTE)]) for at, (label, curve) in enumerate(curves.items())]
    return line_chart(np.arange(max(map(len, curves.values()))) + 1, lines, "Stage", f"Mean {name}", from_zero=False)
