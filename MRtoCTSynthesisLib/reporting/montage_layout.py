"""Where the titles, slices, orientation labels and colour bars of a montage go.

Importing this loads Matplotlib. `pictures.montage` does so when it draws.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .canvas import DARK, Box, Canvas
from .slices import EdgeLabels

SLICE_PIXELS = 280  # The longest side of the volume.

# All in pixels.
_LINE = 24  # The height of a title.
_LABEL_MARGIN = 18  # Around each slice, for its orientation labels.
_COLUMN_WIDTH = SLICE_PIXELS + 2 * _LABEL_MARGIN
_BAR_HEIGHT = 10
_BAR_INSET = 2 * _LABEL_MARGIN  # Leaves room for the numbers at the bar's ends.
_FOOTER = 60  # A colour bar, its numbers and its unit.

_LABEL_COLOUR = "#f2c94c"
_BAR_INTERVALS = 4  # At most, between the numbers on a colour bar.


class Slice(NamedTuple):
    """A painted slice, as (rows, columns, 3) uint8, and the patient's sides around it."""

    pixels: np.ndarray
    labels: EdgeLabels


class Column(NamedTuple):
    """The slices of one image, from top to bottom. The other fields are those of `pictures.Panel`."""

    title: str
    slices: Sequence[Slice]
    window: tuple[float, float]
    colours: Sequence[tuple[int, int, int]]
    unit: str


def lay_out(title: str, columns: Sequence[Column]) -> Canvas:
    """Place columns side by side under a title. Their slices must have the same sizes."""
    slices_height = sum(len(one.pixels) + 2 * _LABEL_MARGIN for one in columns[0].slices)
    canvas = Canvas(len(columns) * _COLUMN_WIDTH, 2 * _LINE + slices_height + _FOOTER, DARK)
    canvas.add_text(_LABEL_MARGIN, _LINE / 2, title, align="left")
    for number, column in enumerate(columns):
        _add_column(canvas, column, number * _COLUMN_WIDTH)
    return canvas


def _add_column(canvas: Canvas, column: Column, left: int) -> None:
    canvas.add_text(left + _COLUMN_WIDTH / 2, 1.5 * _LINE, column.title)
    top = 2 * _LINE
    for one in column.slices:
        height, width, _ = one.pixels.shape
        box = Box(left + (_COLUMN_WIDTH - width) // 2, top + _LABEL_MARGIN, width, height)
        canvas.add_pixels(box.left, box.top, one.pixels)
        _add_labels(canvas, one.labels, box)
        top += height + 2 * _LABEL_MARGIN
    if column.unit:
        box = Box(left + _BAR_INSET, top + _BAR_HEIGHT // 2, _COLUMN_WIDTH - 2 * _BAR_INSET, _BAR_HEIGHT)
        bar = canvas.add_colour_bar(box, column.window, column.colours)
        bar.ax.locator_params(axis="x", nbins=_BAR_INTERVALS)
        bar.set_label(column.unit, color=DARK.ink)


def _add_labels(canvas: Canvas, labels: EdgeLabels, box: Box) -> None:
    """The labels go beside the slice, where they hide no anatomy."""
    middle_x = box.left + box.width / 2
    middle_y = box.top + box.height / 2
    away = _LABEL_MARGIN * 0.4  # Nearer to their own slice than to the next one's label.
    canvas.add_text(box.left - away, middle_y, labels.left, colour=_LABEL_COLOUR)
    canvas.add_text(box.left + box.width + away, middle_y, labels.right, colour=_LABEL_COLOUR)
    canvas.add_text(middle_x, box.top - away, labels.top, colour=_LABEL_COLOUR)
    canvas.add_text(middle_x, box.top + box.height + away, labels.bottom, colour=_LABEL_COLOUR)
