"""The layout manager. Slicer's own layout logic parses the layout and makes the view nodes."""

from types import SimpleNamespace

import slicer
import vtk


class LayoutManager:
    """Libs/MRML/Widgets/qMRMLLayoutManager.h and qMRMLSliceWidget.h"""

    def __init__(self, application_logic):
        self._application_logic, self._slices = application_logic, {}
        self._slice_logics = vtk.vtkCollection()
        application_logic.SetSliceLogics(self._slice_logics)
        self._logic = slicer.vtkMRMLLayoutLogic()
        self._logic.SetMRMLScene(slicer.mrmlScene)

    def layoutLogic(self):
        return self._logic

    @property
    def layout(self):
        return self._logic.GetLayoutNode().GetViewArrangement()

    def setLayout(self, layout):
        assert self._logic.GetLayoutNode().IsLayoutDescription(layout)
        self._logic.GetLayoutNode().SetViewArrangement(layout)

    def sliceWidget(self, name):
        node = slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")
        if node is None:
            return None
        if name not in self._slices or self._slices[name].GetSliceNode() is not node:
            logic = self._slices[name] = slicer.vtkMRMLSliceLogic()
            logic.SetMRMLApplicationLogic(self._application_logic)
            logic.SetMRMLScene(slicer.mrmlScene)
            logic.SetSliceNode(node)
            logic.ResizeSliceNode(360, 360)
            self._slice_logics.AddItem(logic)
        return SimpleNamespace(sliceLogic=lambda: self._slices[name])

    def mrmlSliceLogics(self):
        for node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            self.sliceWidget(node.GetLayoutName())
        return self._slice_logics
