"""What quality control found in each training case, and its table."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..io.tables import write_table


@dataclass
class CaseQuality:
    name: str
    left_out: str = ""  # The reason, if it is.
    remarks: list[str] = field(default_factory=list)
    score: float | None = None
    alignment: str = ""


def file_name_for(case: str) -> str:
    """A name from a table or a DICOM header must not lead into another folder, nor collide with another."""
    safe = re.sub(r"[^\w .-]|^\.", "_", case)[:100]
    return safe if safe == case else f"{safe}-{hashlib.sha256(case.encode()).hexdigest()[:6]}"


def write_summary(folder: Path, cases: Sequence[CaseQuality]) -> None:
    rows = [
        (one.name, "no" if one.left_out else "yes", "" if one.score is None else f"{one.score:.3f}", one.alignment,
         " ".join([one.left_out, *one.remarks]).strip())
        for one in cases
    ]  # fmt: skip
    write_table(folder / "quality.csv", [("case", "used", "score", "alignment", "remarks"), *rows])
