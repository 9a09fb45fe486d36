"""What the user sees in the views and in the panel, as the test can ask for it."""

from typing import Any

import numpy as np
import slicer

from ..scene.images import Node


def slice_logic(view: str) -> Any:
    """The logic of the slice view with this name."""
    return slicer.app.layoutManager().sliceWidget(view).sliceLogic()


def legends_in(view: str) -> list[str]:
    """The titles of the colour legends that a slice view draws."""
    slice_view = slicer.app.layoutManager().sliceWidget(view).sliceView()
    manager = slice_view.displayableManagerByClassName("vtkMRMLColorLegendDisplayableManager")
    titles = []
    for legend in slicer.util.getNodesByClass("vtkMRMLColorLegendDisplayNode"):
        actor = manager.GetColorLegendActor(legend)
        if actor is not None and actor.GetVisibility():
            titles.append(legend.GetTitleText())
    return titles


def shows_whole_slice_of(view: str, volume: Node) -> bool:
    """Whether the view's plane cuts the volume, and no side of the volume lies beyond the view's edges."""
    node = slice_logic(view).GetSliceNode()
    world_to_view = np.linalg.inv(slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS()))
    bounds = np.zeros(6)  # In millimetres from the middle of the view: across, up, and out of the plane.
    volume.GetSliceBounds(bounds, slicer.util.vtkMatrixFromArray(world_to_view))
    reach = np.abs(bounds[:4]).reshape(2, 2).max(axis=1)
    half_of_view = np.array(node.GetFieldOfView()[:2]) / 2
    return bool(bounds[4] < 0 < bounds[5] and (reach <= 1.01 * half_of_view).all())


def centre_of(view: str) -> np.ndarray:
    """The world coordinates of the middle of a slice view."""
    return slicer.util.arrayFromVTKMatrix(slice_logic(view).GetSliceNode().GetSliceToRAS())[:3, 3]


def height_in_sight(widget: Any) -> int:
    """How many pixels of a widget's height can be seen without scrolling."""
    return int(widget.visibleRegion().boundingRect().height())
