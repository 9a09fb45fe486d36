"""Filling the views with one patient's results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import slicer

from ..scene.images import Node
from ..scene.isodoses import show_isodoses_in
from .layouts import FOUR_IMAGES, LAYOUTS, PLOT_VIEW, TABLE_VIEW, THREE_IMAGES, THREE_PLANES, VIEWS, enter_layout
from .legends import update_legends
from .overlays import show_overlays_of

_WASH_OPACITY = 0.45  # The colours are clear, and bone and air can still be told apart under them.
_PLANES = ("Axial", "Coronal", "Sagittal")


@dataclass(frozen=True)
class Layers:
    """What one slice view shows.

    Attributes:
        image: A volume or a label map.
        wash: A map that is laid over the image in colour.
        isodoses: A model whose lines are drawn in this view alone.
    """

    image: Node | None
    wash: Node | None = None
    isodoses: Node | None = None


def show_side_by_side(leader: Node, views: Sequence[Layers], centre: Sequence[float] | None = None) -> None:
    """Fill three or four linked views.

    Args:
        leader: The volume to which every view is fitted, so that all start at the same place and zoom.
        views: The contents of each view.
        centre: A point in world coordinates through which the slices go. By default, the leader's centre.
    """
    if slicer.app.layoutManager() is None:
        return
    with slicer.util.RenderBlocker():
        enter_layout(FOUR_IMAGES if len(views) == len(VIEWS) else THREE_IMAGES)
        first, *others = (logic.GetSliceNode() for logic in _slice_logics(len(views)))
        for node in others:
            node.GetSliceToRAS().DeepCopy(first.GetSliceToRAS())
            node.UpdateMatrices()
        _show(leader, views, centre, linked=True)


def show_in_three_planes(leader: Node, layers: Layers, centre: Sequence[float]) -> None:
    """Show the same contents axially, coronally and sagittally. The arguments are as for `show_side_by_side`."""
    if slicer.app.layoutManager() is None:
        return
    with slicer.util.RenderBlocker():
        enter_layout(THREE_PLANES)
        for logic, plane in zip(_slice_logics(len(_PLANES)), _PLANES, strict=True):
            logic.GetSliceNode().SetOrientation(plane)
        _show(leader, [layers] * len(_PLANES), centre, linked=False)


def show_in_last_view(volume: Node | None) -> None:
    """Replace what the fourth view shows, if that view is there."""
    manager = slicer.app.layoutManager()
    if manager is not None and manager.layout == FOUR_IMAGES:
        _fill(manager.sliceWidget(VIEWS[-1]).sliceLogic().GetSliceCompositeNode(), Layers(volume))
        update_legends()


def show_everywhere(volume: Node) -> None:
    """Show one volume in Slicer's standard views."""
    manager = slicer.app.layoutManager()
    if manager is None:
        return
    with slicer.util.RenderBlocker():
        if manager.layout in LAYOUTS:
            enter_layout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        _clear_own_views()
        slicer.util.setSliceViewerLayers(background=volume, foreground=None, label=None, fit=True)
        show_isodoses_in({})
        show_overlays_of(volume)
        update_legends()


def show_table(table: Node | None) -> None:
    """Fill the module's table view."""
    view = slicer.mrmlScene.GetSingletonNode(TABLE_VIEW, "vtkMRMLTableViewNode")
    if view is not None:
        view.SetTableNodeID(table and table.GetID())


def show_chart(chart: Node | None) -> None:
    """Fill the module's plot view."""
    view = slicer.mrmlScene.GetSingletonNode(PLOT_VIEW, "vtkMRMLPlotViewNode")
    if view is not None:
        view.SetPlotChartNodeID(chart and chart.GetID())


def _slice_logics(count: int) -> list[Any]:
    return [slicer.app.layoutManager().sliceWidget(name).sliceLogic() for name in VIEWS[:count]]


def _show(leader: Node, views: Sequence[Layers], centre: Sequence[float] | None, linked: bool) -> None:
    isodoses = {}
    _clear_own_views()
    for logic, layers in zip(_slice_logics(len(views)), views, strict=True):
        composite = logic.GetSliceCompositeNode()
        _fit(logic, leader, centre)
        _fill(composite, layers)
        composite.SetLinkedControl(linked)
        composite.SetHotLinkedControl(linked)
        isodoses[logic.GetSliceNode().GetID()] = layers.isodoses
    show_isodoses_in(isodoses)
    show_overlays_of(leader)
    update_legends()


def _clear_own_views() -> None:
    """The layout menu can bring back a view that is not filled now, and it must not show the last patient."""
    show_table(None)
    show_chart(None)
    for name in VIEWS:
        composite = slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceCompositeNode")
        if composite is not None:
            _fill(composite, Layers(None))


def _fit(logic: Any, leader: Node, centre: Sequence[float] | None) -> None:
    _fill(logic.GetSliceCompositeNode(), Layers(leader))
    parent = leader.GetParentTransformNode()
    if parent is None or parent.IsTransformToWorldLinear():
        logic.GetSliceNode().RotateToVolumePlane(leader)
    logic.FitSliceToBackground()
    if centre is not None:
        logic.GetSliceNode().JumpSliceByCentering(*centre)
    logic.SnapSliceOffsetToIJK()


def _fill(composite: Node, layers: Layers) -> None:
    background = layers.image
    foreground = layers.wash
    label = None
    if background is None:
        background = foreground
        foreground = None
    elif background.IsA("vtkMRMLLabelMapVolumeNode"):
        label = background
        background = None
    with slicer.util.NodeModify(composite):
        composite.SetBackgroundVolumeID(background and background.GetID())
        composite.SetForegroundVolumeID(foreground and foreground.GetID())
        composite.SetLabelVolumeID(label and label.GetID())
        if foreground is not None:
            composite.SetForegroundOpacity(_WASH_OPACITY)
