"""Line charts."""

from collections.abc import Sequence

import numpy as np
import slicer

from MRtoCTSynthesisLib.evaluation.charts import Line

from .images import Node
from .results import distinct, remove_results, result_node


def result_chart(
    source: Node, role: str, title: str, x_title: str, y_title: str, x: np.ndarray, curves: Sequence[Line]
) -> Node:
    chart = result_node(source, role, "vtkMRMLPlotChartNode", title)
    table = result_node(chart, "values", "vtkMRMLTableNode", "values")
    names = distinct([x_title, *(curve.name for curve in curves)])
    slicer.util.updateTableFromArray(table, [x, *(curve.values for curve in curves)], names)
    roles = [f"curve {index}" for index in range(len(curves))]
    chart.RemoveAllPlotSeriesNodeIDs()
    remove_results(chart, keep=["values", *roles])
    for curve_role, name, curve in zip(roles, names[1:], curves, strict=True):
        series = result_node(chart, curve_role, "vtkMRMLPlotSeriesNode", name)
        series.SetName(name)
        series.SetPlotType(series.PlotTypeScatter)
        series.SetAndObserveTableNodeID(table.GetID())
        series.SetXColumnName(x_title)
        series.SetYColumnName(name)
        series.SetMarkerStyle(series.MarkerStyleNone)
        series.SetLineStyle(series.LineStyleDash if curve.dashed else series.LineStyleSolid)
        series.SetColor(*curve.colour)
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
    chart.SetTitleVisibility(False)
    chart.SetXAxisTitle(x_title)
    chart.SetYAxisTitle(y_title)
    return chart
