"""What quality control found in each training case, and its table."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..core.findings import Gravity
from ..io.tables import write_table
from .case_findings import AnyFinding, leaves_out

if TYPE_CHECKING:
    from ..registration.register import Alignment  # Its optimiser takes long to import.

_LONGEST_FILE_NAME = 100  # In characters.
_HASH_DIGITS = 6


@dataclass(frozen=True)
class CaseQuality:
    """What quality control found in one training case, in words. A trained model lists these in its `quality`.

    Attributes:
        name: That of the case.
        left_out: Why the model did not learn from it. Empty if it did.
        remarks: What else the user should know.
        score: How well its target lies on its MR; higher is better. None if it was left out before that was measured.
        alignment: How its target was moved.
        is_used: Whether the model learned from it.
    """

    name: str
    left_out: str = ""
    remarks: list[str] = field(default_factory=list)
    score: float | None = None
    alignment: str = ""
    is_used: bool = True

    @classmethod
    def of(cls, name: str, findings: Sequence[AnyFinding], alignment: "Alignment | None" = None) -> Self:
        """Put the findings of a case into words, and its alignment if it has got that far."""
        reasons = [finding.sentence for finding in findings if finding.gravity is Gravity.REFUSAL]
        return cls(
            name=name,
            left_out=" ".join(reasons),
            remarks=[finding.sentence for finding in findings if finding.gravity is not Gravity.REFUSAL],
            score=None if alignment is None else alignment.score,
            alignment="" if alignment is None else alignment.describe(),
            is_used=not leaves_out(findings),
        )


def file_name_for(case: str) -> str:
    """Make a file's name from a case's, which may come from a table or a DICOM header.

    The result neither leads into another folder nor collides with that of another case.

    Example:
        >>> file_name_for("patient 1")
        'patient 1'
        >>> file_name_for("../patient").startswith("_._patient-")
        True
    """
    safe = re.sub(r"[^\w .-]|^\.", "_", case)[:_LONGEST_FILE_NAME]
    if safe == case:
        return safe
    return f"{safe}-{hashlib.sha256(case.encode()).hexdigest()[:_HASH_DIGITS]}"


def write_summary(folder: Path, cases: Sequence[CaseQuality]) -> None:
    """Write quality.csv into a folder, with a row for each case."""
    rows = [("case", "used", "score", "alignment", "remarks")]
    for case in cases:
        used = "yes" if case.is_used else "no"
        score = "" if case.score is None else f"{case.score:.3f}"
        remarks = " ".join([case.left_out, *case.remarks]).strip()
        rows.append((case.name, used, score, case.alignment, remarks))
    write_table(folder / "quality.csv", rows)
