"""Windows, colours and legends."""

from collections.abc import Sequence

import numpy as np
import slicer

from MRtoCTSynthesisLib.evaluation.pictures import CT_WINDOW_HU, paint

from .images import Node
from .results import ROLE

Colour = tuple[int, int, int]


def set_window(volume: Node, window: tuple[float, float] = CT_WINDOW_HU) -> None:
    volume.CreateDefaultDisplayNodes()
    volume.GetDisplayNode().SetAutoWindowLevel(False)
    volume.GetDisplayNode().SetWindowLevelMinMax(*window)


def show_as_map(volume: Node, palette: str, colours: Sequence[Colour], window: tuple[float, float], title: str) -> None:
    """A continuous scale through `colours`, with a legend."""
    ramp = paint(np.linspace(0, 1, 255), (0, 1), colours)
    set_window(volume, window)
    _use_colours(volume, palette, [(str(index), colour) for index, colour in enumerate(ramp)])
    legend = _legend(volume, title)
    legend.SetLabelFormat("%.4g")
    legend.SetNumberOfLabels(5)


def show_as_classes(labelmap: Node, palette: str, classes: Sequence[tuple[str, Colour]], title: str) -> None:
    _use_colours(labelmap, palette, classes)
    _legend(labelmap, title).SetUseColorNamesForLabels(True)


def _use_colours(volume: Node, palette: str, entries: Sequence[tuple[str, Sequence[int]]]) -> None:
    tables = slicer.util.getNodesByClass("vtkMRMLColorTableNode")
    table = next((node for node in tables if node.GetAttribute(ROLE) == palette), None)
    if table is None:
        table = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLColorTableNode", f"MRtoCTSynthesis {palette}")
        table.SetAttribute(ROLE, palette)
        table.SetHideFromEditors(False)  # A hidden node is not offered for saving.
        with slicer.util.NodeModify(table):
            table.SetTypeToUser()
            table.SetNumberOfColors(len(entries))
            table.GetLookupTable().SetRange(0, len(entries) - 1)
            for index, (name, colour) in enumerate(entries):
                table.SetColor(index, name, *(band / 255 for band in colour), 1.0)
    volume.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())


def _legend(volume: Node, title: str) -> Node:
    legend = slicer.modules.colors.logic().AddDefaultColorLegendDisplayNode(volume)
    legend.SetTitleText(title)
    legend.SetSize(0.2, 0.7)
    return legend
