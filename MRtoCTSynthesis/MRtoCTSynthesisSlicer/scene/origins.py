"""A node's origin, as an attribute that is saved with the scene. Start-up needs this, so it imports nothing heavy."""

import contextlib
import json
from pathlib import Path
from typing import TYPE_CHECKING

import slicer
import vtk

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.core.origin import Origin
from MRtoCTSynthesisLib.io.released_flags import findings_of_version_0_2
from MRtoCTSynthesisLib.io.stamps import from_full_stamp, full_stamp, origin_in_file

if TYPE_CHECKING:
    from .images import Node

_ORIGIN = "MRtoCTSynthesis.Origin"
# What the scenes of version 0.2.0 have in its place.
_RELEASED_RECORD = "MRtoCTSynthesis.Record"
_RELEASED_FRAME = "MRtoCTSynthesis.frame_of_reference"
_STAMPED_SUFFIXES = (".nii", ".gz", ".nrrd", ".mha")


def set_node_origin(node: "Node", origin: Origin) -> None:
    """Keep an origin with a node."""
    node.SetAttribute(_ORIGIN, full_stamp(origin))


def node_origin(node: "Node") -> Origin:
    """The origin of a volume or a segmentation: what the module noted, or else what its files state.

    Raises:
        UserError: The record of it is damaged, or from a newer version.
    """
    if stamp := node.GetAttribute(_ORIGIN):
        return from_full_stamp(stamp, f'"{node.GetName()}"')
    if record := node.GetAttribute(_RELEASED_RECORD):
        return _from_released_record(record)
    if frame := node.GetAttribute(_RELEASED_FRAME):
        return Origin.of_identifiers(frame_of_reference=frame)
    return _in_stamped_file(node) or _in_dicom(node) or Origin()


def keep_origins_of_loaded_volumes() -> None:
    """From now on, note each loaded file's stamp. Slicer drops it, and would save the volume without it."""
    slicer.mrmlScene.AddObserver(slicer.vtkMRMLScene.NodeAddedEvent, _on_node_added)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _on_node_added(_scene: object, _event: object, node: "Node") -> None:
    if node.GetClassName() != "vtkMRMLScalarVolumeNode" or node.GetImageData() is None:
        return

    def on_reference_added(volume: "Node", _event: object) -> None:
        if volume.GetStorageNode() is None:
            return
        volume.RemoveObserver(observer)
        with contextlib.suppress(UserError):  # It is reported when the volume is used.
            if not volume.GetAttribute(_ORIGIN) and (origin := _in_stamped_file(volume)):
                set_node_origin(volume, origin)

    # Slicer links a loaded volume to its file just after adding it to the scene.
    observer = node.AddObserver(slicer.vtkMRMLNode.ReferenceAddedEvent, on_reference_added)


def _in_stamped_file(node: "Node") -> Origin | None:
    storage = node.GetStorageNode()
    if storage is None or not storage.GetFileName():
        return None
    path = Path(storage.GetFullNameFromFileName())
    return origin_in_file(path) if path.suffix.lower() in _STAMPED_SUFFIXES else None


def _in_dicom(node: "Node") -> Origin | None:
    from MRtoCTSynthesisLib.io.dicom.files import read_header
    from MRtoCTSynthesisLib.io.dicom.origin import origin_in_header

    from .dicom import dicom_file_of

    file = dicom_file_of(node)
    return None if file is None else origin_in_header(read_header(file))


def _from_released_record(text: str) -> Origin:
    record = json.loads(text)
    findings = findings_of_version_0_2(" ".join(record["flags"]))
    return Origin(model=record["model"], is_ct=record["is_ct"], kvp=record["kvp"], findings=findings)
