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
    """The DICOM modality of a file, such as "RTDOSE", or "" if it is not DICOM."""
    return str(read_header(path).get("Modality", "")) if is_dicom(path) else ""


def load_rt(task: Task, path: str | Path) -> Steps[Node]:
    """Load an RTDOSE as a volume, or an RTSTRUCT as a segmentation.

    Raises:
        UserError: The file is neither, or cannot be read.
    """
    path = absolute(path)
    if not path.is_file():
        raise UserError(_("{path} is not a file. Choose an RTDOSE, RTSTRUCT or RTPLAN file.").format(path=path))
    modality = modality_of(path)
    if modality == "RTDOSE":
        return (yield from _load_dose(task, path))
    if modality == "RTSTRUCT":
        return (yield from _load_structures(task, path))
    raise UserError(_("{path} is neither an RTDOSE nor an RTSTRUCT.").format(path=path))


def _load_dose(task: Task, path: Path) -> Steps[Node]:
    dose = yield from task.in_thread(read_dose, path)
    node = slicer.mrmlScene.AddNewNodeByClass(SCALAR_VOLUME, unique_name(path.stem))
    set_image(node, dose.image)
    for key, value in zip(STATED, (dose.units, dose.summation), strict=True):
        node.SetAttribute(STATED_PREFIX + key, value)
    set_node_origin(node, dose.origin)
    show_as_wash([node])
    return node


def _load_structures(task: Task, path: Path) -> Steps[Node]:
    structures = yield from task.in_thread(read_rtstruct, path)
    masks = yield from task.in_thread(_on_one_lattice, structures)
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode", unique_name(path.stem))
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetOpacity2DFill(0)
    set_node_origin(node, structures[0].origin)
    for number, (structure, mask) in enumerate(zip(structures, masks, strict=True), 1):
        set_segment(node, f"Segment_{number}", structure.name, structure.colour or PALETTE[0], mask)
    return node


def _on_one_lattice(structures: list[ContourStructure]) -> list[sitk.Image]:
    """A mask of each structure. Their voxels coincide, because saving a segmentation would otherwise resample them."""
    with_most_slices = max(structures, key=lambda structure: len(structure.heights))
    lattice = with_most_slices.own_grid()
    masks = []
    for structure in structures:
        corners = lattice.indices(structure.own_grid().corners())
        first = np.floor(corners.min(axis=0))
        last = np.ceil(corners.max(axis=0))
        size = (last - first + 1).astype(int)
        masks.append(structure.on(Grid(size, lattice.spacing, lattice.points(first), lattice.direction)))
    return masks
