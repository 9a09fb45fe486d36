"""The results of a cross-validation, and the tables that sum them up."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import stats

from .fold import CaseResult

Table = list[list[str]]


@dataclass(frozen=True)
class CrossValidation:
    results: dict[str, list[CaseResult]]  # By the method's label.
    fold_of: dict[str, int]
    left_out: dict[str, str]

    def names(self, group: str) -> list[str]:
        """Of the numbers in a result's "scores" or "dose"."""
        return list(
            dict.fromkeys(name for one in self.results.values() for case in one for name in getattr(case, group))
        )

    def values(self, label: str, name: str) -> dict[str, float]:
        """By case, where there is one."""
        found = ((case.case, (case.scores | case.dose).get(name)) for case in self.results[label])
        return {case: value for case, value in found if value is not None}

    def summary(self, names: Iterable[str]) -> Table:
        rows = [["Score", "Method", "Cases", "Mean", "s.d.", "Median", "10th percentile", "90th percentile"]]
        for name in names:
            for label in self.results:
                if values := list(self.values(label, name).values()):
                    spread = np.std(values, ddof=1) if len(values) > 1 else None
                    numbers = np.mean(values), spread, *np.percentile(values, (50, 10, 90))
                    rows.append([name, label, str(len(values)), *map(_text, numbers)])
        return rows

    def paired_tests(self, names: Iterable[str]) -> Table:
        rows = [["Score", "Method", "Less method", "Cases", "Mean difference", "p, paired t", "p, Wilcoxon"]]
        for name in names:
            for first, second in combinations(self.results, 2):
                ours, theirs = self.values(first, name), self.values(second, name)
                if changes := [value - theirs[case] for case, value in ours.items() if case in theirs]:
                    rows.append([name, first, second, str(len(changes)), _text(np.mean(changes)), *_p_values(changes)])
        return rows

    def stage_values(self, label: str, name: str) -> np.ndarray:
        """(cases, stages), and empty for a method of one step."""
        rows = [[stage[name] for stage in case.stages] for case in self.results[label] if case.stages]
        return np.array([row for row in rows if None not in row], float)

    def stages(self, names: Iterable[str]) -> Table:
        rows = [["Score", "Method", "Stage", "Mean", "p against the one before, paired t", "p, Wilcoxon"]]
        for name in names:
            for label in self.results:
                columns = self.stage_values(label, name).T
                for stage, column in enumerate(columns):
                    tests = _p_values(column - columns[stage - 1]) if stage else ["", ""]
                    rows.append([name, label, str(stage + 1), _text(column.mean()), *tests])
        return rows

    def cases(self) -> Table:
        names = self.names("scores") + self.names("dose")
        rows = [["Method", "Case", "Fold", *names, "Remarks"]]
        for label, results in self.results.items():
            for one in results:
                numbers = [_text((one.scores | one.dose).get(name)) for name in names]
                rows.append([label, one.case, str(self.fold_of[one.case]), *numbers, " ".join(one.remarks)])
        return rows


def _p_values(changes: "list[float] | np.ndarray") -> list[str]:
    """Two-sided."""
    if np.ptp(changes) < 1e-9:
        return ["n/a", "n/a"]
    return [f"{test.pvalue:.2g}" for test in (stats.ttest_1samp(changes, 0), stats.wilcoxon(changes))]


def _text(value: "float | np.floating | None") -> str:
    return "n/a" if value is None else f"{value:.{2 if abs(float(value)) >= 10 else 3}f}"
