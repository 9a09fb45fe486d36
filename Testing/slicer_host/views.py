"""The layout manager and its views. Slicer's own layout logic parses the layout and makes the view nodes."""

from types import SimpleNamespace

import slicer
import vtk
from PyQt5 import QtCore

_LEGENDS = "vtkMRMLColorLegendDisplayableManager"
_VIEWPORT = (1440, 980)  # Beside the panel, on a screen of 1920 x 1080.


class SliceWidget:
    """Libs/MRML/Widgets/qMRMLSliceWidget.h. It has Slicer's own manager of colour legends, but is never rendered."""

    def __init__(self, node, application_logic):
        self._logic = slicer.vtkMRMLSliceLogic()
        self._logic.SetMRMLApplicationLogic(application_logic)
        self._logic.SetMRMLScene(slicer.mrmlScene)
        self._logic.SetSliceNode(node)
        application_logic.GetSliceLogics().AddItem(self._logic)

        self._window, renderer = vtk.vtkGenericOpenGLRenderWindow(), vtk.vtkRenderer()
        self._window.AddRenderer(renderer)
        self._interactor = vtk.vtkGenericRenderWindowInteractor()
        self._interactor.SetRenderWindow(self._window)
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        self._managers = factory.InstantiateDisplayableManagers(renderer)
        self._managers.SetMRMLDisplayableNode(node)
        # qMRMLSliceControllerWidget.cxx:354: the new slider's value reaches the view through the event queue.
        QtCore.QTimer.singleShot(0, lambda: self._logic.SetSliceOffset(0))

    def sliceLogic(self):
        return self._logic

    def sliceView(self):
        return SimpleNamespace(displayableManagerByClassName=self._managers.GetDisplayableManagerByClassName)


class PlotView:
    """Libs/MRML/Widgets/qMRMLPlotView.cxx. At each change, VTK's plots read their columns before they are replaced."""

    def __init__(self, node):
        self._node, self._plots = node, {}
        for event in (node.PlotChartNodeChangedEvent, vtk.vtkCommand.ModifiedEvent):
            node.AddObserver(event, self._update)

    def _update(self, *_event):
        chart = self._node.GetPlotChartNode()
        count = chart.GetNumberOfPlotSeriesNodes() if chart else 0
        wanted = [series for number in range(count) if (series := chart.GetNthPlotSeriesNode(number))]
        self._plots = {series: plot for series, plot in self._plots.items() if series in wanted}
        for plot in self._plots.values():
            plot.Update()
        for series in wanted:
            table = series.GetTableNode() and series.GetTableNode().GetTable()
            columns = series.GetXColumnName(), series.GetYColumnName()
            if table and all(table.GetColumnByName(name) for name in columns):
                self._plots.setdefault(series, vtk.vtkPlotLine()).SetInputData(table, *columns)
            else:
                self._plots.pop(series, None)


class LayoutManager:
    """Libs/MRML/Widgets/qMRMLLayoutManager.h"""

    def __init__(self, application_logic):
        self._application_logic, self._slices, self._plots = application_logic, {}, {}
        self._slice_logics = vtk.vtkCollection()
        application_logic.SetSliceLogics(self._slice_logics)
        factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
        factory.SetMRMLApplicationLogic(application_logic)
        factory.RegisterDisplayableManager(_LEGENDS)
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)
        slicer.mrmlScene.AddObserver(slicer.vtkMRMLScene.EndBatchProcessEvent, self._lay_out, -1.0)
        self._lay_out()

    def layoutLogic(self):
        return self._logic

    @property
    def layout(self):
        return self._logic.GetLayoutNode().GetViewArrangement()

    def setLayout(self, layout):
        self._logic.GetLayoutNode().SetViewArrangement(layout)
        if not slicer.mrmlScene.IsBatchProcessing():
            self._lay_out()

    def sliceWidget(self, name):
        return self._slices.get(name)

    def mrmlSliceLogics(self):
        return self._slice_logics

    def _lay_out(self, *_event):
        for node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            if node.GetLayoutName() not in self._slices:
                self._slices[node.GetLayoutName()] = SliceWidget(node, self._application_logic)
        for node in slicer.util.getNodesByClass("vtkMRMLPlotViewNode"):
            if node not in self._plots:
                self._plots[node] = PlotView(node)
        QtCore.QTimer.singleShot(0, self._resize)  # A view has no size until events have been processed.

    def _resize(self):
        """Three views stand side by side. With more, there are two rows."""
        views = list(self._logic.GetViewNodes())
        rows = 1 if len(views) <= 3 else 2
        columns = max(-(-len(views) // rows), 1)
        for node in views:
            if widget := self._slices.get(node.GetLayoutName()):
                widget.sliceLogic().ResizeSliceNode(_VIEWPORT[0] // columns, _VIEWPORT[1] // rows)
