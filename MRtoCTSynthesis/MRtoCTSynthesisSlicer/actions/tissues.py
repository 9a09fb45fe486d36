"""Bone, air and body of a synthetic CT, as a segmentation to edit."""

from collections.abc import Mapping

import numpy as np
import SimpleITK as sitk
import slicer
from slicer.i18n import tr as _
from vtk.util import numpy_support

from MRtoCTSynthesisLib import Progress
from MRtoCTSynthesisLib.core.geometry import voxels_of

from ..scene.images import Node
from ..scene.results import find_result, result_node
from ..scene.segments import place_on, segment_ids, set_segment

TISSUES = "tissues"


def update_tissues(sct: Node, masks: Mapping[str, sitk.Image], progress: Progress) -> Node:
    """Make or update the tissues of a synthetic CT. A segment that the user has edited is left as it is.

    Args:
        sct: The synthetic CT.
        masks: Those of "body", "bone" and "air".
        progress: Gets a note for each segment that is left.

    Returns:
        The segmentation.
    """
    names_and_colours = {
        "body": (_("Body"), (0.69, 0.48, 0.4)),
        "bone": (_("Bone"), (0.95, 0.84, 0.57)),
        "air": (_("Air"), (0.43, 0.72, 0.82)),
    }
    is_new = find_result(sct, TISSUES) is None
    node = result_node(sct, TISSUES, "vtkMRMLSegmentationNode", _("tissues"))
    place_on(node, sct)
    if is_new:
        node.GetDisplayNode().SetVisibility(False)  # It would hide the edges that are under review.
    for tissue, mask in masks.items():
        name, colour = names_and_colours[tissue]
        count_attribute = f"MRtoCTSynthesis.{tissue}Voxels"  # An edit is recognised by a change in this count.
        if tissue in segment_ids(node) and node.GetAttribute(count_attribute) != str(_voxel_count(node, tissue)):
            progress.note(_("The segment {name} has been edited, and was not updated.").format(name=name))
            continue
        set_segment(node, tissue, name, colour, mask)
        node.SetAttribute(count_attribute, str(np.count_nonzero(voxels_of(mask))))
    return node


def _voxel_count(segmentation: Node, segment_id: str) -> int:
    labelmap = slicer.vtkOrientedImageData()
    segmentation.GetBinaryLabelmapRepresentation(segment_id, labelmap)
    scalars = labelmap.GetPointData().GetScalars()
    return 0 if scalars is None else int(np.count_nonzero(numpy_support.vtk_to_numpy(scalars)))
