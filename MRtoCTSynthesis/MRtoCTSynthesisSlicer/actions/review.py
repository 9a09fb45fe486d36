"""A synthetic CT beside the real one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import SimpleITK as sitk
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.cli.requests import EvaluateRequest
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
from ..worker import run_worker
from .profile import PROFILE, has_both_ends, plot_central_profile, plot_profile
from .synthesis import UNCERTAINTY
from .tissues import update_tissues
from .transfer import absolute, fetch, send_segments, send_volume

# The roles of the nodes. Saved scenes hold them.
RESIDUAL = "residual"
MISCLASSIFIED = "misclassified"
SCORES = "scores"
ALIGNED_CT = "aligned CT"


@dataclass
class Review:
    """The nodes of a review. Those that need a CT are None without one.

    Attributes:
        tissues: The body, bone and air of the synthetic CT, as a segmentation.
        uncertainty: The uncertainty map, if one was made with the synthetic CT.
        trainingPatient: Whether the model was trained on this patient.
        flags: The findings of the synthetic CT, as sentences.
        residual: The synthetic CT less the CT, in HU.
        misclassification: A label map of the tissues that the synthetic CT has missed.
        table: The scores, overall and in each segment.
        profile: The chart of both images along the line, if there is a line.
        scores: What `mr2ct evaluate --json` prints.
    """

    tissues: Node
    uncertainty: Node | None
    trainingPatient: bool
    flags: list[str]
    residual: Node | None = None
    misclassification: Node | None = None
    table: Node | None = None
    profile: Node | None = None
    scores: dict[str, object] | None = None


@dataclass(frozen=True)
class _Comparison:
    """What the worker has made of the two images."""

    scores: dict[str, Any]
    residual: sitk.Image
    misclassification: sitk.Image
    aligned_ct: sitk.Image | None  # None if the CT was not moved.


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
    """Show a synthetic CT beside the real one, with its scores and maps. Without a CT, show it beside its uncertainty.

    Args:
        task: This run.
        sct: The synthetic CT.
        ct: The real CT, if there is one.
        mr: Shown too. By default, the one that the synthetic CT was made from.
        segmentation: Each of its segments gets scores of its own.
        line: A markups line, along which both images are plotted.
        model: Lets a training patient be recognised in a synthetic CT that does not know its model.
        alignment: How the CT is moved onto the synthetic CT: "auto", "none", "rigid", "affine" or "bspline".

    Raises:
        UserError: An image is not in HU, or the two do not belong together.
    """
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
        findings = yield from _check_against_model(task, model, [mr, ct])
        origin = origin.with_findings(findings)
    comparison = None
    if ct is not None:
        comparison = yield from _compare(task, sct, ct, segmentation, alignment)

    require_in_scene(sct, ct, mr)
    result = Review(
        tissues=update_tissues(sct, masks, task.progress),
        uncertainty=find_result(sct, UNCERTAINTY),
        trainingPatient=has_kind(origin.findings, Kind.TRAINING_PATIENT),
        flags=origin.flags,
    )
    set_window(sct)
    assign_overlays(sct, result.tissues, segmentation, line)
    if comparison is None:
        _show_without_ct(result, sct, mr)
    else:
        compared_ct = _compared_ct(sct, ct, comparison)
        _add_scores_and_maps(result, sct, comparison)
        _show_with_ct(result, sct, compared_ct, mr, line)
    return result


def _check_against_model(task: Task, model: str | Path, volumes: Sequence[Node | None]) -> Steps[list[Finding]]:
    """Find out whether the model was trained on one of the volumes."""
    card = read_card(absolute(model))
    for volume in filter(None, volumes):
        was_trained_on = yield from task.in_thread(card.was_trained_on, image_of(volume))
        if was_trained_on:
            return [Finding(Kind.TRAINING_PATIENT)]
    return []


def _compare(task: Task, sct: Node, ct: Node, segmentation: Node | None, alignment: str) -> Steps[_Comparison]:
    sct_file = yield from send_volume(task, sct, "sct")
    ct_file = yield from send_volume(task, ct, "ct", sct, AIR_HU)
    structures = yield from send_segments(task, segmentation, sct)
    residual_file = task.file("residual.nrrd")
    misclassification_file = task.file("misclassification.nrrd")
    aligned_ct_file = task.file("aligned_ct.nrrd")
    request = EvaluateRequest(
        sct_file,
        ct_file,
        alignment,
        structures=structures,
        residual=residual_file,
        misclassification=misclassification_file,
        aligned_ct=aligned_ct_file,
    )
    outcome = yield from run_worker(task, request)
    residual = yield from fetch(task, residual_file)
    misclassification = yield from fetch(task, misclassification_file)
    aligned_ct = None
    if outcome.data["moved"]:
        aligned_ct = yield from fetch(task, aligned_ct_file)
    return _Comparison(outcome.data, residual, misclassification, aligned_ct)


def _compared_ct(sct: Node, ct: Node, comparison: _Comparison) -> Node:
    """The volume that shows the CT as it was scored. If it was moved this is a copy: the user's own CT stays put."""
    if comparison.aligned_ct is None:
        remove_result(find_result(sct, ALIGNED_CT))
        return ct
    return result_volume(sct, ALIGNED_CT, _("aligned CT"), comparison.aligned_ct)


