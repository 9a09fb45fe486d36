"""Loading RTDOSE and RTSTRUCT files, so that SlicerRT is not needed."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk
import slicer
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.core.geometry import Grid
from MRtoCTSynthesisLib.core.structures import ContourStructure
from MRtoCTSynthesisLib.io.dicom.files import is_dicom, read_header
from MRtoCTSynthesisLib.io.dicom.rtstruct import read_rtstruct
from MRtoCTSynthesisLib.io.doses import STATED, read_dose
from MRtoCTSynthesisLib.reporting.pictures import PALETTE

from ..scene.images import Node, set_image
from ..scene.origins import set_node_origin
from ..scene.results import SCALAR_VOLUME, unique_name
from ..scene.segments import set_segment
from ..task import Steps, Task
from .dose_views import show_as_wash
from .transfer import STATED_PREFIX, absolute


def modality_of(path: Path) -> str:
    return str(read_header(path).get("Modality", "")) if is_dicom(path) else ""


def load_rt(task: Task, path: str | Path) -> Steps[Node]:
    """A volume from an RTDOSE, or a segmentation from an RTSTRUCT."""
    path = absolute(path)
    if not path.is_file():
        raise UserError(_("{path} is not a file. Choose an RTDOSE, RTSTRUCT or RTPLAN file.").format(path=path))
    if modality_of(path) == "RTDOSE":
        dose = yield from task.in_thread(read_dose, path)
        node = slicer.mrmlScene.AddNewNodeByClass(SCALAR_VOLUME, unique_name(path.stem))
        set_image(node, dose.image)
        for key, value in zip(STATED, (dose.units, dose.summation), strict=True):
            node.SetAttribute(STATED_PREFIX + key, value)
        set_node_origin(node, dose.origin)
        show_as_wash([node])
        return node
    if modality_of(path) != "RTSTRUCT":
        raise UserError(_("{path} is neither an RTDOSE nor an RTSTRUCT.").format(path=path))
    structures = yield from task.in_thread(read_rtstruct, path)
    masks = yield from task.in_thread(_on_one_lattice, structures)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", unique_name(path.stem))
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(0)
    set_node_origin(node, structures[0].origin)
    for number, (structure, mask) in enumerate(zip(structures, masks, strict=True)):
        set_segment(node, f"Segment_{number + 1}", structure.name, structure.colour or PALETTE[0], mask)
    return node


def _on_one_lattice(structures: list[ContourStructure]) -> list[sitk.Image]:
    """Saving a segmentation would resample segments whose voxels do not coincide."""
    lattice, masks = max(structures, key=lambda one: len(one.heights)).own_grid(), []
    for structure in structures:
        corners = lattice.indices(structure.own_grid().corners())
        low, high = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
        masks.append(
            structure.on(Grid((high - low + 1).astype(int), lattice.spacing, lattice.points(low), lattice.direction))
        )
    return masks
