"""Making and reading segments."""

from collections.abc import Sequence

import SimpleITK as sitk
import slicer

from .images import Node, as_labelmap


def segment_ids(segmentation: Node | None) -> list[str]:
    """The IDs of a segmentation's segments, in their order. Without a segmentation there are none."""
    return [] if segmentation is None else list(segmentation.GetSegmentation().GetSegmentIDs())


def segment_name(segmentation: Node, segment_id: str) -> str:
    """The name under which the user sees a segment."""
    return str(segmentation.GetSegmentation().GetSegment(segment_id).GetName())


def segment_colours(segmentation: Node | None) -> list[tuple[float, ...]]:
    """Each segment's red, green and blue, from 0 to 1. Without a segmentation there are none."""
    if segmentation is None:
        return []
    segments = segmentation.GetSegmentation()
    return [segments.GetSegment(segment_id).GetColor() for segment_id in segment_ids(segmentation)]


def place_on(segmentation: Node, volume: Node) -> None:
    """Give a segmentation the grid and the transform of a volume, and draw its segments as outlines."""
    segmentation.CreateDefaultDisplayNodes()
    segmentation.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    segmentation.SetReferenceImageGeometryParameterFromVolumeNode(volume)
    segmentation.GetDisplayNode().SetOpacity2DFill(0)


def set_segment(segmentation: Node, segment_id: str, name: str, colour: Sequence[float], mask: sitk.Image) -> None:
    """Add the segment, or replace the one with this id. Segments may overlap."""
    if segment_id in segment_ids(segmentation):
        segmentation.RemoveSegment(segment_id)
    segment = slicer.vtkSegment()
    segment.SetName(name)
    segment.SetColor(*colour)
    binary_labelmap = slicer.vtkSegmentationConverter.GetSegmentationBinaryLabelmapRepresentationName()
    segment.AddRepresentation(binary_labelmap, as_labelmap(mask))
    segmentation.GetSegmentation().AddSegment(segment, segment_id)
