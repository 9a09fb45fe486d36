"""A web page that needs no other file."""

import base64
import html
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image

from .. import __version__
from ..io.atomic import whole_output

_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; max-width: 1160px; margin: 2em auto; padding: 0 1em; color: #1c2430 }
h2 { margin-top: 1.6em; border-bottom: 1px solid #ccd3dc } img, svg { max-width: 100% }
table { border-collapse: collapse; margin: .8em 0 } th, td { padding: .2em .9em; text-align: left; vertical-align: top }
th { border-bottom: 2px solid #ccd3dc } tr:nth-child(even) td { background: #f3f5f8 }
.verdict { padding: .6em 1em; font-size: 1.2em; font-weight: 600; background: #fff3d1 }
.Pass { background: #dcf3e1 } .Fail { background: #fbdedb }
"""


def write_page(path: Path, title: str, parts: Iterable[str]) -> None:
    """`parts` are HTML."""
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{html.escape(title)}</title>'
    top = f"<h1>{html.escape(title)}</h1><p>Research software, not a medical device. mr2ct {__version__}.</p>"
    with whole_output(path) as temporary:
        temporary.write_text("\n".join([head, f"<style>{_STYLE}</style>", top, *parts, "</html>"]), encoding="utf-8")


def as_table(rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return "<table>" + line(rows[0], "th") + "".join(line(row, "td") for row in rows[1:]) + "</table>"


def as_list(items: Iterable[str]) -> str:
    return "<ul>" + "".join(f"<li>{html.escape(item)}</li>" for item in items) + "</ul>"


def as_picture(picture: Image.Image, about: str) -> str:
    picture.save(stream := io.BytesIO(), "PNG")
    return (
        f'<img alt="{html.escape(about)}" src="data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}">'
    )
