"""Matplotlib figures that are measured in pixels, and their way to PNG and SVG.

Matplotlib is slow to load and Slicer does not ship it. So this is the only module that imports it, and other modules
import this one inside the function that draws. Several threads draw at once, so nothing here uses pyplot or changes
Matplotlib's global settings.
"""

import hashlib
import io
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import GraphicsContextBase
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.backends.backend_svg import RendererSVG
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from PIL import Image

FONT_PIXELS = 13
TICK_FORMAT = "{x:g}"
_FONT = "DejaVu Sans"  # It comes with Matplotlib.
_DPI = 72  # A point is then a pixel, in PNG and in SVG.
_ID_DIGITS = 10
# For each of Matplotlib's alignments: SVG's name for it, and the share of the text that lies before its anchor.
_ANCHORS = {"left": ("start", 0.0), "center": ("middle", 0.5), "right": ("end", 1.0)}


class Box(NamedTuple):
    """A rectangle, in pixels from the picture's top left corner."""

    left: int
    top: int
    width: int
    height: int


class Theme(NamedTuple):
    """The colours of a picture's background, and of its text and axes."""

    background: str
    ink: str


DARK = Theme(background="#181818", ink="#ffffff")
LIGHT = Theme(background="#ffffff", ink="#1c2430")


class Canvas:
    """A figure on which everything is placed in pixels from the top left. No layout engine runs.

    All its text is shown as it is written: a pair of dollar signs starts no formula.

    Attributes:
        figure: Matplotlib's figure.
        width: In pixels.
        height: In pixels.
        theme: Its colours.

    Example:
        >>> canvas = Canvas(320, 200, LIGHT)
        >>> axes = canvas.add_axes(Box(60, 10, 240, 140), "Depth (mm)", "Dose (%)")
        >>> lines = axes.plot([15, 100, 200], [100, 67, 38])
        >>> canvas.as_image().size
        (320, 200)
    """

    def __init__(self, width: int, height: int, theme: Theme) -> None:
        self.width = width
        self.height = height
        self.theme = theme
        self.figure = Figure((width / _DPI, height / _DPI), dpi=_DPI, facecolor=theme.background)
        self.figure.set_layout_engine("none")
        # Otherwise all images would first be merged into one as large as the figure.
        self.figure.suppressComposite = True

    def add_text(self, x: float, y: float, text: str, align: str = "center", colour: str | None = None) -> None:
        """Write a line whose middle is at the height `y`, and whose "left", "center" or "right" is at `x`."""
        self.figure.text(
            x / self.width,
            1 - y / self.height,
            text,
            color=colour or self.theme.ink,
            horizontalalignment=align,
            verticalalignment="center_baseline",
        )

    def add_pixels(self, left: int, top: int, pixels: np.ndarray) -> None:
        """Place (rows, columns, 3) uint8 colours, pixel for pixel. This is much less work than axes with an image."""
        self.figure.figimage(pixels, left, self.height - top - len(pixels), origin="upper")

    def add_axes(self, box: Box, x_title: str = "", y_title: str = "") -> Axes:
        """Add axes that fill `box`. Their numbers and titles lie outside it."""
        bottom = self.height - box.top - box.height
        shares = (box.left / self.width, bottom / self.height, box.width / self.width, box.height / self.height)
        axes = self.figure.add_axes(shares, facecolor=self.theme.background)
        axes.set_xlabel(x_title, color=self.theme.ink)
        axes.set_ylabel(y_title, color=self.theme.ink)
        axes.tick_params(colors=self.theme.ink, labelsize=FONT_PIXELS)
        axes.xaxis.set_major_formatter(TICK_FORMAT)
        axes.yaxis.set_major_formatter(TICK_FORMAT)
        axes.spines[:].set_color(self.theme.ink)
        return axes

    def add_colour_bar(self, box: Box, window: tuple[float, float], colours: Sequence[Sequence[int]]) -> Colorbar:
        """Add a colour bar along the longer side of `box`.

        Args:
            box: The bar itself. Its numbers lie below it or to its right.
            window: The values at its two ends.
            colours: Red, green and blue from 0 to 255, at even steps from one end to the other.
        """
        colour_map = LinearSegmentedColormap.from_list("", np.array(colours) / 255)
        scale = ScalarMappable(Normalize(*window), colour_map)
        orientation: Literal["horizontal", "vertical"] = "horizontal" if box.width > box.height else "vertical"
        bar = self.figure.colorbar(scale, cax=self.add_axes(box), orientation=orientation, format=TICK_FORMAT)
        bar.outline.set_edgecolor(self.theme.ink)
        return bar

    def as_image(self) -> Image.Image:
        """Draw the figure as an RGB image. A letter that the font lacks becomes a question mark in a diamond."""
        for text in self._plain_texts():
            text.set_text(_within_font(text.get_text()))
        agg = FigureCanvasAgg(self.figure)
        agg.draw()
        return Image.fromarray(np.asarray(agg.buffer_rgba())).convert("RGB")

    def as_svg(self) -> str:
        """Draw the figure as an `<svg>` element for a web page. The browser draws its text, in any script."""
        self._plain_texts()
        stream = io.StringIO()
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        renderer = _SvgWithText(self.width, self.height, stream, metadata=no_metadata)
        self.figure.draw(renderer)
        renderer.finalize()
        _prologue, _, element = stream.getvalue().partition("<svg")
        # The element's width and height come in points, which a browser would enlarge by a third.
        return '<svg role="img"' + element.replace('pt"', '"', 2)

    def _plain_texts(self) -> list[Text]:
        """Set all text in our font, with formulas switched off, and return it."""
        texts = self.figure.findobj(Text)
        for text in texts:
            text.set_parse_math(False)
            text.set_usetex(False)
            text.set_fontfamily(_FONT)
            text.set_fontsize(FONT_PIXELS)
        return texts


class _SvgWithText(RendererSVG):
    """Writes text as text, which can be searched and copied. Matplotlib's own switch for that is global."""

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        return super().get_text_width_height_descent(_within_font(s), prop, ismath)

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Text | None = None,
    ) -> None:
        # x and y are the start of the baseline. An anchor keeps the text aligned in a font of another width.
        anchor, share = _ANCHORS[mtext.get_horizontalalignment() if mtext else "left"]
        width, _, _ = self.get_text_width_height_descent(s, prop, ismath)
        attributes = {
            "transform": f"translate({x:.1f} {y:.1f}) rotate({-angle:g})",
            "x": f"{share * width:.1f}",
            "text-anchor": anchor,
            "font-size": f"{prop.get_size_in_points():g}",
            "fill": to_hex(gc.get_rgb()),
        }
        self.writer.element("text", s, attrib=attributes)

    def _make_id(self, type: str, content: object) -> str:
        """Name an element by its content alone. Matplotlib adds a random salt, so no two pages would be the same."""
        return type + hashlib.sha256(str(content).encode()).hexdigest()[:_ID_DIGITS]

    def open_group(self, s: str, gid: str | None = None) -> None:
        """Write no groups: their ids would be the same in every chart of a page."""

    def close_group(self, s: str) -> None:
        """See `open_group`."""


def _within_font(text: str) -> str:
    """Replace the letters that the font lacks, since Matplotlib would warn of each."""
    if text.isascii() and text.isprintable():
        return text
    font = get_font(findfont(FontProperties(family=[_FONT])))
    return "".join(
        letter if letter == "\n" or font.get_char_index(ord(letter)) else "\N{REPLACEMENT CHARACTER}" for letter in text
    )
