"""From a cohort, on disk or in the scene, to a model file."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.core.geometry import AIR_HU
from MRtoCTSynthesisLib.io.atomic import whole_output
from MRtoCTSynthesisLib.io.model_file import check_model_output, qc_folder_of
from MRtoCTSynthesisLib.model.card import Card, read_card

from ..scene.images import Node
from ..task import Steps, Task
from ..worker import WorkerRefusal, run_worker
from .transfer import absolute, send_volume


def train(
    task: Task,
    cohort: str | Path | Sequence[Sequence[Node]],
    model: str | Path,
    inputs: Sequence[str] = ("mr",),
    target: str = "ct",
    **options: Any,
) -> Steps[Card]:
    model = absolute(model)
    check_model_output(model)
    folder = yield from _cohort_folder(task, cohort, [*inputs, target])
    made, qc = task.file("model.mr2ct"), task.file("qc")
    options |= {"output": made, "qc": qc, "inputs": ",".join(inputs), "target": target}
    try:
        yield from run_worker(task, ["train", folder], options)
    except WorkerRefusal:  # The pictures show why.
        _keep_pictures(qc, model)
        raise
    _keep_pictures(qc, model)
    keep_file(made, model)
    return read_card(model)


def cross_validate(
    task: Task,
    cohort: str | Path | Sequence[Sequence[Node]],
    folder: str | Path,
    methods: Sequence[str],
    inputs: Sequence[str] = ("mr",),
    target: str = "ct",
    **options: Any,
) -> Steps[dict[str, str]]:
    """Writes straight into `folder`, so that the finished folds outlive a cancel."""
    cases = yield from _cohort_folder(task, cohort, [*inputs, target])
    chosen = [methods] if isinstance(methods, str) else list(methods)
    options |= {"output": absolute(folder), "method": chosen, "inputs": ",".join(inputs), "target": target}
    reply = yield from run_worker(task, ["crossval", cases], options)
    return dict(reply.rows or [])


def keep_file(made: Path, destination: Path) -> None:
    """The worker writes only in its scratch folder, so killing it leaves nothing anywhere else."""
    with whole_output(destination) as temporary:
        shutil.move(made, temporary)


def _keep_pictures(made: Path, model: Path) -> None:
    for file in made.glob("*.*"):
        keep_file(file, qc_folder_of(model) / file.name)


def _cohort_folder(task: Task, cases: str | Path | Sequence[Sequence[Node]], names: Sequence[str]) -> Steps[Path]:
    if isinstance(cases, str | Path):
        return absolute(cases)
    if not all(name.isidentifier() for name in names):
        raise UserError(_("Name the inputs and the target with letters, digits and underscores only."))
    if not cases:
        raise UserError(_("There are no cases to train on."))
    for number, volumes in enumerate(cases, 1):
        if len(volumes) != len(names) or None in volumes or len(set(volumes)) < len(volumes):
            message = _("Case {number} needs a volume of its own for each of {names}.")
            raise UserError(message.format(number=number, names=", ".join(names)))
    for number, volumes in enumerate(cases, 1):
        for name, volume in zip(names, volumes, strict=True):
            outside = AIR_HU if name.lower() == "ct" else 0
            yield from send_volume(task, volume, f"cohort/case {number:03d}/{name}", volumes[0], outside)
    return task.file("cohort")
