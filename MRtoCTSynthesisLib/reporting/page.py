"""A web page that needs no other file. The `as_` functions make its parts, and escape all text that they are given."""

import base64
import html
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image

from .. import __version__
from ..io.atomic import whole_output
from .style import STYLE_SHEET


def write_page(path: Path, title: str, parts: Iterable[str]) -> None:
    """Write a page, under a heading that says which software made it.

    Args:
        path: The HTML file.
        title: Plain text.
        parts: HTML, which is written as it is.

    Raises:
        UserError: The file cannot be written.
    """
    lines = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{html.escape(title)}</title>',
        f"<style>{STYLE_SHEET}</style>",
        f"<h1>{html.escape(title)}</h1><p>Research software, not a medical device. mr2ct {__version__}.</p>",
        *parts,
        "</html>",
    ]
    with whole_output(path) as temporary:
        temporary.write_text("\n".join(lines), encoding="utf-8")


def as_table(rows: Sequence[Sequence[str]]) -> str:
    """Make a table whose first row is its header.

    Example:
        >>> as_table([["Structure"], ["<b>"]])
        '<table><tr><th>Structure</th></tr><tr><td>&lt;b&gt;</td></tr></table>'
    """
    header, *body = rows
    return "<table>" + _table_row(header, "th") + "".join(_table_row(row, "td") for row in body) + "</table>"


def as_list(items: Iterable[str]) -> str:
    """Make a list with bullets."""
    return "<ul>" + "".join(f"<li>{html.escape(item)}</li>" for item in items) + "</ul>"


def as_picture(picture: Image.Image, about: str) -> str:
    """Embed a picture as a PNG. `about` describes it for those who cannot see it."""
    png = io.BytesIO()
    picture.save(png, "PNG", compress_level=3)  # Higher levels take longer, and gain little on scans.
    encoded = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="{html.escape(about)}" src="data:image/png;base64,{encoded}">'


def _table_row(cells: Sequence[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"
