"""The module's view layouts. Without a main window there are no views, and these functions do nothing."""

from collections.abc import Sequence
from typing import Any

import slicer

_VIEW_GROUP = 71  # Its own, so that linking these views leaves Slicer's standard ones alone.
THREE_IMAGES, FOUR_IMAGES = 7101, 7102
VIEWS = ("MRtoCT1", "MRtoCT2", "MRtoCT3", "MRtoCT4")
_TABLE, _PLOT = "MRtoCTTable", "MRtoCTPlot"


def _view(node_class: str, tag: str, **properties: object) -> str:
    lines = "".join(
        f'<property name="{name}" action="default">{value}</property>' for name, value in properties.items()
    )
    return f'<view class="{node_class}" singletontag="{tag}">{lines}</view>'


def _split(direction: str, *parts: str) -> str:
    items = "".join(f'<item splitSize="500">{part}</item>' for part in parts)
    return f'<layout type="{direction}" split="true">{items}</layout>'


def register_layouts() -> None:
    """Also at start-up, so that a saved scene opens in the layout that it was saved in."""
    manager = slicer.app.layoutManager()
    if manager is None:
        return
    slices = [
        _view(
            "vtkMRMLSliceNode", tag, orientation="Axial", viewlabel=tag[-1], viewcolor="#8C9BB0", viewgroup=_VIEW_GROUP
        )
        for tag in VIEWS
    ]
    table, plot = (
        _view("vtkMRMLTableViewNode", _TABLE, viewlabel="T"),
        _view("vtkMRMLPlotViewNode", _PLOT, viewlabel="P"),
    )
    descriptions = {
        THREE_IMAGES: _split("horizontal", *slices[:3]),
        FOUR_IMAGES: _split(
            "vertical", _split("horizontal", *slices[:2], table), _split("horizontal", *slices[2:], plot)
        ),
    }
    node = manager.layoutLogic().GetLayoutNode()
    for layout, description in descriptions.items():
        if not node.IsLayoutDescription(layout):
            node.AddLayoutDescription(layout, description)


def show_side_by_side(leader: Any, volumes: Sequence[Any], table: Any = None, chart: Any = None) -> None:
    """Three or four linked views, fitted to the volume `leader`."""
    manager = slicer.app.layoutManager()
    if manager is None:
        return
    register_layouts()
    manager.setLayout(FOUR_IMAGES if len(volumes) == len(VIEWS) else THREE_IMAGES)
    logics = [manager.sliceWidget(tag).sliceLogic() for tag in VIEWS[: len(volumes)]]
    parent = leader.GetParentTransformNode()
    for logic, volume in zip(logics, volumes, strict=True):
        # Every view is fitted to the same volume, so that they all start at the same place and zoom.
        _fill(logic, leader)
        if parent is None or parent.IsTransformToWorldLinear():
            logic.GetSliceNode().RotateToVolumePlane(leader)
        logic.FitSliceToBackground()
        logic.SnapSliceOffsetToIJK()
        _fill(logic, volume)
        logic.GetSliceCompositeNode().SetLinkedControl(True)
        logic.GetSliceCompositeNode().SetHotLinkedControl(True)
    if len(volumes) == len(VIEWS):
        slicer.mrmlScene.GetSingletonNode(_TABLE, "vtkMRMLTableViewNode").SetTableNodeID(table and table.GetID())
        show_chart(chart)


def show_in_last_view(volume: Any) -> None:
    manager = slicer.app.layoutManager()
    if manager is not None and manager.layout == FOUR_IMAGES:
        _fill(manager.sliceWidget(VIEWS[-1]).sliceLogic(), volume)


def show_chart(chart: Any) -> None:
    if (view := slicer.mrmlScene.GetSingletonNode(_PLOT, "vtkMRMLPlotViewNode")) is not None:
        view.SetPlotChartNodeID(chart and chart.GetID())


def show_everywhere(volume: Any) -> None:
    manager = slicer.app.layoutManager()
    if manager is not None:
        if manager.layout in (THREE_IMAGES, FOUR_IMAGES):  # Their other views would show the last patient.
            manager.setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
        slicer.util.setSliceViewerLayers(background=volume, foreground=None, label=None, fit=True)


def _fill(logic: Any, volume: Any) -> None:
    composite, volume_id = logic.GetSliceCompositeNode(), volume and volume.GetID()
    is_label = volume is not None and volume.IsA("vtkMRMLLabelMapVolumeNode")
    composite.SetBackgroundVolumeID(None if is_label else volume_id)
    composite.SetLabelVolumeID(volume_id if is_label else None)
    composite.SetForegroundVolumeID(None)
