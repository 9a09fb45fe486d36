"""Making and reading segments."""

from collections.abc import Sequence

import SimpleITK as sitk
import slicer

from .images import Node, as_labelmap

PALETTE = [
    (0.89, 0.29, 0.2),
    (0.95, 0.77, 0.2),
    (0.55, 0.38, 0.24),
    (0.25, 0.55, 0.85),
    (0.3, 0.7, 0.4),
    (0.65, 0.4, 0.8),
]


def segment_ids(segmentation: Node | None) -> list[str]:
    return [] if segmentation is None else list(segmentation.GetSegmentation().GetSegmentIDs())


def segment_name(segmentation: Node, segment_id: str) -> str:
    return str(segmentation.GetSegmentation().GetSegment(segment_id).GetName())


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
