"""Where the titles, slices, orientation labels and colour bars of a montage go.

Importing this loads Matplotlib. `pictures.montage` does so when it draws.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from .canvas import DARK, TICK_FORMAT, Box, Canvas
from .slices import EdgeLabels

SLICE_PIXELS = 280  # The longest side of the volume.

# All in pixels.
_LINE = 24  # The height of a title.
_LABEL_MARGIN = 18  # Around each slice, for its orientation labels.
_COLUMN_WIDTH = SLICE_PIXELS + 2 * _LABEL_MARGIN
_BAR_HEIGHT = 10
_BAR_INSET = 2 * _LABEL_MARGIN  # Leaves room for the numbers at the bar's ends.
BAR_PIXELS = _COLUMN_WIDTH - 2 * _BAR_INSET
_TICK_LENGTH = 3
_FOOTER = 60  # A colour bar, its numbers and its unit.

_LABEL_COLOUR = "#f2c94c"
_BAR_INTERVALS = 4  # At most, between the numbers on a colour bar.
_ROUND_STEPS = (1, 2, 2.5, 5, 10)  # Times a power of ten, between those numbers.


class Slice(NamedTuple):
    """A painted slice, as (rows, columns, 3) uint8, and the patient's sides around it."""

    pixels: np.ndarray
    labels: EdgeLabels


class Column(NamedTuple):
    """The slices of one image, from top to bottom.

    `scale` is (BAR_PIXELS, 3) uint8: the colours from one end of the window to the other. The other fields are those of
    `pictures.Panel`.
    """

    title: str
    slices: Sequence[Slice]
    window: tuple[float, float]
    scale: np.ndarray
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
        _add_colour_bar(canvas, column, Box(left + _BAR_INSET, top + _BAR_HEIGHT // 2, BAR_PIXELS, _BAR_HEIGHT))


def _add_colour_bar(canvas: Canvas, column: Column, box: Box) -> None:
    """A strip of pixels with numbers. Matplotlib's own colour bars would take longer than all the rest."""
    canvas.add_pixels(box.left, box.top, np.tile(column.scale, (box.height, 1, 1)))
    low, high = column.window
    bottom = box.top + box.height
    tick_mark = np.full((_TICK_LENGTH, 1, 3), 255, np.uint8)
    for value in MaxNLocator(_BAR_INTERVALS, steps=_ROUND_STEPS).tick_values(low, high):
        if low <= value <= high and low < high:
            x = box.left + round((value - low) / (high - low) * (box.width - 1))
            canvas.add_pixels(x, bottom, tick_mark)
            canvas.add_text(x, bottom + _LINE / 2, TICK_FORMAT.format(x=value))
    canvas.add_text(box.left + box.width / 2, bottom + 1.3 * _LINE, column.unit)


def _add_labels(canvas: Canvas, labels: EdgeLabels, box: Box) -> None:
    """The labels go beside the slice, where they hide no anatomy."""
    middle_x = box.left + box.width / 2
    middle_y = box.top + box.height / 2
    away = _LABEL_MARGIN * 0.4  # Nearer to their own slice than to the next one's label.
    canvas.add_text(box.left - away, middle_y, labels.left, colour=_LABEL_COLOUR)
    canvas.add_text(box.left + box.width + away, middle_y, labels.right, colour=_LABEL_COLOUR)
    canvas.add_text(middle_x, box.top - away, labels.top, colour=_LABEL_COLOUR)
    canvas.add_text(middle_x, box.top + box.height + away, labels.bottom, colour=_LABEL_COLOUR)
