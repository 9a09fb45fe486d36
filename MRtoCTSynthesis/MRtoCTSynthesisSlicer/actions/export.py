"""A synthetic CT as DICOM, for a planning system."""

from pathlib import Path

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.io.atomic import check_new_folder
from MRtoCTSynthesisLib.io.dicom.identity import NewPatient

from ..scene.dicom import dicom_file_of
from ..scene.images import Node
from ..scene.origins import node_origin
from ..scene.results import SOURCE
from ..task import Steps, Task
from ..worker import run_worker
from .training import keep_file
from .transfer import absolute, send_segments, send_volume


def export_dicom(
    task: Task, sct: Node, folder: str | Path, segmentation: Node | None, patient: NewPatient | None
) -> Steps[list[str]]:
    """The volume's own coordinates are the DICOM MR's, whatever transform it lies under."""
    check_new_folder(absolute(folder))
    mr = sct.GetNodeReference(SOURCE)
    source = dicom_file_of(mr)
    if source is None and patient is None and mr is not None and mr.GetAttribute("DICOM.instanceUIDs"):
        raise UserError(_("The MR's DICOM files are not in the database any more. Import them again."))
    options: dict[str, object] = {"output": task.file("series"), "source": source}
    if patient is not None:
        options |= {"patient_name": patient.name, "patient_id": patient.id, "patient_position": patient.position}
    file = yield from send_volume(task, sct, "sct")
    options["structures"] = yield from send_segments(task, segmentation, sct)
    reply = yield from run_worker(task, ["export", file], options)
    yield from task.in_thread(keep_file, task.file("series"), absolute(folder))
    return [*node_origin(sct).flags, *reply.data["remarks"]]
