"""Line charts. A chart's table holds all its curves, and the user can choose which of them are drawn."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from .images import Node
from .results import distinct, find_result, remove_results, result_node

_CURVES = "MRtoCTSynthesis.Curves"  # An attribute of the chart, so that the choice can be changed in a loaded scene.
_VALUES = "values"
_FONT_SIZE = 12  # Slicer's own sizes are for a plot that fills the window.


@dataclass(frozen=True)
class Curve:
    """How one column of a chart is drawn.

    Attributes:
        name: What the legend calls it.
        colour: Red, green and blue, from 0 to 1.
        dashed: Otherwise the line is solid.
        group: Curves of one group, such as the two DVHs of a structure, are shown and hidden together.
    """

    name: str
    colour: Sequence[float]
    dashed: bool = False
    group: str = ""


def result_chart(source: Node, role: str, title: str, x_title: str, y_title: str) -> Node:
    """A `result_node` that is a chart with labelled axes."""
    chart = result_node(source, role, "vtkMRMLPlotChartNode", title)
    with slicer.util.NodeModify(chart):
        chart.SetTitleVisibility(False)
        chart.SetXAxisTitle(x_title)
        chart.SetYAxisTitle(y_title)
        chart.SetTitleFontSize(_FONT_SIZE + 2)
        chart.SetAxisTitleFontSize(_FONT_SIZE + 2)
        chart.SetAxisLabelFontSize(_FONT_SIZE)
        chart.SetLegendFontSize(_FONT_SIZE)
    return chart


def set_curves(chart: Node, x: np.ndarray, curves: Sequence[Curve], values: Sequence[np.ndarray]) -> None:
    """Replace a chart's data. Nothing is drawn until `show_groups` is called.

    Args:
        chart: From `result_chart`.
        x: The positions along the horizontal axis.
        curves: The look of each curve.
        values: For each curve, its value at every x.
    """
    table = vtk.vtkTable()
    names = distinct([chart.GetXAxisTitle(), *(curve.name for curve in curves)])
    for name, numbers in zip(names, [x, *values], strict=True):
        column = numpy_support.numpy_to_vtk(np.asarray(numbers, float), deep=True)
        column.SetName(name)
        table.AddColumn(column)
    # A plot view reads the table at every change, and logs an error if a column of its plots is missing.
    chart.RemoveAllPlotSeriesNodeIDs()
    result_node(chart, _VALUES, "vtkMRMLTableNode", _VALUES).SetAndObserveTable(table)
    chart.SetAttribute(_CURVES, json.dumps([asdict(curve) for curve in curves]))


def groups_of(chart: Node) -> list[str]:
    """The groups of curves that the chart can show."""
    return list(dict.fromkeys(curve.group for curve in _curves_of(chart)))


def shown_groups(chart: Node) -> list[str]:
    """The groups of curves that the chart shows."""
    shown = [curve for index, curve in enumerate(_curves_of(chart)) if find_result(chart, _series_role(index))]
    return list(dict.fromkeys(curve.group for curve in shown))


def show_groups(chart: Node, groups: Collection[str]) -> None:
    """Draw the curves of these groups, and no others."""
    table = find_result(chart, _VALUES)
    if table is None:  # The user has deleted it.
        return
    chosen = {index: curve for index, curve in enumerate(_curves_of(chart)) if curve.group in groups}
    chart.RemoveAllPlotSeriesNodeIDs()
    remove_results(chart, keep=[_VALUES, *map(_series_role, chosen)])
    for index, curve in chosen.items():
        series = result_node(chart, _series_role(index), "vtkMRMLPlotSeriesNode", curve.name)
        _draw_column(series, table, table.GetColumnName(index + 1), curve)
        chart.AddAndObservePlotSeriesNodeID(series.GetID())


def _draw_column(series: Node, table: Node, column: str, curve: Curve) -> None:
    with slicer.util.NodeModify(series):
        series.SetName(column)
        series.SetPlotType(series.PlotTypeScatter)
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetXColumnName(table.GetColumnName(0))
        series.SetYColumnName(column)
        series.SetMarkerStyle(series.MarkerStyleNone)
        series.SetLineStyle(series.LineStyleDash if curve.dashed else series.LineStyleSolid)
        series.SetColor(*curve.colour)


def _curves_of(chart: Node) -> list[Curve]:
    return [Curve(**fields) for fields in json.loads(chart.GetAttribute(_CURVES) or "[]")]


def _series_role(index: int) -> str:
    return f"curve {index}"
