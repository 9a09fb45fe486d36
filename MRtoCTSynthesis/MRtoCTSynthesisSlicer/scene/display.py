"""Windows, colours and legends."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import slicer

from MRtoCTSynthesisLib.reporting.pictures import CT_WINDOW_HU, DIVERGING, GREY, HEAT, paint

from .images import Node
from .roles import role_of, set_role

Colour: TypeAlias = tuple[int, int, int]  # Red, green and blue, from 0 to 255.
Window: TypeAlias = tuple[float, float]  # The values at the two ends of a scale.

_STEPS = 255  # An odd number, so that a diverging scale has a colour for zero.


@dataclass(frozen=True)
class Scale:
    """A continuous colour scale.

    Attributes:
        name: Identifies its colour table in a scene. A scale whose colours change needs a new name.
        colours: Evenly spaced from the low end to the high end.
        clear: The part that lets the image underneath show, as fractions of the scale's length.
    """

    name: str
    colours: Sequence[Colour]
    clear: tuple[float, float] = (0, 0)


GREY_SCALE = Scale("grey", GREY)
RESIDUAL_SCALE = Scale("diverging", DIVERGING)
UNCERTAINTY_SCALE = Scale("heat", HEAT)
# These three lie over anatomy, so they are bright throughout.
DOSE_SCALE = Scale(
    "dose wash", ((40, 60, 255), (0, 200, 255), (0, 255, 60), (255, 255, 0), (255, 20, 0)), clear=(0, 0.1)
)
DOSE_DIFFERENCE_SCALE = Scale(
    "dose difference wash", ((0, 60, 255), (0, 200, 255), (255, 255, 255), (255, 200, 0), (255, 0, 0)), (0.45, 0.55)
)
GAMMA_SCALE = Scale("gamma wash", ((0, 190, 90), (110, 255, 110), (255, 255, 255), (255, 70, 50), (255, 0, 160)))


def set_window(volume: Node, window: Window = CT_WINDOW_HU) -> None:
    """Fix the values that the two ends of a volume's scale stand for."""
    volume.CreateDefaultDisplayNodes()
    display = volume.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetAutoWindowLevel(False)
        display.SetWindowLevelMinMax(*window)


def show_as_map(volume: Node, scale: Scale, window: Window, title: str) -> None:
    """Colour a volume by a scale that spans `window`, and give it a legend with this title."""
    set_window(volume, window)
    table = _colour_table(scale.name) or _table_of_scale(scale)
    volume.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())
    legend = _legend(volume, title)
    legend.SetLabelFormat("%5.4g")  # The labels are scaled to fill their width, so short ones are padded.
    legend.SetNumberOfLabels(5)


def hide_zeros(volume: Node) -> None:
    """Draw each voxel as a square, and let the image underneath show where the value is exactly zero."""
    display = volume.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetInterpolate(False)
        display.SetAutoThreshold(False)
        display.SetThreshold(np.finfo(np.float32).tiny, np.finfo(np.float32).max)
        display.SetApplyThreshold(True)


def show_as_classes(labelmap: Node, name: str, classes: Sequence[tuple[str, Colour]], title: str) -> None:
    """Colour a label map, and give it a legend with this title.

    Args:
        labelmap: The volume.
        name: Identifies the colour table in a scene.
        classes: The name and the colour of each label, from 0.
        title: Of the legend.
    """
    table = _colour_table(name) or _new_colour_table(name, [(label, colour, 1.0) for label, colour in classes])
    labelmap.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())
    legend = _legend(labelmap, title)
    legend.SetUseColorNamesForLabels(True)
    legend.SetSize(0.3, 0.4)  # Names are wider than numbers, and would be shrunk to fit.


def _colour_table(name: str) -> Node | None:
    tables = slicer.util.getNodesByClass("vtkMRMLColorTableNode")
    return next((table for table in tables if role_of(table) == name), None)


def _table_of_scale(scale: Scale) -> Node:
    positions = np.linspace(0, 1, _STEPS)
    colours = paint(positions, (0, 1), scale.colours)
    is_clear = (scale.clear[0] <= positions) & (positions < scale.clear[1])
    opacities = np.where(is_clear, 0.0, 1.0)
    return _new_colour_table(scale.name, [(str(step), colours[step], opacities[step]) for step in range(_STEPS)])


def _new_colour_table(name: str, entries: Sequence[tuple[str, Colour, float]]) -> Node:
    table = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLColorTableNode", f"MRtoCTSynthesis {name}")
    set_role(table, name)
    table.SetHideFromEditors(False)  # A hidden node is not offered for saving.
    with slicer.util.NodeModify(table):
        table.SetTypeToUser()
        table.SetNumberOfColors(len(entries))
        table.GetLookupTable().SetRange(0, len(entries) - 1)
        for index, (label, colour, opacity) in enumerate(entries):
            table.SetColor(index, label, *(band / 255 for band in colour), opacity)
    return table


def _legend(volume: Node, title: str) -> Node:
    legend = slicer.modules.colors.logic().AddDefaultColorLegendDisplayNode(volume)
    legend.SetTitleText(title)
    legend.SetSize(0.15, 0.5)
    return legend
