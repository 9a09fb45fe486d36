"""One patient's results against tolerances."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

from ..core.errors import UserError
from ..core.findings import Finding, Gravity, Kind, has_kind
from ..dose.comparison import TARGET_METRICS, DoseComparison

# The mean absolute error in HU at most; the change in the target's dose in percent at most; gamma in percent at least.
TOLERANCES = {"mae": 100.0, "dose": 2.0, "gamma": 95.0}


class Outcome(Enum):
    """How a report ends. The values are the words that it uses."""

    PASS = "Pass"
    FAIL = "Fail"
    NO_VERDICT = "No verdict"


@dataclass(frozen=True)
class Check:
    """One number against its tolerance.

    Attributes:
        name: What was measured, with its unit.
        value: None if it could not be measured.
        limit: The tolerance in words.
        passed: Whether the value is within it.
    """

    name: str
    value: float | None
    limit: str
    passed: bool


@dataclass(frozen=True)
class Verdict:
    """The outcome of a report.

    Attributes:
        outcome: Pass, fail or neither.
        reason: Why, in words.
        checks: Those that were made.
    """

    outcome: Outcome
    reason: str
    checks: Sequence[Check]

    @property
    def sentence(self) -> str:
        """The outcome and its reason."""
        return f"{self.outcome.value}: {self.reason}."


def judge(
    mae: float,
    dose: DoseComparison | None,
    target: str | None,
    findings: Sequence[Finding],
    tolerances: Mapping[str, float],
) -> Verdict:
    """Check the results, and decide whether they have earned a pass.

    Args:
        mae: The mean absolute error of the synthetic CT, in HU.
        dose: The comparison of the two doses, if there is one.
        target: The name of the structure whose dose is checked.
        findings: All that is known against the synthetic CT.
        tolerances: Changes to `TOLERANCES`.

    Raises:
        UserError: There is no tolerance of one of the names.
    """
    if unknown := set(tolerances) - set(TOLERANCES):
        raise UserError(f"There is no tolerance {', '.join(unknown)}. There are {', '.join(TOLERANCES)}.")
    limits = {**TOLERANCES, **tolerances}
    dose_checks = [] if dose is None else _dose_checks(dose, target, limits)
    checks = [Check("MAE (HU)", mae, f"at most {limits['mae']:g}", mae <= limits["mae"]), *dose_checks]

    if failed := sum(not check.passed for check in checks):
        return Verdict(Outcome.FAIL, f"{failed} of {len(checks)} checks are out of tolerance", checks)
    if any(finding.gravity >= Gravity.NO_PASS for finding in findings):
        return Verdict(Outcome.NO_VERDICT, _why_no_pass(findings), checks)
    if not dose_checks:
        return Verdict(Outcome.NO_VERDICT, "no dose was compared", checks)
    return Verdict(Outcome.PASS, "every check is within tolerance", checks)


def _why_no_pass(findings: Sequence[Finding]) -> str:
    if has_kind(findings, Kind.TRAINING_PATIENT):
        return "the model was trained on this patient"
    return "the model's input checks were overridden"


def _dose_checks(dose: DoseComparison, target: str | None, limits: Mapping[str, float]) -> list[Check]:
    if dose.gamma is None:  # A single dose compares nothing.
        return []
    checks = []
    for dvhs in dose.dvhs:
        if dvhs[0].name != target:
            continue
        for metric in TARGET_METRICS:
            _, percent = dose.change(dvhs, metric)
            within = percent is not None and abs(percent) <= limits["dose"]
            checks.append(Check(f"{target}, change in {metric} (%)", percent, f"within {limits['dose']:g}", within))
    rate = dose.gamma.pass_rate
    name = f"Gamma pass rate (%), {dose.gamma.criteria}"
    checks.append(Check(name, rate, f"at least {limits['gamma']:g}", rate >= limits["gamma"]))
    return checks
