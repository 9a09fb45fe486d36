"""A synthetic CT as DICOM, for a planning system."""

from pathlib import Path

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.cli.request_options import ExportOptions
from MRtoCTSynthesisLib.cli.requests import ExportRequest
from MRtoCTSynthesisLib.io.atomic import check_new_folder
from MRtoCTSynthesisLib.io.dicom.identity import NewPatient

from ..scene.dicom import dicom_file_of
from ..scene.images import Node
from ..scene.origins import node_origin
from ..scene.results import SOURCE
from ..task import Steps, Task
from ..worker import run_worker
from .transfer import absolute, keep_file, send_segments, send_volume


def export_dicom(
    task: Task, sct: Node, folder: str | Path, segmentation: Node | None, patient: NewPatient | None
) -> Steps[list[str]]:
    """Write a synthetic CT as a DICOM series, in its own coordinates: those are the MR's, under any transform.

    Args:
        task: This run.
        sct: The synthetic CT.
        folder: A new or empty folder.
        segmentation: To be written beside the series as an RTSTRUCT.
        patient: Who it is, for an MR that did not come from DICOM.

    Returns:
        The findings of the synthetic CT, and remarks on whatever had to be filled in.

    Raises:
        UserError: The patient is not known, the image is not in HU, or the folder is not empty.
    """
    folder = absolute(folder)
    check_new_folder(folder)
    mr = sct.GetNodeReference(SOURCE)
    source = dicom_file_of(mr)
    came_from_dicom = mr is not None and mr.GetAttribute("DICOM.instanceUIDs")
    if came_from_dicom and source is None and patient is None:
        raise UserError(_("The MR's DICOM files are not in the database any more. Import them again."))
    sct_file = yield from send_volume(task, sct, "sct")
    structures = yield from send_segments(task, segmentation, sct)
    if patient is None:
        options = ExportOptions(structures)
    else:
        # A script may give the name as pydicom's PersonName, and the ID as a number.
        options = ExportOptions(structures, str(patient.name or ""), str(patient.id or ""), patient.position)
    request = ExportRequest(sct_file, task.file("series"), source, options)
    outcome = yield from run_worker(task, request)
    yield from task.in_thread(keep_file, request.output, folder)
    return [*node_origin(sct).flags, *outcome.data["remarks"]]
