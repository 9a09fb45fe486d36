"""Comparing doses: two from a planning system, or two that are calculated here."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import SimpleITK as sitk
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.core.geometry import AIR_HU
from MRtoCTSynthesisLib.core.origin import find_mismatch
from MRtoCTSynthesisLib.io.stamps import origin_of

from ..scene.display import GREY_SCALE, show_as_map
from ..scene.images import Node
from ..scene.origins import node_origin, set_node_origin
from ..scene.results import SOURCE, find_result, remove_result, require_in_scene, result_volume
from ..scene.segments import segment_ids
from ..task import Steps, Task
from ..worker import run_worker
from .dose_results import DoseResult, make_results
from .dose_views import show_doses
from .training import keep_file
from .transfer import absolute, fetch, origin_in_frame, send_segments, send_volume

_ATTENUATION_WINDOW_PER_CM = (0, 0.18)  # Up to dense bone.


def compare_doses(
    task: Task,
    dose: Node,
    against: Node | None,
    segmentation: Node,
    target: str | None = None,
    ct: Node | None = None,
    sct: Node | None = None,
    **options: Any,
) -> Steps[DoseResult]:
    """Compare doses that are already in the scene.

    Args:
        task: This run.
        dose: The dose on the CT.
        against: The dose on the synthetic CT, if there is one.
        segmentation: Each of its segments gets a DVH.
        target: The name of the segment on which the views are centred.
        ct: Shown under `dose`, unless it is known to be in another frame of reference.
        sct: Likewise shown under `against`.
        options: Those of `mr2ct dvh`.
    """
    if not segment_ids(segmentation):
        raise UserError(_("There are no segments to make DVHs of."))
    dose_file = yield from send_volume(task, dose, "dose")
    structures = yield from send_segments(task, segmentation, dose)
    if against is not None:
        options["against"] = yield from send_volume(task, against, "against", dose)
    reply = yield from run_worker(task, ["dvh", dose_file, structures], options | {"output": task.file("out")})
    images = yield from _fetch_images(task)

    require_in_scene(dose, against, segmentation, ct, sct)
    doses = [dose] if against is None else [dose, against]
    result = make_results(dose, doses, segmentation, target, reply.data, images)
    anatomy = [image if image is not None and _may_lie_under(image, dose) else None for image in (ct, sct)]
    show_doses(result, anatomy, segmentation, prescription=None)
    return result


def _may_lie_under(image: Node, dose: Node) -> bool:
    return find_mismatch({"image": node_origin(image)}, {"dose": origin_in_frame(dose, image)}) is None


def recalculate(task: Task, sct: Node, ct: Node, segmentation: Node | None, **options: Any) -> Steps[DoseResult]:
    """Calculate the same beams on both images, and compare the doses. The options are those of `mr2ct dose`."""
    files, options = yield from _send_patient(task, sct, ct, segmentation, options)
    reply = yield from run_worker(task, ["dose", *files], options | {"output": task.file("out")})
    images = yield from _fetch_images(task)

    require_in_scene(sct, ct, segmentation)
    doses = [
        result_volume(sct, "CT dose", _("dose on CT"), images["dose-ct"]),
        result_volume(sct, "sCT dose", _("dose"), images["dose-sct"]),
    ]
    set_node_origin(doses[0], origin_of(images["dose-ct"]))
    set_node_origin(doses[1], origin_of(images["dose-sct"]))
    anatomy = [
        _as_calculated_on(sct, "CT of the dose", _("CT, moved for the dose"), images.get("moved-ct")) or ct,
        _as_calculated_on(sct, "sCT of the dose", _("moved for the dose"), images.get("moved-sct")) or sct,
    ]
    target = options.get("target")
    result = make_results(sct, doses, segmentation, target, reply.data, images)
    # Without a target the doses are not scaled to the prescription.
    show_doses(result, anatomy, segmentation, options.get("prescription") if target else None)
    return result


def _as_calculated_on(sct: Node, role: str, title: str, moved: sitk.Image | None) -> Node | None:
    """An image that was moved for the calculation does not lie under its dose, so a moved copy is shown there."""
    if moved is None:
        remove_result(find_result(sct, role))
        return None
    return result_volume(sct, role, title, moved)


def write_report(
    task: Task,
    path: str | Path,
    sct: Node,
    ct: Node,
    segmentation: Node | None,
    doses: Sequence[Node] = (),
    **options: Any,
) -> Steps[str]:
    page, made = absolute(path), task.file("out") / absolute(path).name
    files, options = yield from _send_patient(task, sct, ct, segmentation, options)
    if (mr := sct.GetNodeReference(SOURCE)) is not None:
        options["mr"] = yield from send_volume(task, mr, "mr", sct)
    arguments: list[object] = ["report", *files, *["--doses"] * bool(doses)]
    for number, dose in enumerate(doses):
        arguments.append((yield from send_volume(task, dose, f"dose{number}", sct)))
    reply = yield from run_worker(task, arguments, options | {"output": made})
    for file in sorted(made.parent.rglob("*.*"), reverse=True):
        if file.is_file():
            keep_file(file, page.parent / file.relative_to(made.parent))
    return str(reply.data["verdict"])


def attenuation(task: Task, sct: Node, ct: Node | None, kvp: float | None) -> Steps[tuple[Node, list[tuple[str, str]]]]:
    """The map, and what the worker says of it."""
    file, output = (yield from send_volume(task, sct, "sct")), task.file("mu.nrrd")
    against = ct and (yield from send_volume(task, ct, "ct", sct, AIR_HU))
    options = {"output": output, "against": against, "kvp": kvp}
    reply = yield from run_worker(task, ["attenuation", file], options)
    image = yield from fetch(task, output)
    require_in_scene(sct)
    node = result_volume(sct, "attenuation", _("attenuation at 511 keV"), image)
    show_as_map(node, GREY_SCALE, _ATTENUATION_WINDOW_PER_CM, _("Attenuation (1/cm)"))
    return node, reply.rows or []


def _send_patient(
    task: Task, sct: Node, ct: Node, segmentation: Node | None, options: Mapping[str, Any]
) -> Steps[tuple[list[Path], dict[str, Any]]]:
    """Everything goes where the scene shows it, relative to the synthetic CT."""
    sent: dict[str, Any] = dict(options, structures=(yield from send_segments(task, segmentation, sct)))
    for key in ("plan", "densities", "model"):
        sent[key] = absolute(sent[key]) if sent.get(key) else None
    for key, option in (("overrides", "set_density"), ("tolerances", "tolerance")):
        sent[option] = [f"{name}={value}" for name, value in sent.pop(key, {}).items()]
    if sent["plan"] and sct.GetParentTransformNode() is not ct.GetParentTransformNode():
        message = _(
            "A plan has DICOM coordinates, which a transform on one image would leave behind. Remove the transform."
        )
        raise UserError(message)
    return [(yield from send_volume(task, sct, "sct")), (yield from send_volume(task, ct, "ct", sct, AIR_HU))], sent


def _fetch_images(task: Task) -> Steps[dict[str, sitk.Image]]:
    """The images that the worker has written, by the names of their files."""
    images = {}
    for path in sorted(task.file("out").glob("*.nrrd")):
        images[path.stem] = yield from fetch(task, path)
    return images
