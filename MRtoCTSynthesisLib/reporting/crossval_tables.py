"""The results of a cross-validation, and the tables that sum them up."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from ..evaluation.case_result import CaseResult
from ..evaluation.statistics import PairedTest, distribution_of, paired_test

Table = list[list[str]]  # Its first row is the header.

NO_VALUE = "n/a"
_TWO_DECIMALS_FROM = 10  # Smaller numbers get three.


@dataclass(frozen=True)
class CrossValidation:
    """What `crossval` returns. Its methods take scores by the names that `names` lists, such as "MAE (HU)".

    Attributes:
        results: For the label of each method, its result on each case, in the order of the cases' names.
        fold_of: For the name of each case, the fold in which it was held out, counted from 1.
        left_out: For the name of each case that quality control left out, the reason.
    """

    results: dict[str, list[CaseResult]]
    fold_of: dict[str, int]
    left_out: dict[str, str]

    def names(self, group: Literal["scores", "main_scores", "dose"]) -> list[str]:
        """List the names that any result has in one of these attributes of `CaseResult`."""
        names: list[str] = []
        for results in self.results.values():
            for result in results:
                names += [name for name in getattr(result, group) if name not in names]
        return names

    def values(self, label: str, name: str) -> dict[str, float]:
        """Give one score of the method `label`, by case. Cases that have no value are missing."""
        values = {}
        for result in self.results[label]:
            value = result.numbers.get(name)
            if value is not None:
                values[result.case] = value
        return values

    def stage_values(self, label: str, name: str) -> np.ndarray:
        """Give one score of the method `label`, with a row for each case and a column for each stage.

        Cases that lack a value are missing. The array is empty for a method of one step.
        """
        rows = []
        for result in self.results[label]:
            by_stage = [scores[name] for scores in result.stages]
            if by_stage and None not in by_stage:
                rows.append(by_stage)
        return np.array(rows, float)

    def summary(self, names: Iterable[str]) -> Table:
        """Tabulate how each of these scores is spread over the cases, for each method."""
        rows = [["Score", "Method", "Cases", "Mean", "s.d.", "Median", "10th percentile", "90th percentile"]]
        for name in names:
            for label in self.results:
                values = list(self.values(label, name).values())
                if values:
                    rows.append([name, label, *_distribution_cells(values)])
        return rows

    def paired_tests(self, names: Iterable[str]) -> Table:
        """Tabulate the tests between every two methods in each of these scores, over the cases that both have."""
        rows = [["Score", "Method", "Less method", "Cases", "Mean difference", "p, paired t", "p, Wilcoxon"]]
        for name in names:
            for first, second in combinations(self.results, 2):
                of_first = self.values(first, name)
                of_second = self.values(second, name)
                differences = [of_first[case] - of_second[case] for case in of_first if case in of_second]
                if differences:
                    test = paired_test(differences)
                    rows.append([name, first, second, str(test.cases), _cell(test.mean_difference), *_p_cells(test)])
        return rows

    def stages(self, names: Iterable[str]) -> Table:
        """Tabulate the mean of each of these scores after each stage, with tests against the stage before."""
        rows = [["Score", "Method", "Stage", "Mean", "p against the one before, paired t", "p, Wilcoxon"]]
        for name in names:
            for label in self.results:
                by_stage = self.stage_values(label, name).T
                for stage, values in enumerate(by_stage):
                    p_cells = ["", ""]
                    if stage > 0:
                        differences = values - by_stage[stage - 1]
                        p_cells = _p_cells(paired_test(differences.tolist()))
                    rows.append([name, label, str(stage + 1), _cell(values.mean()), *p_cells])
        return rows

    def cases(self) -> Table:
        """Tabulate every number and remark, with a row for each method and case."""
        names = self.names("scores") + self.names("dose")
        rows = [["Method", "Case", "Fold", *names, "Remarks"]]
        for label, results in self.results.items():
            for result in results:
                fold = str(self.fold_of[result.case])
                cells = [_cell(result.numbers.get(name)) for name in names]
                rows.append([label, result.case, fold, *cells, " ".join(result.remarks)])
        return rows


def _distribution_cells(values: list[float]) -> list[str]:
    spread = distribution_of(values)
    numbers = (spread.mean, spread.standard_deviation, spread.median, spread.percentile_10, spread.percentile_90)
    return [str(spread.cases), *map(_cell, numbers)]


def _p_cells(test: PairedTest) -> list[str]:
    return [NO_VALUE if p_value is None else f"{p_value:.2g}" for p_value in (test.p_t_test, test.p_wilcoxon)]


def _cell(value: float | None) -> str:
    if value is None:
        return NO_VALUE
    decimals = 2 if abs(value) >= _TWO_DECIMALS_FROM else 3
    return f"{value:.{decimals}f}"
