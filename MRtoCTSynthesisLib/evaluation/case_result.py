"""How one method did on one case that it was not trained on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ..core.findings import Finding, as_flags
from ..core.origin import Origin
from .contrast import ContrastScores
from .scores import Scores

Numbers = dict[str, float | None]  # By the names that people read. None where there is no finite value.


@dataclass(frozen=True)
class CaseResult:
    """The result of one method on one case of a cross-validation.

    Attributes:
        case: The name of the case.
        scores: Those of its synthetic image. Empty if it failed.
        main_scores: The names of those among them by which methods are tested against each other.
        stages: The scores after each stage, of which the last are `scores`. Empty for a method of one step.
        dose: How the dose to its structure changes. Empty if no dose was calculated.
        overridden: The findings for which the model would have refused the case.
        failure: Why it has no scores. None if it has them.
        dose_failure: Why it has no dose, though it has a structure. Otherwise None.
    """

    case: str
    scores: Numbers = field(default_factory=dict)
    main_scores: list[str] = field(default_factory=list)
    stages: list[Numbers] = field(default_factory=list)
    dose: Numbers = field(default_factory=dict)
    overridden: tuple[Finding, ...] = ()
    failure: str | None = None
    dose_failure: str | None = None

    @property
    def numbers(self) -> Numbers:
        """The scores and the changes in dose together."""
        return self.scores | self.dose

    @property
    def remarks(self) -> list[str]:
        """The overridden findings and the failures, as sentences."""
        remarks = as_flags(self.overridden)
        if self.failure is not None:
            remarks.append(f"FAILED: {self.failure}")
        if self.dose_failure is not None:
            remarks.append(f"No dose: {self.dose_failure}")
        return remarks

    def as_json(self) -> dict[str, Any]:
        """The result as plain lists, texts and numbers. Findings are written as they are in an image's origin."""
        return vars(self) | {"overridden": Origin(findings=self.overridden).as_json()}

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Self:
        """The result that `as_json` wrote.

        Raises:
            KeyError, TypeError, ValueError: The entry is something else.
        """
        overridden = Origin.from_json(entry["overridden"]).findings
        return cls(**{**entry, "overridden": overridden})


def all_scores(scores: Scores | ContrastScores) -> Numbers:
    """Every score by its name. All of `main_scores` are among them."""
    return {name: value for name, value, _ in scores.values()} | main_scores(scores)


def main_scores(scores: Scores | ContrastScores) -> Numbers:
    """The few scores by which methods are tested against each other. The first is the one that charts show."""
    if isinstance(scores, ContrastScores):
        return {"Correlation": scores.correlation, "MAE (%)": scores.mae_percent, "PSNR (dB)": scores.psnr}
    return {
        "MAE (HU)": scores.mae,
        "PSNR (dB)": scores.psnr,
        "Tissue accuracy": scores.tissue_accuracy,
        "MAE in soft tissue (HU)": scores.mae_by_tissue["soft tissue"],
    }
