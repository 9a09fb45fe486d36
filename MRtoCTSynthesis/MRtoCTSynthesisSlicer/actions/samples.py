"""Generated sample data, and a model for it. Nothing is downloaded."""

from dataclasses import dataclass
from pathlib import Path

import SimpleITK as sitk
import slicer
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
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
from .training import keep_file


@dataclass(frozen=True)
class Sample:
    mr: Node
    ct: Node
    segmentation: Node


def load_sample(task: Task, site: str, seed: int) -> Steps[Sample]:
    if site not in SITES:
        raise UserError(_("There is no {site} phantom. Choose from {sites}.").format(site=site, sites=", ".join(SITES)))
    task.progress.advance(0, _("Making the phantom"))
    phantom = yield from task.in_thread(SITES[site], seed)
    name, hierarchy = f"{site.title()} phantom", slicer.mrmlScene.GetSubjectHierarchyNode()
    study = hierarchy.CreateStudyItem(hierarchy.CreateSubjectItem(hierarchy.GetSceneItemID(), name), _("Generated"))

    def add(node_class: str, title: str, image: sitk.Image | None = None) -> Node:
        node = slicer.mrmlScene.AddNewNodeByClass(node_class, unique_name(f"{name} {title}"))
        hierarchy.CreateItem(study, node)
        if image is not None:
            set_image(node, image)
            set_node_origin(node, Origin.of_identifiers(frame_of_reference=name))  # No patient's dose belongs on it.
        node.CreateDefaultDisplayNodes()
        return node

    mr, ct = add(SCALAR_VOLUME, "MR", phantom.mr), add(SCALAR_VOLUME, "CT", phantom.ct)
    segmentation = add("vtkMRMLSegmentationNode", _("structures"))
    set_window(ct)
    place_on(segmentation, mr)
    for (structure, mask), colour in zip(phantom.structures.items(), PALETTE, strict=False):
        set_segment(segmentation, structure, structure, colour, mask)
    assign_overlays(mr, segmentation)
    show_everywhere(mr)
    return Sample(mr, ct, segmentation)


def train_demo_model(task: Task, site: str) -> Steps[Path]:
    yield from run_worker(task, ["demo", task.file("demo")], {"site": site})
    model = private_folder() / f"{site}-phantom-demo.mr2ct"
    keep_file(task.file("demo") / "model.mr2ct", model)
    return model