def _add_scores_and_maps(result: Review, sct: Node, comparison: _Comparison) -> None:
    result.scores = comparison.scores
    result.table = _score_table(sct, comparison.scores, result.trainingPatient)
    result.residual = result_volume(sct, RESIDUAL, _("residual"), comparison.residual)
    show_as_map(result.residual, RESIDUAL_SCALE, RESIDUAL_WINDOW_HU, _("sCT - CT (HU)"))
    result.misclassification = _misclassification(sct, comparison.misclassification)


def _show_with_ct(result: Review, sct: Node, ct: Node, mr: Node | None, line: Node | None) -> None:
    set_window(ct)
    if line is not None and has_both_ends(line):
        result.profile = plot_profile(sct, ct, line)
    show_side_by_side(sct, [Layers(mr), Layers(ct), Layers(sct), Layers(result.residual)])
    show_table(result.table)
    show_chart(result.profile or plot_central_profile(sct, ct))


def _show_without_ct(result: Review, sct: Node, mr: Node | None) -> None:
    for role in (RESIDUAL, MISCLASSIFIED, SCORES, PROFILE, ALIGNED_CT):  # Of an earlier review that had a CT.
        remove_result(find_result(sct, role))
    show_side_by_side(sct, [Layers(mr), Layers(sct), Layers(result.uncertainty)])


def _score_table(sct: Node, scores: Mapping[str, Any], training_patient: bool) -> Node:
    header, *rows = scores["table"]
    header[0] = _("Score (training patient)") if training_patient else _("Score")
    table = result_table(sct, SCORES, _("scores"), header, rows)
    # As rows, these long texts would widen their column and push the segments' scores out of the view.
    table.SetColumnDescription(header[1], describe_conditions(scores))
    return table


def describe_conditions(scores: Mapping[str, object]) -> str:
    """Where the scores were taken, and whether the CT was moved for them."""
    return _("Mask: {mask}. Alignment: {alignment}.").format(**scores)


def _misclassification(sct: Node, image: sitk.Image) -> Node:
    node = result_volume(sct, MISCLASSIFIED, _("misclassified"), image, "vtkMRMLLabelMapVolumeNode")
    classes = [  # In the order of the labels.
        (_("Right"), (0, 0, 0)),
        (_("Air"), (86, 180, 233)),
        (_("Fat"), (240, 228, 66)),
        (_("Soft tissue"), (0, 158, 115)),
        (_("Bone"), (213, 94, 0)),
    ]
    show_as_classes(node, "tissues", classes, _("Missed tissue"))
    return node
