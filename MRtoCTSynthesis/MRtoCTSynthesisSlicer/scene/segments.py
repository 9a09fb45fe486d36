"""Making and reading segments."""

from collections.abc import Sequence

import SimpleITK as sitk
import slicer

from .images import Node, as_labelmap


def segment_ids(segmentation: Node | None) -> list[str]:
    return [] if segmentation is None else list(segmentation.GetSegmentation().GetSegmentIDs())


def segment_name(segmentation: Node, segment_id: str) -> str:
    return str(segmentation.GetSegmentation().GetSegment(segment_id).GetName())


def segment_colours(segmentation: Node | None) -> list[tuple[float, ...]]:
    segments = [] if segmentation is None else map(segmentation.GetSegmentation().GetSegment, segment_ids(segmentation))
    return [segment.GetColor() for segment in segments]


def place_on(segmentation: Node, volume: Node) -> None:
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
