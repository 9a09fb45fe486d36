"""Tables as spreadsheets save and open them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import UserError
from .atomic import whole_output

MAX_TABLE_BYTES = 16 * 2**20
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]

    def fault(self, text: str) -> UserError:
        return UserError(f"{self.path}, line {self.line}: {text}")

    def number(self, column: str) -> float:
        """With a decimal point or a decimal comma."""
        text = self.cells[column].replace("\N{MINUS SIGN}", "-")
        if not _NUMBER.fullmatch(text):
            raise self.fault(
                f"{text!r} under {column} is not a number. Write it without units or thousands separators."
            )
        return float(text.replace(",", "."))


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows under the first line that names all `required` columns, in any letter case, order and separator."""
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise UserError(f"{path} is larger than the limit of {MAX_TABLE_BYTES >> 20} MB for a table.")
        text = path.read_text(encoding="utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
            for at, (_, cells) in enumerate(lines):
                if {name.lower() for name in required} <= {cell.lower() for cell in cells}:
                    return _rows(path, lines[at:], [*required, *optional])
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise UserError(f'{path} is not a table in UTF-8. Save it as "CSV UTF-8".') from error
    raise UserError(f"{path} has no header row that names the columns {', '.join(required)}. Add one.")


def _rows(path: Path, lines: list[tuple[int, list[str]]], names: Sequence[str]) -> list[Row]:
    header = [cell.lower() for cell in lines[0][1]]
    if twice := [name for name in names if header.count(name.lower()) > 1]:
        raise UserError(f"{path} has two columns named {twice[0]}. Remove or rename one.")
    rows = []
    for line, cells in lines[1:]:
        by_name = dict(zip(header, cells, strict=False))
        row = Row(path, line, {name: by_name.get(name.lower(), "") for name in names})
        if not any(row.cells.values()) or cells[0].startswith("#") or [cell.lower() for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise row.fault("it has more cells than the header. Put quotes around a value that holds the separator.")
        rows.append(row)
    if not rows:
        raise UserError(f"{path} has a header and no rows.")
    return rows


def write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    with whole_output(path) as temporary, temporary.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([_as_text(str(cell)) for cell in row] for row in rows)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell) else cell
