"""How images are shown: windows, colours, and montages of slices with true proportions.

The Slicer module shares the windows and colours, so importing this must not load Matplotlib.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from PIL import Image
from scipy import ndimage

from ..core.geometry import Grid, resample, voxels_of
from .slices import AXIAL, CORONAL, edge_labels, plane_through

CT_WINDOW_HU = (-500.0, 1000.0)
RESIDUAL_WINDOW_HU = (-500.0, 500.0)

# Colour scales: red, green and blue from 0 to 255, at even steps across a window.
GREY = ((0, 0, 0), (255, 255, 255))
# Dark at zero, so that Slicer's white legends can be read on it.
DIVERGING = ((170, 225, 255), (30, 110, 220), (0, 0, 0), (220, 70, 30), (255, 220, 150))
HEAT = ((0, 0, 0), (120, 28, 109), (237, 105, 37), (252, 255, 164))
# For a gamma index from 0 to 2: green passes, and red fails.
GAMMA = ((0, 0, 0), (40, 130, 70), (245, 245, 245), (230, 60, 40), (150, 0, 0))

# For structures and lines without a colour of their own: red, green and blue from 0 to 1.
PALETTE = (
    (0.89, 0.29, 0.2),
    (0.95, 0.77, 0.2),
    (0.55, 0.38, 0.24),
    (0.25, 0.55, 0.85),
    (0.3, 0.7, 0.4),
    (0.65, 0.4, 0.8),
)

_MR_WHITE_PERCENTILE = 99.5  # A few very bright voxels must not darken the rest.
_NARROWEST_WINDOW = 1e-9  # For an empty image.
# The grey levels of the skin and of bone in the CT window, and the colours of their outlines.
_OUTLINES = ((20, (0, 220, 255)), (140, (255, 90, 40)))


@dataclass(frozen=True)
class Panel:
    """An image, and how to show it in a column of a montage.

    Attributes:
        title: The text above the column.
        image: The volume, on any grid.
        window: The values that get the first and the last colour.
        colours: The colour scale, such as `GREY` or `HEAT`.
        blank: The value that is shown outside the image.
        unit: The text under the colour bar. Without a unit there is no colour bar.
        edges_of: A grey panel whose skin and bone are outlined on this one.
    """

    title: str
    image: sitk.Image
    window: tuple[float, float]
    colours: Sequence[tuple[int, int, int]] = GREY
    blank: float = 0
    unit: str = ""
    edges_of: "Panel | None" = None


def mr_panel(title: str, image: sitk.Image) -> Panel:
    """Show an MR in grey, from zero to nearly its brightest value."""
    sample = voxels_of(image)[::2, ::4, ::4]
    white = float(np.nanpercentile(sample, _MR_WHITE_PERCENTILE))
    return Panel(title, image, (0, max(white, _NARROWEST_WINDOW)))


def ct_panel(title: str, image: sitk.Image) -> Panel:
    """Show a CT in grey, in `CT_WINDOW_HU`."""
    return Panel(title, image, CT_WINDOW_HU, blank=CT_WINDOW_HU[0], unit="HU")


def residual_panel(image: sitk.Image) -> Panel:
    """Show sCT less CT: blue where the synthetic CT is too low, and red where it is too high."""
    return Panel("sCT - CT", image, RESIDUAL_WINDOW_HU, DIVERGING, unit="HU")


def edges_panel(title: str, under: Panel, edges_of: Panel) -> Panel:
    """Show the outlines of one panel on another, to judge their alignment."""
    return replace(under, title=title, edges_of=edges_of)


def paint(values: np.ndarray, window: tuple[float, float], colours: Sequence[tuple[int, int, int]]) -> np.ndarray:
    """Turn values into colours.

    Args:
        values: Of any shape. NaN counts as zero.
        window: The values that get the first and the last colour. Values beyond them get those colours too.
        colours: The colour scale.

    Returns:
        uint8, with one more axis for red, green and blue.

    Example:
        >>> paint(np.array([-1000, 100, 3000]), CT_WINDOW_HU, GREY).tolist()
        [[0, 0, 0], [102, 102, 102], [255, 255, 255]]
    """
    stops = np.linspace(*window, len(colours))
    finite = np.nan_to_num(values)
    channels = [np.interp(finite, stops, channel) for channel in zip(*colours, strict=True)]
    return np.rint(np.stack(channels, axis=-1)).astype(np.uint8)


def montage(title: str, panels: Sequence[Panel], centre: np.ndarray | None = None) -> Image.Image:
    """Draw a column for each panel: an axial and a coronal slice with orientation labels, over a colour bar.

    Several threads may do this at once.

    Args:
        title: The text above all columns.
        panels: The first one's image sets the field of view of all.
        centre: A point in both slices, in millimetres (LPS). By default the centre of the first image.

    Example:
        >>> water = sitk.Image(40, 40, 20, sitk.sitkInt16)
        >>> montage("A water phantom", [ct_panel("CT", water)]).mode
        'RGB'
    """
    from .montage_layout import BAR_PIXELS, SLICE_PIXELS, Column, Slice, lay_out

    volume = Grid.of(panels[0].image)
    point = volume.centre if centre is None else centre
    planes = [plane_through(volume, axes, point, SLICE_PIXELS) for axes in (AXIAL, CORONAL)]
    columns = []
    for panel in panels:
        slices = [Slice(_paint_slice(panel, plane), edge_labels(plane)) for plane in planes]
        scale = paint(np.linspace(*panel.window, BAR_PIXELS), panel.window, panel.colours)
        columns.append(Column(panel.title, slices, panel.window, scale, panel.unit))
    return lay_out(title, columns).as_image()


def _paint_slice(panel: Panel, plane: Grid) -> np.ndarray:
    (values,) = voxels_of(resample(panel.image, plane, panel.blank))
    pixels = paint(values, panel.window, panel.colours)
    if panel.edges_of is not None:
        grey = _paint_slice(panel.edges_of, plane)[..., 0]
        for level, colour in _OUTLINES:
            brighter = grey > level
            outline = brighter & ~ndimage.binary_erosion(brighter, border_value=1)
            pixels[outline] = colour
    return pixels
