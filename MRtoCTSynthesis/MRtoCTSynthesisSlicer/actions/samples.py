"""Generated sample data, and a model for it. Nothing is downloaded."""

from dataclasses import dataclass
from pathlib import Path

import SimpleITK as sitk
import slicer
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.cli.requests import DemoRequest
from MRtoCTSynthesisLib.core.origin import Origin
from MRtoCTSynthesisLib.phantoms import SITES
from MRtoCTSynthesisLib.reporting.pictures import PALETTE

from ..packages import private_folder
from ..scene.display import set_window
from ..scene.images import Node, set_image
from ..scene.origins import set_node_origin
from ..scene.results import SCALAR_VOLUME, unique_name
from ..scene.segments import place_on, set_segment
from ..task import Steps, Task
from ..views.overlays import assign_overlays
from ..views.showing import show_everywhere
from ..worker import run_worker
from .transfer import keep_file


@dataclass(frozen=True)
class Sample:
    """A phantom in the scene.

    Attributes:
        mr: Its MR.
        ct: Its CT, which lies on the MR.
        segmentation: Its structures.
    """

    mr: Node
    ct: Node
    segmentation: Node


def load_sample(task: Task, site: str, seed: int) -> Steps[Sample]:
    """Make a phantom, add it to the scene as a new patient, and show its MR.

    Args:
        task: This run.
        site: "head" or "pelvis".
        seed: Each gives another anatomy.

    Raises:
        UserError: There is no such site.
    """
    _check_site(site)
    task.progress.advance(0, _("Making the phantom"))
    phantom = yield from task.in_thread(SITES[site], seed)

    name = f"{site.title()} phantom"
    hierarchy = slicer.mrmlScene.GetSubjectHierarchyNode()
    patient = hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), name)
    study = hierarchy.CreateStudyItem(patient, _("Generated"))

    def add(node_class: str, title: str, image: sitk.Image | None = None) -> Node:
        node = slicer.mrmlScene.AddNewNodeByClass(node_class, unique_name(f"{name} {title}"))
        hierarchy.CreateItem(study, node)
        if image is not None:
            set_image(node, image)
            set_node_origin(node, Origin.of_identifiers(frame_of_reference=name))  # No patient's dose belongs on it.
        node.CreateDefaultDisplayNodes()
        return node

    mr = add(SCALAR_VOLUME, "MR", phantom.mr)
    ct = add(SCALAR_VOLUME, "CT", phantom.ct)
    segmentation = add("vtkMRMLSegmentationNode", _("structures"))
    set_window(ct)
    place_on(segmentation, mr)
    for (structure, mask), colour in zip(phantom.structures.items(), PALETTE, strict=False):
        set_segment(segmentation, structure, structure, colour, mask)
    assign_overlays(mr, segmentation)
    show_everywhere(mr)
    return Sample(mr, ct, segmentation)


def train_demo_model(task: Task, site: str) -> Steps[Path]:
    """Train a model on "head" or "pelvis" phantoms, and return its file in the module's private folder.

    Raises:
        UserError: There is no such site.
    """
    _check_site(site)
    request = DemoRequest(task.file("demo"), site)
    yield from run_worker(task, request)
    model = private_folder() / f"{site}-phantom-demo.mr2ct"
    keep_file(request.folder / "model.mr2ct", model)
    return model


def _check_site(site: str) -> None:
    if site not in SITES:
        raise UserError(_("There is no {site} phantom. Choose from {sites}.").format(site=site, sites=", ".join(SITES)))
