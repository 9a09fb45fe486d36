"""Tables as spreadsheets save and open them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..core.errors import UserError
from .atomic import whole_output

MAX_TABLE_MB = 16
_SEPARATORS = ",;\t|"  # In the order in which they are tried.
_ENCODING = "utf-8-sig"  # With the byte order mark by which spreadsheets recognise UTF-8. It is optional on reading.
_FORMULA_STARTS = ("=", "+", "-", "@")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Row:
    """A row of a table, which knows its place so that an error can name it.

    Attributes:
        path: The table's file.
        line: The row's line in it, from 1.
        cells: The text in each column that was asked for. It is empty if the table lacks the column.
    """

    path: Path
    line: int
    cells: dict[str, str]

    def fault(self, text: str) -> UserError:
        """An error to raise, which puts the file and the line before the text."""
        return UserError(f"{self.path}, line {self.line}: {text}")

    def number(self, column: str) -> float:
        """The number in a column, with a decimal point or a decimal comma. Anything else raises a `UserError`."""
        text = self.cells[column].replace("\N{MINUS SIGN}", "-")
        if not _NUMBER.fullmatch(text):
            raise self.fault(
                f"{text!r} under {column} is not a number. Write it without units or thousands separators."
            )
        return float(text.replace(",", "."))


class _Line(NamedTuple):
    number: int
    cells: list[str]

    def in_lower_case(self) -> list[str]:
        return [cell.lower() for cell in self.cells]


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """Read the rows under the first line that names all required columns, in any letter case and order.

    Args:
        path: A text file in UTF-8, with commas, semicolons, tabs or vertical bars between its cells.
        required: The columns that it must have.
        optional: The columns that it may have. Any others are ignored.

    Returns:
        The rows, without empty ones, comments that start with #, and repeats of the header.

    Raises:
        UserError: The file cannot be read, is too large, has no such header or no rows, or is ambiguous.
    """
    required_names = {name.lower() for name in required}
    try:
        if path.stat().st_size > MAX_TABLE_MB * 2**20:
            raise UserError(f"{path} is larger than the limit of {MAX_TABLE_MB} MB for a table.")
        text = path.read_text(encoding=_ENCODING)
        for separator in _SEPARATORS:
            lines = _split(text, separator)
            for index, line in enumerate(lines):
                if required_names.issubset(line.in_lower_case()):
                    return _rows(path, line.in_lower_case(), lines[index + 1 :], [*required, *optional])
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise UserError(f'{path} is not a table in UTF-8. Save it as "CSV UTF-8".') from error
    raise UserError(f"{path} has no header row that names the columns {', '.join(required)}. Add one.")


def _split(text: str, separator: str) -> list[_Line]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    return [_Line(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]


def _rows(path: Path, header: list[str], lines: Sequence[_Line], columns: Sequence[str]) -> list[Row]:
    """The wanted columns of the lines under a header, which is given in lower case."""
    for column in columns:
        if header.count(column.lower()) > 1:
            raise UserError(f"{path} has two columns named {column}. Remove or rename one.")
    rows = []
    for line in lines:
        by_column = dict(zip(header, line.cells, strict=False))
        row = Row(path, line.number, {column: by_column.get(column.lower(), "") for column in columns})
        is_empty = not any(row.cells.values())
        if is_empty or line.cells[0].startswith("#") or line.in_lower_case() == header:
            continue
        if any(line.cells[len(header) :]):
            raise row.fault("it has more cells than the header. Put quotes around a value that holds the separator.")
        rows.append(row)
    if not rows:
        raise UserError(f"{path} has a header and no rows.")
    return rows


def write_table(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """Write rows, of which the first is the header, as a CSV file. Raises a `UserError` if that fails."""
    with whole_output(path) as temporary, temporary.open("w", encoding=_ENCODING, newline="") as file:
        writer = csv.writer(file)
        for row in rows:
            writer.writerow([_escape_formula(str(cell)) for cell in row])


def _escape_formula(cell: str) -> str:
    """A spreadsheet would run a name that starts like a formula. An apostrophe marks it as text."""
    if cell.lstrip().startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell
