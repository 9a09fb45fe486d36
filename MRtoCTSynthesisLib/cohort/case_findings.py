"""What can be found only in a training case. None of it is saved with an image, so it is not in core/findings.py."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from ..core.findings import Finding, Gravity


class CaseKind(Enum):
    """What was found in a training case."""

    METAL = auto()
    NOT_IN_HU = auto()
    NOT_ALIGNED = auto()
    REGISTRATION_FAILED = auto()
    MASK_MISSES_BODY = auto()
    CANNOT_BE_PREPARED = auto()


_SENTENCES = {
    CaseKind.METAL: "Its CT shows metal, whose streaks the model would learn. A mask can leave them out.",
    CaseKind.NOT_IN_HU: "Its CT is not in HU: {detail}.",
    CaseKind.NOT_ALIGNED: "Its {detail} does not lie on its MR, though it was said to be aligned.",
    CaseKind.REGISTRATION_FAILED: (
        "Its {detail} could not be aligned to its MR. Do both show the same part of one patient?"
    ),
    CaseKind.MASK_MISSES_BODY: "Its mask does not overlap the body in the MR.",
    CaseKind.CANNOT_BE_PREPARED: "{detail}",
}


@dataclass(frozen=True)
class CaseFinding:
    """One thing that was found in a training case. Like a `Finding`, it has a gravity and a sentence.

    Attributes:
        kind: What it is.
        detail: What its sentence needs: the name of the target, or a cause.
    """

    kind: CaseKind
    detail: str = ""

    @property
    def gravity(self) -> Gravity:
        """How much it weighs. A refusal leaves the case out of the training."""
        return Gravity.REMARK if self.kind is CaseKind.METAL else Gravity.REFUSAL

    @property
    def sentence(self) -> str:
        """The finding in words."""
        return _SENTENCES[self.kind].format(detail=self.detail)


AnyFinding = Finding | CaseFinding


def leaves_out(findings: Iterable[AnyFinding]) -> bool:
    """Whether a case with these findings must not be learned from."""
    return any(finding.gravity is Gravity.REFUSAL for finding in findings)
