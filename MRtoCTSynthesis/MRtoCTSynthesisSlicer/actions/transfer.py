"""Handing nodes to the worker as scratch files, and fetching its images."""

import os
from pathlib import Path

import SimpleITK as sitk
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.io.dicom.files import read_header
from MRtoCTSynthesisLib.io.dicom.volume import set_source
from MRtoCTSynthesisLib.io.doses import STATED
from MRtoCTSynthesisLib.io.structures import label_mask
from MRtoCTSynthesisLib.io.volumes import read_volume, write_volume

from ..scene.dicom import dicom_file_of
from ..scene.images import Node, image_of, segment_image
from ..scene.results import first_source
from ..scene.segments import segment_ids
from ..task import Steps, Task

STATED_PREFIX = "MRtoCTSynthesis."  # Of node attributes that keep what an RT file stated.


def absolute(path: str | os.PathLike[str]) -> Path:
    """The path in full, because the worker has another working folder. An empty one would mean that folder."""
    if not os.fspath(path).strip():
        raise UserError(_("A path is empty. Choose a file or a folder."))
    # Path.expanduser would raise for a "~name" that is still being typed.
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def send_image(task: Task, image: sitk.Image, name: str, label: str) -> Steps[Path]:
    path = task.file(f"{name}.nrrd", label)
    yield from task.in_thread(write_volume, image, path, False)
    return path


def send_volume(task: Task, volume: Node, name: str, frame: Node | None = None, outside: float = 0) -> Steps[Path]:
    image = image_of(volume, frame, outside)
    if source := dicom_file_of(volume):
        set_source(image, source)
    for key in STATED:
        if (
            value := _frame_of(volume, frame or volume)
            if key == "frame_of_reference"
            else volume.GetAttribute(STATED_PREFIX + key)
        ):
            image.SetMetaData(key, value)
    yield
    return (yield from send_image(task, image, name, volume.GetName()))


def send_segments(task: Task, segmentation: Node | None, frame: Node) -> Steps[Path | None]:
    """A folder of masks, in the order of the segments."""
    ids = segment_ids(segmentation)
    for number, segment_id in enumerate(ids):
        mask = segment_image(segmentation, segment_id, frame)
        mask = sitk.Image([2, 2, 2], sitk.sitkUInt8) if mask is None else sitk.ConstantPad(mask, [1] * 3, [1] * 3)
        segment = segmentation.GetSegmentation().GetSegment(segment_id)  # type: ignore[union-attr]
        label_mask(mask, segment.GetName(), segment.GetColor(), _frame_of(segmentation, frame))
        yield from send_image(task, mask, f"segments/{number:05d}", segment.GetName())
    return task.file("segments") if ids else None


def _frame_of(node: Node, frame: Node) -> str:
    """A transform between the two is the user's own registration, and makes the stated frame void."""
    registered = node.GetParentTransformNode() is not frame.GetParentTransformNode()
    return "" if registered else node.GetAttribute(STATED_PREFIX + "frame_of_reference") or ""


def may_share_frame(image: Node, dose: Node) -> bool:
    """False if the two are known to have different frames of reference, and the user has not registered them."""
    of_dose = _frame_of(dose, image)
    scan = first_source(image)
    if (file := dicom_file_of(scan)) is not None:
        of_image = read_header(file).get("FrameOfReferenceUID")
    else:
        of_image = scan.GetAttribute(STATED_PREFIX + "frame_of_reference")
    return not (of_dose and of_image and of_dose != of_image)


def fetch(task: Task, path: Path) -> Steps[sitk.Image]:
    return task.in_thread(read_volume, path)
