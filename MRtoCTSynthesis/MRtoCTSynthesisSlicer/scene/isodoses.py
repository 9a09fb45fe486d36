"""Isodose surfaces, which the slice views draw as lines."""

from collections.abc import Mapping, Sequence

import slicer
import vtk
from slicer.i18n import tr as _

from .images import Node
from .results import result_node
from .roles import role_of

_ISODOSES = "isodoses"
_LINE_WIDTH_PIXELS = 2


def result_isodoses(dose: Node, levels: Sequence[float], coloured: bool) -> Node:
    """A hidden model of the surfaces on which the dose equals one of `levels`.

    Args:
        dose: A volume that is already shown as a colour wash.
        levels: In the unit of the volume's voxels.
        coloured: Whether each takes its level's colour. Otherwise they are white, to show on an opaque wash.
    """
    model = result_node(dose, _ISODOSES, "vtkMRMLModelNode", _("isodose lines"))
    model.SetAndObservePolyData(_surfaces(dose, levels))
    model.SetAndObserveTransformNodeID(dose.GetTransformNodeID())
    model.CreateDefaultDisplayNodes()
    wash = dose.GetDisplayNode()
    display = model.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.SetVisibility(False)
        display.SetVisibility2D(True)
        display.SetVisibility3D(False)
        display.SetSliceIntersectionThickness(_LINE_WIDTH_PIXELS)
        display.SetActiveScalar("Dose", vtk.vtkAssignAttribute.POINT_DATA)
        display.SetAndObserveColorNodeID(wash.GetColorNodeID())
        display.SetScalarRangeFlag(display.UseManualScalarRange)
        display.SetScalarRange(wash.GetWindowLevelMin(), wash.GetWindowLevelMax())
        display.SetScalarVisibility(coloured)
        display.SetColor(1, 1, 1)
    return model


def show_isodoses_in(models: Mapping[str, Node | None]) -> None:
    """Draw in each view the model that `models` has under its node's ID, and hide all other isodose models."""
    for model in slicer.util.getNodesByClass("vtkMRMLModelNode"):
        if role_of(model) != _ISODOSES:
            continue
        views = [view for view, shown in models.items() if shown is model]
        display = model.GetDisplayNode()
        display.SetVisibility(bool(views))
        if views:
            display.SetViewNodeIDs(views)


def _surfaces(dose: Node, levels: Sequence[float]) -> vtk.vtkPolyData:
    as_floats = vtk.vtkImageCast()  # A surface's level is stored in the voxels' type, and must not be rounded.
    as_floats.SetInputData(dose.GetImageData())
    as_floats.SetOutputScalarTypeToFloat()
    contouring = vtk.vtkFlyingEdges3D()
    contouring.SetInputConnection(as_floats.GetOutputPort())
    contouring.ComputeNormalsOff()
    for index, level in enumerate(levels):
        contouring.SetValue(index, level)

    index_to_ras = vtk.vtkMatrix4x4()
    dose.GetIJKToRASMatrix(index_to_ras)
    transform = vtk.vtkTransform()
    transform.SetMatrix(index_to_ras)
    placing = vtk.vtkTransformPolyDataFilter()
    placing.SetInputConnection(contouring.GetOutputPort())
    placing.SetTransform(transform)
    placing.Update()

    surfaces = placing.GetOutput()
    if (scalars := surfaces.GetPointData().GetScalars()) is not None:
        scalars.SetName("Dose")
    return surfaces
