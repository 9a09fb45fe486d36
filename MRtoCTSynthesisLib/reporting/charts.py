"""Line charts for web pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

# All in pixels.
_PLOT_LEFT = 70
_PLOT_TOP = 12
_PLOT_WIDTH = 710
_PLOT_HEIGHT = 320
_BELOW_PLOT = 48
_LEGEND_WIDTH = 280  # At least.
_LEGEND_KEY = 60  # The sample of a line, and the space around it.
_LEGEND_LETTER = 9  # Generous for the average letter.
_LEGEND_ROW = 22

_GRID_COLOUR = "#e2e6ec"
_DARKEN = 0.9  # So that even a white structure shows on the page.


@dataclass(frozen=True)
class Line:
    """One curve of a chart.

    Attributes:
        name: Its text in the legend, shown as it is written.
        values: One for each x. There may be fewer, and the line then ends early.
        colour: Red, green and blue, from 0 to 1.
        dashed: A dashed line is the partner of a solid one of its colour, and is left out of the legend.
    """

    name: str
    values: np.ndarray
    colour: Sequence[float]
    dashed: bool = False


def line_chart(x: np.ndarray, lines: Sequence[Line], x_title: str, y_title: str, from_zero: bool = True) -> str:
    """Draw lines over a common x, with a legend to their right.

    Args:
        x: Rising values.
        lines: The curves.
        x_title: The text along the x axis, with its unit.
        y_title: Likewise for the y axis.
        from_zero: Whether both axes start at zero, as for a DVH. If not, they fit the data and each x gets a tick.

    Returns:
        An `<svg>` element.

    Example:
        >>> target = Line("PTV", np.array([100, 100, 0]), (1, 0, 0))
        >>> ">PTV<" in line_chart(np.array([0, 58, 62]), [target], "Dose (Gy)", "Volume (%)")
        True
    """
    from .canvas import LIGHT, Box, Canvas

    names = [line.name for line in lines if not line.dashed]
    canvas = Canvas(*_size_with_legend(names), LIGHT)
    axes = canvas.add_axes(Box(_PLOT_LEFT, _PLOT_TOP, _PLOT_WIDTH, _PLOT_HEIGHT), x_title, y_title)
    axes.grid(color=_GRID_COLOUR)
    axes.spines[["top", "right"]].set_visible(False)
    solid_curves = []
    for line in lines:
        curve = _plot(axes, x, line)
        if not line.dashed:
            solid_curves.append(curve)
    if from_zero:
        axes.set_xlim(0, x[-1])
        axes.set_ylim(bottom=0)
    else:
        axes.set_xticks(x)
    if names:
        _add_legend(axes, solid_curves, names, LIGHT.ink)
    return canvas.as_svg()


def _size_with_legend(names: Sequence[str]) -> tuple[int, int]:
    """The chart's width and height, which grow with long names and with many."""
    longest = max(map(len, names), default=0)
    legend_width = max(_LEGEND_WIDTH, _LEGEND_KEY + _LEGEND_LETTER * longest)
    legend_height = _LEGEND_ROW * (len(names) + 1)
    return _PLOT_LEFT + _PLOT_WIDTH + legend_width, _PLOT_TOP + max(_PLOT_HEIGHT + _BELOW_PLOT, legend_height)


def _plot(axes: "Axes", x: np.ndarray, line: Line) -> "Line2D":
    red, green, blue = (_DARKEN * channel for channel in line.colour)
    (curve,) = axes.plot(x[: len(line.values)], line.values, color=(red, green, blue), linewidth=1.5)
    if line.dashed:
        # Thick, so that it still shows where it lies on its partner.
        curve.set(linewidth=3, dashes=(1.7, 1.7))
    if len(line.values) == 1:
        curve.set_marker("o")
    return curve


def _add_legend(axes: "Axes", curves: Sequence["Line2D"], names: Sequence[str], ink: str) -> None:
    # The names are filled in afterwards, because a legend may skip those that start with an underscore.
    placeholders = ["name"] * len(names)
    legend = axes.legend(curves, placeholders, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, color=ink)
    for sample in legend.get_lines():
        sample.set_linewidth(3)
