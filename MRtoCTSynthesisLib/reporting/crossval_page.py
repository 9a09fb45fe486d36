"""A cross-validation as one web page."""

import html
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np

from ..cohort.cases import Pairing
from ..cohort.survey import left_out_note
from .charts import Line, line_chart
from .crossval_tables import NO_VALUE, CrossValidation, Table
from .page import as_list, as_table, write_page
from .pictures import PALETTE

_SCORES_BY_STAGE = 2  # So many of the main scores are followed through the stages.
_ABOUT_TESTS = "Two-sided, and not corrected for their number."
_ABOUT_STAGES = "The U-Net, if the method has one, is the last stage."
_ABOUT_DOSE = (
    "Five generic 6 MV beams, fitted to the structure. Changes are synthetic less real, in percent of the real. "
    "Gamma is global, at 2%/2 mm above 10%."
)


def write_crossval_page(
    path: Path, outcome: CrossValidation, pairing: Pairing, seed: int, settings: Mapping[str, str]
) -> None:
    """Write the page. A section that would have nothing to show is left off.

    Args:
        path: The HTML file.
        outcome: The results.
        pairing: What was learned from what, and how the pairs were aligned.
        seed: That of the cross-validation.
        settings: For the label of each method, its settings in words.

    Raises:
        UserError: The file cannot be written.
    """
    parts = [
        as_list(_overview(outcome, pairing, seed)),
        "<h2>Scores</h2>",
        *_summaries(outcome, outcome.names("scores")),
        *_tests_section(outcome),
        *_stages_section(outcome),
        *_dose_section(outcome),
        *_cases_section(outcome),
        "<h2>Methods</h2>",
        as_table([("Label", "Settings"), *settings.items()]),
    ]
    write_page(path, "Cross-validation", parts)


def main_tests_table(outcome: CrossValidation) -> Table:
    """The paired tests between the methods that the page shows."""
    return outcome.paired_tests(outcome.names("main_scores"))


def main_stages_table(outcome: CrossValidation) -> Table:
    """The scores after each stage that the page shows."""
    return outcome.stages(outcome.names("main_scores")[:_SCORES_BY_STAGE])


def _overview(outcome: CrossValidation, pairing: Pairing, seed: int) -> list[str]:
    """What was done, the cases that were left out, and every remark."""
    cases = len(outcome.fold_of)
    folds = max(outcome.fold_of.values())
    lines = [
        f"{', '.join(pairing.inputs)} to {pairing.target}: {cases} cases in {folds} folds. "
        f"Alignment: {pairing.alignment}. Seed {seed}."
    ]
    lines += [left_out_note(case, reason) for case, reason in outcome.left_out.items()]
    for label, results in outcome.results.items():
        for result in results:
            lines += [f"{label}, {result.case}: {remark}" for remark in result.remarks]
    return lines


def _summaries(outcome: CrossValidation, names: Sequence[str]) -> list[str]:
    """A heading and a table for each of these scores."""
    parts = []
    for name in names:
        without_name_column = [row[1:] for row in outcome.summary([name])]
        if _has_rows(without_name_column):
            parts.append(f"<h3>{html.escape(name)}</h3>{as_table(without_name_column)}")
    return parts


def _tests_section(outcome: CrossValidation) -> list[str]:
    table = main_tests_table(outcome)
    if not _has_rows(table):
        return []
    return [f"<h2>Paired tests</h2><p>{_ABOUT_TESTS}</p>", as_table(table)]


def _stages_section(outcome: CrossValidation) -> list[str]:
    table = main_stages_table(outcome)
    if not _has_rows(table):
        return []
    chart = _stage_chart(outcome, outcome.names("main_scores")[0])
    return [f"<h2>Auto-context stages</h2><p>{_ABOUT_STAGES}</p>", chart, as_table(table)]


def _stage_chart(outcome: CrossValidation, name: str) -> str:
    """The mean of one score over the stages, with a line for each method that has stages."""
    colours = cycle(PALETTE)
    lines = []
    for label in outcome.results:
        values = outcome.stage_values(label, name)
        if len(values) > 0:
            lines.append(Line(label, values.mean(axis=0), next(colours)))
    most_stages = max(len(line.values) for line in lines)
    return line_chart(np.arange(1, most_stages + 1), lines, "Stage", f"Mean {name}", from_zero=False)


def _dose_section(outcome: CrossValidation) -> list[str]:
    names = outcome.names("dose")
    if not names:
        return []
    return [f"<h2>Dose</h2><p>{_ABOUT_DOSE}</p>", *_summaries(outcome, names)]


def _cases_section(outcome: CrossValidation) -> list[str]:
    """The first main score, with a row for each case and a column for each method."""
    names = outcome.names("main_scores")
    if not names:
        return []
    columns = [outcome.values(label, names[0]) for label in outcome.results]
    rows = [["Case", *outcome.results]]
    for case in outcome.fold_of:
        cells = [f"{column[case]:.3g}" if case in column else NO_VALUE for column in columns]
        rows.append([case, *cells])
    return [f"<h2>{html.escape(names[0])} of each case</h2>", as_table(rows)]


def _has_rows(table: Table) -> bool:
    """Whether there is more than the header."""
    return len(table) > 1
