"""Summing up a score over several cases, and testing whether it differs between two methods."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

_LEAST_SPREAD = 1e-9  # Differences that vary by less are all the same, but for rounding, and allow no test.


@dataclass(frozen=True)
class Distribution:
    """How a score is spread over the cases, in the score's unit.

    Attributes:
        cases: How many have a value.
        mean: Their mean.
        standard_deviation: That of the sample. None for a single case.
        median: Their median.
        percentile_10: The value that a tenth of them lie below.
        percentile_90: The value that a tenth of them lie above.
    """

    cases: int
    mean: float
    standard_deviation: float | None
    median: float
    percentile_10: float
    percentile_90: float


@dataclass(frozen=True)
class PairedTest:
    """Whether a score differs between two ways of treating the same cases.

    The p-values are two-sided. They are None if all the differences are the same, as a single one is.

    Attributes:
        cases: How many were compared.
        mean_difference: In the score's unit.
        p_t_test: By the paired t-test.
        p_wilcoxon: By Wilcoxon's signed-rank test.
    """

    cases: int
    mean_difference: float
    p_t_test: float | None
    p_wilcoxon: float | None


def distribution_of(values: Sequence[float]) -> Distribution:
    """Sum up one or more values.

    Example:
        >>> distribution_of([40.0, 50.0, 60.0]).standard_deviation
        10.0
    """
    median, percentile_10, percentile_90 = np.percentile(values, (50, 10, 90)).tolist()
    return Distribution(
        cases=len(values),
        mean=float(np.mean(values)),
        standard_deviation=float(np.std(values, ddof=1)) if len(values) > 1 else None,
        median=median,
        percentile_10=percentile_10,
        percentile_90=percentile_90,
    )


def paired_test(differences: Sequence[float]) -> PairedTest:
    """Test one or more differences, one for each case, against zero.

    Example:
        >>> paired_test([1.0, 2.0, 3.0, 4.0]).p_wilcoxon
        0.125
    """
    mean = float(np.mean(differences))
    if np.ptp(differences) < _LEAST_SPREAD:
        return PairedTest(len(differences), mean, p_t_test=None, p_wilcoxon=None)
    return PairedTest(
        cases=len(differences),
        mean_difference=mean,
        p_t_test=float(stats.ttest_1samp(differences, 0).pvalue),
        p_wilcoxon=float(stats.wilcoxon(differences).pvalue),
    )
