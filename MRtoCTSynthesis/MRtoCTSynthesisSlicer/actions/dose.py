"""Comparing doses, two from a planning system or two that are calculated here, and reporting on them."""

import dataclasses
from pathlib import Path

import SimpleITK as sitk
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.cli.request_options import RecalculationOptions
from MRtoCTSynthesisLib.cli.requests import DoseRequest, DvhRequest, PatientFiles, ReportRequest
from MRtoCTSynthesisLib.core.geometry import AIR_HU
from MRtoCTSynthesisLib.core.origin import find_mismatch
from MRtoCTSynthesisLib.io.stamps import origin_of

from ..scene.images import Node
from ..scene.origins import node_origin, set_node_origin
from ..scene.results import SOURCE, find_result, remove_result, require_in_scene, result_volume
from ..task import Steps, Task
from ..worker import run_worker
from .choices import GivenDoseChoices, RecalculationChoices, ReportChoices
from .dose_results import DoseResult, make_results
from .dose_views import show_doses
from .transfer import absolute, fetch, keep_file, origin_in_frame, send_segments, send_volume

_RESULTS = "out"  # The folder that the worker writes into, within the scratch folder.


def compare_doses(
    task: Task, dose: Node, against: Node | None, segmentation: Node, choices: GivenDoseChoices
) -> Steps[DoseResult]:
    """Compare doses that are already in the scene, and show them.

    Args:
        task: This run.
        dose: The dose on the CT.
        against: The dose on the synthetic CT, if there is one.
        segmentation: Each of its segments gets a DVH.
        choices: How the doses are compared and shown.

    Raises:
        UserError: There are no segments, or the doses and the segments do not belong together.
    """
    structures = yield from send_segments(task, segmentation, dose)
    if structures is None:
        raise UserError(_("There are no segments to make DVHs of."))
    dose_file = yield from send_volume(task, dose, "dose")
    against_file = None
    if against is not None:
        against_file = yield from send_volume(task, against, "against", dose)
    request = DvhRequest(dose_file, against_file, structures, task.file(_RESULTS), choices.scale, choices.dvh)
    outcome = yield from run_worker(task, request, choices.threads)
    images = yield from _fetch_images(task)

    require_in_scene(dose, against, segmentation, choices.ct, choices.sct)
    doses = [dose] if against is None else [dose, against]
    result = make_results(dose, doses, segmentation, choices.target, outcome.data, images)
    anatomy = [image if _may_lie_under(image, dose) else None for image in (choices.ct, choices.sct)]
    show_doses(result, anatomy, segmentation, prescription=None)
    return result


def _may_lie_under(image: Node | None, dose: Node) -> bool:
    if image is None:
        return False
    return find_mismatch({"image": node_origin(image)}, {"dose": origin_in_frame(dose, image)}) is None


def recalculate(
    task: Task, sct: Node, ct: Node, segmentation: Node | None, choices: RecalculationChoices
) -> Steps[DoseResult]:
    """Calculate the same beams on both images, and compare and show the doses.

    Args:
        task: This run.
        sct: The synthetic CT.
        ct: The real CT.
        segmentation: Each of its segments gets a DVH. One may be the target.
        choices: The beams, and how the doses are compared.

    Raises:
        UserError: The inputs do not belong together, or the beams cannot be calculated.
    """
    beams = choices.recalculation
    patient = yield from _send_patient(task, sct, ct, segmentation, beams)
    outcome = yield from run_worker(
        task, DoseRequest(patient, task.file(_RESULTS), beams, choices.dvh), choices.threads
    )
    images = yield from _fetch_images(task)

    require_in_scene(sct, ct, segmentation)
    doses = [
        _dose_volume(sct, "CT dose", _("dose on CT"), images["dose-ct"]),
        _dose_volume(sct, "sCT dose", _("dose"), images["dose-sct"]),
    ]
    moved_ct = _moved_copy(sct, "CT of the dose", _("CT, moved for the dose"), images.get("moved-ct"))
    moved_sct = _moved_copy(sct, "sCT of the dose", _("moved for the dose"), images.get("moved-sct"))
    result = make_results(sct, doses, segmentation, beams.target, outcome.data, images)
    prescription = beams.prescription if beams.target else None  # Without a target the doses are not scaled to it.
    show_doses(result, [moved_ct or ct, moved_sct or sct], segmentation, prescription)
    return result


def _dose_volume(sct: Node, role: str, title: str, image: sitk.Image) -> Node:
    volume = result_volume(sct, role, title, image)
    set_node_origin(volume, origin_of(image))
    return volume


def _moved_copy(sct: Node, role: str, title: str, moved: sitk.Image | None) -> Node | None:
    """An image that was moved for the calculation does not lie under its dose, so a moved copy is shown there."""
    if moved is None:
        remove_result(find_result(sct, role))
        return None
    return result_volume(sct, role, title, moved)


def write_report(
    task: Task, path: str | Path, sct: Node, ct: Node, segmentation: Node | None, choices: ReportChoices
) -> Steps[str]:
    """Write one patient's results against tolerances, as an HTML page.

    Args:
        task: This run.
        path: The page to write.
        sct: The synthetic CT. If its MR is in the scene, the page shows that too.
        ct: The real CT.
        segmentation: Each of its segments gets a DVH. One may be the target.
        choices: The doses or the beams, and the tolerances.

    Returns:
        The verdict.

    Raises:
        UserError: The inputs do not belong together, or the page cannot be written.
    """
    page = absolute(path)
    if len(choices.doses) not in (0, 2):
        raise UserError(_("A report takes two doses: that on the CT, and that on the synthetic CT."))
    patient = yield from _send_patient(task, sct, ct, segmentation, choices.recalculation)
    options = choices.report
    mr = sct.GetNodeReference(SOURCE)
    if mr is not None:
        mr_file = yield from send_volume(task, mr, "mr", sct)
        options = dataclasses.replace(options, mr=mr_file)
    dose_files = []
    for number, dose in enumerate(choices.doses):
        dose_file = yield from send_volume(task, dose, f"dose{number}", sct)
        dose_files.append(dose_file)

    results = task.file(_RESULTS)
    request = ReportRequest(
        patient, results / page.name, tuple(dose_files), choices.recalculation, choices.dvh, options
    )
    outcome = yield from run_worker(task, request, choices.threads)
    for file in sorted(results.rglob("*.*"), reverse=True):
        if file.is_file():
            keep_file(file, page.parent / file.relative_to(results))
    return str(outcome.data["verdict"])


def _send_patient(
    task: Task, sct: Node, ct: Node, segmentation: Node | None, beams: RecalculationOptions
) -> Steps[PatientFiles]:
    """Everything goes where the scene shows it, relative to the synthetic CT."""
    if beams.plan and sct.GetParentTransformNode() is not ct.GetParentTransformNode():
        message = _(
            "A plan has DICOM coordinates, which a transform on one image would leave behind. Remove the transform."
        )
        raise UserError(message)
    structures = yield from send_segments(task, segmentation, sct)
    sct_file = yield from send_volume(task, sct, "sct")
    ct_file = yield from send_volume(task, ct, "ct", sct, AIR_HU)
    return PatientFiles(sct_file, ct_file, structures)


def _fetch_images(task: Task) -> Steps[dict[str, sitk.Image]]:
    """The images that the worker has written, by the names of their files."""
    images = {}
    for path in sorted(task.file(_RESULTS).glob("*.nrrd")):
        images[path.stem] = yield from fetch(task, path)
    return images
