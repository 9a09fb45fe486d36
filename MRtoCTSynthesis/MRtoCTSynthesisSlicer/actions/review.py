"""A synthetic CT beside the real one."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.core.findings import Finding, Kind, has_kind
from MRtoCTSynthesisLib.core.geometry import AIR_HU
from MRtoCTSynthesisLib.evaluation.tissues import tissue_masks
from MRtoCTSynthesisLib.model.card import read_card
from MRtoCTSynthesisLib.reporting.pictures import RESIDUAL_WINDOW_HU

from ..scene.display import RESIDUAL_SCALE, set_window, show_as_classes, show_as_map
from ..scene.images import Node, image_of
from ..scene.origins import node_origin
from ..scene.results import SOURCE, find_result, remove_result, require_in_scene, result_table, result_volume
from ..task import Steps, Task
from ..views.overlays import assign_overlays
from ..views.showing import Layers, show_chart, show_side_by_side, show_table
from ..worker import Reply, run_worker
from .profile import PROFILE, plot_central_profile, plot_profile
from .synthesis import UNCERTAINTY
from .tissues import update_tissues
from .transfer import absolute, fetch, send_segments, send_volume

RESIDUAL, MISCLASSIFIED, SCORES, ALIGNED_CT = "residual", "misclassified", "scores", "aligned CT"


@dataclass
class Review:
    """The nodes of a review. Those that need a CT are None without one."""

    tissues: Node
    uncertainty: Node | None
    trainingPatient: bool
    flags: list[str]
    residual: Node | None = None
    misclassification: Node | None = None
    table: Node | None = None
    profile: Node | None = None
    scores: dict[str, object] | None = None


def review(
    task: Task,
    sct: Node,
    ct: Node | None,
    mr: Node | None,
    segmentation: Node | None,
    line: Node | None,
    model: str | Path | None,
    alignment: str = "auto",
) -> Steps[Review]:
    image = image_of(sct)
    origin = node_origin(sct)
    if ct is sct:
        raise UserError(_("The CT and the synthetic CT are the same volume. Choose the real CT."))
    if not origin.is_ct:
        raise UserError(_('"{name}" is not in HU: its model makes another MR contrast.').format(name=sct.GetName()))
    mr = mr or sct.GetNodeReference(SOURCE)
    task.progress.advance(0, _("Finding tissues"))
    masks = yield from task.in_thread(tissue_masks, image)
    if model and not origin.model:  # Another program may have rewritten the file without its origin.
        card = read_card(absolute(model))
        for volume in filter(None, (mr, ct)):
            if (yield from task.in_thread(card.was_trained_on, image_of(volume))):
                origin = origin.with_findings([Finding(Kind.TRAINING_PATIENT)])
    if ct is not None:
        files = {name: task.file(f"{name}.nrrd") for name in ("residual", "misclassification", "aligned_ct")}
        sct_file = yield from send_volume(task, sct, "sct")
        ct_file = yield from send_volume(task, ct, "ct", sct, AIR_HU)
        structures = yield from send_segments(task, segmentation, sct)
        reply = yield from run_worker(
            task, ["evaluate", sct_file, ct_file], {**files, "structures": structures, "alignment": alignment}
        )
        maps = {}
        for name, path in files.items():
            maps[name] = yield from fetch(task, path)

    require_in_scene(sct, ct, mr)
    tissues = update_tissues(sct, masks, task.progress)
    result = Review(
        tissues, find_result(sct, UNCERTAINTY), has_kind(origin.findings, Kind.TRAINING_PATIENT), origin.flags
    )
    set_window(sct)
    assign_overlays(sct, tissues, segmentation, line)
    if ct is None:
        for role in (RESIDUAL, MISCLASSIFIED, SCORES, PROFILE, ALIGNED_CT):
            remove_result(find_result(sct, role))
        show_side_by_side(sct, [Layers(mr), Layers(sct), Layers(result.uncertainty)])
        return result
    if reply.data["moved"]:  # The user's own CT stays where it is.
        ct = result_volume(sct, ALIGNED_CT, _("aligned CT"), maps["aligned_ct"])
    else:
        remove_result(find_result(sct, ALIGNED_CT))
    set_window(ct)
    result.scores, result.table = reply.data, _score_table(sct, reply, result.trainingPatient)
    result.residual = result_volume(sct, RESIDUAL, _("residual"), maps["residual"])
    show_as_map(result.residual, RESIDUAL_SCALE, RESIDUAL_WINDOW_HU, _("sCT - CT (HU)"))
    result.misclassification = _misclassification(sct, maps["misclassification"])
    if line is not None and line.GetNumberOfDefinedControlPoints() == 2:
        result.profile = plot_profile(sct, ct, line)
    show_side_by_side(sct, [Layers(mr), Layers(ct), Layers(sct), Layers(result.residual)])
    show_table(result.table)
    show_chart(result.profile or plot_central_profile(sct, ct))
    return result


def _score_table(sct: Node, reply: Reply, training_patient: bool) -> Node:
    header, *rows = reply.data["table"]
    header[0] = _("Score (training patient)") if training_patient else _("Score")
    table = result_table(sct, SCORES, _("scores"), header, rows)
    # As rows, these long texts would widen their column and push the segments' scores out of the view.
    table.SetColumnDescription(header[1], describe_conditions(reply.data))
    return table


def describe_conditions(scores: Mapping[str, object]) -> str:
    """Where the scores were taken, and whether the CT was moved for them."""
    return _("Mask: {mask}. Alignment: {alignment}.").format(**scores)


def _misclassification(sct: Node, image: object) -> Node:
    node = result_volume(sct, MISCLASSIFIED, _("misclassified"), image, "vtkMRMLLabelMapVolumeNode")
    classes = [
        (_("Right"), (0, 0, 0)),
        (_("Air"), (86, 180, 233)),
        (_("Fat"), (240, 228, 66)),
        (_("Soft tissue"), (0, 158, 115)),
        (_("Bone"), (213, 94, 0)),
    ]
    show_as_classes(node, "tissues", classes, _("Missed tissue"))
    return node
