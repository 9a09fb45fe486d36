"""Comparing doses: two from a planning system, or two that are calculated here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.evaluation.charts import Line
from MRtoCTSynthesisLib.evaluation.pictures import DIVERGING, GAMMA
from MRtoCTSynthesisLib.geometry import AIR_HU

from ..layouts import show_side_by_side
from ..scene.display import set_window, show_as_map
from ..scene.images import Node
from ..scene.plots import result_chart
from ..scene.results import SOURCE, find_result, remove_result, require_in_scene, result_table, result_volume
from ..scene.segments import segment_colours
from ..task import Steps, Task
from ..worker import Reply, run_worker
from .rt_import import show_dose
from .synthesis import record_of
from .training import keep_file
from .transfer import absolute, fetch, send_segments, send_volume

CUMULATIVE, DIFFERENTIAL = "DVH", "differential DVH"


@dataclass
class DoseResult:
    """With a single dose there is no difference and no gamma."""

    chart: Node
    differentialChart: Node
    table: Node
    values: dict[str, Any]
    doses: list[Node] = field(default_factory=list)
    difference: Node | None = None
    gamma: Node | None = None


def compare_doses(
    task: Task, dose: Node, against: Node | None, segmentation: Node, **options: Any
) -> Steps[DoseResult]:
    colours = segment_colours(segmentation)
    if not colours:
        raise UserError(_("There are no segments to make DVHs of."))
    arguments = [
        "dvh",
        (yield from send_volume(task, dose, "dose")),
        (yield from send_segments(task, segmentation, dose)),
    ]
    if against is not None:
        options["against"] = yield from send_volume(task, against, "against", dose)
    reply = yield from run_worker(task, arguments, options | {"output": task.file("out")})
    maps = yield from _fetch_all(task, [] if against is None else ["dose-difference", "gamma"])
    require_in_scene(dose, against)
    return _show(dose, [dose, against], maps, reply, colours)


def recalculate(task: Task, sct: Node, ct: Node, segmentation: Node | None, **options: Any) -> Steps[DoseResult]:
    colours = segment_colours(segmentation)
    files, options = yield from _send_patient(task, sct, ct, segmentation, options)
    reply = yield from run_worker(task, ["dose", *files], options | {"output": task.file("out")})
    *maps, on_ct, on_sct = yield from _fetch_all(task, ["dose-difference", "gamma", "dose-ct", "dose-sct"])
    require_in_scene(sct)
    doses = [result_volume(sct, "CT dose", _("dose on CT"), on_ct), result_volume(sct, "sCT dose", _("dose"), on_sct)]
    for node in doses:
        show_dose(node)
    return _show(sct, doses, maps, reply, colours)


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
    reply = yield from run_worker(task, arguments, options | {"output": made, "flag": record_of(sct).get("flags")})
    for file in sorted(made.parent.rglob("*.*"), reverse=True):
        if file.is_file():
            keep_file(file, page.parent / file.relative_to(made.parent))
    return str(reply.data["verdict"])


def attenuation(task: Task, sct: Node, ct: Node | None, kvp: float | None) -> Steps[tuple[Node, list[tuple[str, str]]]]:
    """The map, and what the worker says of it."""
    file, output = (yield from send_volume(task, sct, "sct")), task.file("mu.nrrd")
    against = ct and (yield from send_volume(task, ct, "ct", sct, AIR_HU))
    options = {"output": output, "against": against, "kvp": kvp or record_of(sct).get("kvp")}
    reply = yield from run_worker(task, ["attenuation", file], options)
    image = yield from fetch(task, output)
    require_in_scene(sct)
    node = result_volume(sct, "attenuation", _("attenuation at 511 keV"), image)
    set_window(node, (0, 0.18))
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


def _fetch_all(task: Task, names: Sequence[str]) -> Steps[list[Any]]:
    images = []
    for name in names:
        images.append((yield from fetch(task, task.file("out") / f"{name}.nrrd")))
    return images


def _show(
    source: Node, doses: list[Node | None], maps: Sequence[Any], reply: Reply, colours: Sequence[Any]
) -> DoseResult:
    data, labels = reply.data, (_("CT"), _("sCT")) if maps else ("",)
    charts = []
    for role, y_title, values in zip(
        (CUMULATIVE, DIFFERENTIAL), (_("Volume (%)"), _("Volume (%/Gy)")), data["curves"], strict=True
    ):
        curves = [
            Line(f"{structure['name']} {label}".strip(), np.array(curve), colour, dashed=bool(at))
            for structure, colour, pair in zip(data["structures"], colours, values, strict=True)
            for at, (label, curve) in enumerate(zip(labels, pair, strict=True))
        ]
        charts.append(result_chart(source, role, role, _("Dose (Gy)"), y_title, np.array(data["levels"]), curves))
    table = result_table(source, "DVH metrics", _("DVH metrics"), data["table"][0], data["table"][1:])
    result = DoseResult(charts[0], charts[1], table, data, [dose for dose in doses if dose is not None])
    if maps:
        result.difference = result_volume(source, "dose difference", _("dose difference"), maps[0])
        reach = float(f"{0.03 * data['levels'][-1]:.2g}")
        show_as_map(result.difference, "diverging", DIVERGING, (-reach, reach), _("sCT - CT (Gy)"))
        result.gamma = result_volume(source, "gamma", _("gamma"), maps[1])
        show_as_map(result.gamma, "gamma", GAMMA, (0, 2), _("Gamma"))
    else:
        for role in ("dose difference", "gamma"):
            remove_result(find_result(source, role))
    show_side_by_side(doses[0], [*doses, result.difference, result.gamma], table, result.chart)
    return result
