"""Slices through volumes as pictures, with true proportions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from ..core.geometry import Grid, resample, voxels_of

CT_WINDOW_HU = (-500.0, 1000.0)
RESIDUAL_WINDOW_HU = (-500.0, 500.0)
GREY = ((0, 0, 0), (255, 255, 255))
DIVERGING = (
    (170, 225, 255),
    (30, 110, 220),
    (0, 0, 0),
    (220, 70, 30),
    (255, 220, 150),
)  # Dark at zero, under white legends.
HEAT = ((0, 0, 0), (120, 28, 109), (237, 105, 37), (252, 255, 164))
GAMMA = ((0, 0, 0), (40, 130, 70), (245, 245, 245), (230, 60, 40), (150, 0, 0))
PALETTE = (
    (0.89, 0.29, 0.2),
    (0.95, 0.77, 0.2),
    (0.55, 0.38, 0.24),
    (0.25, 0.55, 0.85),
    (0.3, 0.7, 0.4),
    (0.65, 0.4, 0.8),
)

_SIDE, _GAP, _LINE = 280, 6, 24
_EDGES = ((20, (0, 220, 255)), (140, (255, 90, 40)))  # Grey levels of the skin and of bone, in the CT window.
# Columns: the patient directions of a picture's right, its down, and the slice's normal.
_PLANES = (np.eye(3), np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]))


@dataclass(frozen=True)
class Panel:
    title: str
    image: sitk.Image
    window: tuple[float, float]
    colours: Sequence[tuple[int, int, int]] = GREY
    blank: float = 0
    unit: str = ""
    edges_of: "Panel | None" = None


def mr_panel(title: str, image: sitk.Image) -> Panel:
    return Panel(title, image, (0, max(float(np.nanpercentile(voxels_of(image)[::2, ::4, ::4], 99.5)), 1e-9)))


def ct_panel(title: str, image: sitk.Image) -> Panel:
    return Panel(title, image, CT_WINDOW_HU, blank=CT_WINDOW_HU[0], unit="HU")


def residual_panel(image: sitk.Image) -> Panel:
    return Panel("sCT - CT", image, RESIDUAL_WINDOW_HU, DIVERGING, unit="HU")


def edges_panel(title: str, under: Panel, edges_of: Panel) -> Panel:
    return replace(under, title=title, edges_of=edges_of)


def paint(values: np.ndarray, window: tuple[float, float], colours: Sequence[tuple[int, int, int]]) -> np.ndarray:
    """uint8 RGB."""
    stops = np.linspace(*window, len(colours))
    bands = [np.interp(np.nan_to_num(values), stops, band) for band in zip(*colours, strict=True)]
    return np.rint(np.stack(bands, axis=-1)).astype(np.uint8)


def montage(title: str, panels: Sequence[Panel], centre: np.ndarray | None = None) -> Image.Image:
    """A column for each panel: its axial and coronal slices through `centre`, over a colour bar."""
    volume = Grid.of(panels[0].image)
    planes = [_plane(volume, axes, volume.centre if centre is None else centre) for axes in _PLANES]
    height = 4 * _LINE + sum(int(plane.size[1]) + _GAP for plane in planes)
    picture = Image.new("RGB", (len(panels) * (_SIDE + _GAP) + _GAP, height), (24, 24, 24))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(14)
    draw.text((_GAP, _GAP), title, font=font)
    for column, panel in enumerate(panels):
        left, top = _GAP + column * (_SIDE + _GAP), 2 * _LINE
        draw.text((left, _LINE + 4), panel.title, font=font)
        for plane in planes:
            pixels = _draw(panel, plane)
            picture.paste(Image.fromarray(pixels), (left + (_SIDE - pixels.shape[1]) // 2, top))
            top += len(pixels) + _GAP
        if panel.unit:
            ramp = np.tile(np.linspace(*panel.window, _SIDE - 2 * _GAP), (10, 1))
            picture.paste(Image.fromarray(paint(ramp, panel.window, panel.colours)), (left + _GAP, top))
            draw.text((left + _GAP, top + 14), f"{panel.window[0]:.4g}", font=font)
            draw.text((left + _SIDE - _GAP, top + 14), f"{panel.window[1]:.4g} {panel.unit}", font=font, anchor="ra")
    return picture


def _draw(panel: Panel, plane: Grid) -> np.ndarray:
    pixels = paint(voxels_of(resample(panel.image, plane, panel.blank))[0], panel.window, panel.colours)
    if panel.edges_of is not None:
        grey = _draw(panel.edges_of, plane)[..., 0]
        for level, colour in _EDGES:
            above = grey > level
            pixels[above & ~ndimage.binary_erosion(above, border_value=1)] = colour
    return pixels


def _plane(volume: Grid, axes: np.ndarray, through: np.ndarray) -> Grid:
    pixel = np.ptp(volume.corners(), axis=0).max() / _SIDE
    whole = volume.covering([pixel] * 3, axes)
    normal = axes[:, 2]
    origin = whole.origin + normal * (normal @ (through - whole.origin))
    return Grid(np.array([*whole.size[:2], 1]), whole.spacing, origin, axes)
