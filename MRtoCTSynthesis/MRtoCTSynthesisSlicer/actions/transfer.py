"""Handing nodes to the worker as scratch files, and fetching what it has made."""

import os
import shutil
from pathlib import Path

import SimpleITK as sitk
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.core.origin import Origin
from MRtoCTSynthesisLib.io.atomic import whole_output
from MRtoCTSynthesisLib.io.dicom.volume import set_source
from MRtoCTSynthesisLib.io.doses import STATED
from MRtoCTSynthesisLib.io.stamps import set_origin
from MRtoCTSynthesisLib.io.structures import label_mask
from MRtoCTSynthesisLib.io.volumes import read_volume, write_volume

from ..scene.dicom import dicom_file_of
from ..scene.images import Node, image_of, segment_image
from ..scene.origins import node_origin
from ..scene.segments import segment_ids
from ..task import Steps, Task

STATED_PREFIX = "MRtoCTSynthesis."  # Of node attributes that keep what an RT file stated.


def absolute(path: str | os.PathLike[str]) -> Path:
    """The path in full, because the worker has another working folder. An empty one would mean that folder."""
    if not os.fspath(path).strip():
        raise UserError(_("A path is empty. Choose a file or a folder."))
    # Path.expanduser would raise for a "~name" that is still being typed.
    return Path(os.path.expanduser(path)).absolute()  # noqa: PTH111


def _send_image(task: Task, image: sitk.Image, name: str, label: str) -> Steps[Path]:
    path = task.file(f"{name}.nrrd", label)
    yield from task.in_thread(lambda: write_volume(image, path, compress=False))
    return path


def send_volume(task: Task, volume: Node, name: str, frame: Node | None = None, outside: float = 0) -> Steps[Path]:
    """Write a volume into the scratch folder, with its origin.

    Args:
        task: This run.
        volume: The node.
        name: Of the file, without its suffix.
        frame: The volume in whose coordinates it is written. By default, its own.
        outside: The value beyond its edges, if a transform makes it necessary to resample it.

    Returns:
        The file.
    """
    image = image_of(volume, frame, outside)
    set_origin(image, origin_in_frame(volume, frame or volume))
    source = dicom_file_of(volume)
    if source:
        set_source(image, source)
    for key in STATED:
        value = volume.GetAttribute(STATED_PREFIX + key)
        if value:
            image.SetMetaData(key, value)
    yield  # The copy took a while, so the application gets a turn.
    return (yield from _send_image(task, image, name, volume.GetName()))


def send_segments(task: Task, segmentation: Node | None, frame: Node) -> Steps[Path | None]:
    """Write a folder of masks in the order of the segments, in the coordinates of `frame`. None without segments."""
    if segmentation is None or not segment_ids(segmentation):
        return None
    origin = origin_in_frame(segmentation, frame)
    for number, segment_id in enumerate(segment_ids(segmentation)):
        mask = segment_image(segmentation, segment_id, frame)
        if mask is None:  # An empty segment keeps its place in the results.
            mask = sitk.Image([1, 1, 1], sitk.sitkUInt8)
        mask = sitk.ConstantPad(mask, [1] * 3, [1] * 3)  # A single slice would be refused as a 2-D image.
        segment = segmentation.GetSegmentation().GetSegment(segment_id)
        label_mask(mask, segment.GetName(), segment.GetColor())
        set_origin(mask, origin)
        yield from _send_image(task, mask, f"segments/{number:05d}", segment.GetName())
    return task.file("segments")


def origin_in_frame(node: Node, frame: Node) -> Origin:
    """A node's origin. A transform between it and `frame` is the user's own registration, and voids its frame."""
    origin = node_origin(node)
    is_registered = node.GetParentTransformNode() is not frame.GetParentTransformNode()
    return origin.without_frame() if is_registered else origin


def fetch(task: Task, path: Path) -> Steps[sitk.Image]:
    """Read an image that the worker has written."""
    return task.in_thread(read_volume, path)


def keep_file(made: Path, destination: Path) -> None:
    """Move a file or a folder out of the scratch folder. The worker writes there, so killing it leaves nothing else."""
    with whole_output(destination) as temporary:
        shutil.move(made, temporary)
