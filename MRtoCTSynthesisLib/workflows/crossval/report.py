"""The page and the tables in a cross-validation's results folder."""

import os
from collections.abc import Sequence
from pathlib import Path

from ...cohort.cases import CohortSource
from ...core.errors import UserError
from ...io.atomic import check_writable
from ...io.tables import write_table
from ...reporting.crossval_page import main_stages_table, main_tests_table, write_crossval_page
from ...reporting.crossval_tables import CrossValidation
from .fold import Study
from .resuming import FOLDS_FOLDER
from .variants import Variant

REPORT = "report.html"
_SUMMARY = "summary.csv"
_PAIRED_TESTS = "paired-tests.csv"
_STAGES = "stages.csv"
_CASES = "cases.csv"


def check_results_folder(folder: Path, cohort: CohortSource) -> None:
    """Make sure that the results can be written, and will replace nothing but those of an earlier run.

    Raises:
        UserError: They cannot, or would replace a file of the user's, such as the cohort's own table.
    """
    holds_an_earlier_run = (folder / FOLDS_FOLDER).is_dir()
    cohort_path = Path(cohort).resolve() if isinstance(cohort, str | os.PathLike) else None
    for name in (REPORT, _SUMMARY, _PAIRED_TESTS, _STAGES, _CASES):
        path = folder / name
        if path.exists() and (not holds_an_earlier_run or path.resolve() == cohort_path):
            raise UserError(f"{path} would be replaced. Give a new folder for the results.")
    check_writable(folder / REPORT)


def write_results(folder: Path, outcome: CrossValidation, study: Study, variants: Sequence[Variant]) -> None:
    """Write the four tables and the page into the results folder."""
    write_table(folder / _SUMMARY, outcome.summary(outcome.names("scores") + outcome.names("dose")))
    write_table(folder / _PAIRED_TESTS, main_tests_table(outcome))
    write_table(folder / _STAGES, main_stages_table(outcome))
    write_table(folder / _CASES, outcome.cases())
    settings = {variant.label: variant.describe() for variant in variants}
    write_crossval_page(folder / REPORT, outcome, study.pairing, study.seed, settings)
