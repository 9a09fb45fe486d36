"""From a cohort, on disk or in the scene, to a model file."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.cli.request_options import CohortOptions
from MRtoCTSynthesisLib.cli.requests import CrossvalRequest, TrainRequest
from MRtoCTSynthesisLib.core.geometry import AIR_HU
from MRtoCTSynthesisLib.io.model_file import check_model_output, qc_folder_of
from MRtoCTSynthesisLib.model.card import Card, read_card

from ..scene.images import Node
from ..task import Steps, Task
from ..worker import WorkerRefusal, run_worker
from .choices import CrossvalChoices, TrainingChoices
from .transfer import absolute, keep_file, send_volume

# The path of a cohort or, for each case, its volumes: the inputs and then the target.
Cases: TypeAlias = str | Path | Sequence[Sequence[Node]]


def train(task: Task, cases: Cases, model: str | Path, choices: TrainingChoices) -> Steps[Card]:
    """Train a model, and save it with a picture of each case beside it.

    Args:
        task: This run.
        cases: The cohort.
        model: The file to write.
        choices: How the cases are read, and the method.

    Returns:
        The model's card.

    Raises:
        UserError: The cohort is refused, or the model cannot be written.
    """
    model = absolute(model)
    check_model_output(model)
    cohort_options = _with_single_names(choices.cohort)
    cohort = yield from _send_cohort(task, cases, cohort_options)
    pictures = task.file("qc")
    request = TrainRequest(cohort, task.file("model.mr2ct"), pictures, cohort_options, choices.method)
    try:
        yield from run_worker(task, request, choices.threads)
    except WorkerRefusal:  # The pictures show why.
        _keep_pictures(pictures, model)
        raise
    _keep_pictures(pictures, model)
    keep_file(request.output, model)
    return read_card(model)


def cross_validate(
    task: Task, cases: Cases, folder: str | Path, methods: tuple[str, ...], choices: CrossvalChoices
) -> Steps[dict[str, str]]:
    """Compare methods on patients that they never saw.

    Args:
        task: This run.
        cases: The cohort.
        folder: For the results. The worker writes straight into it, so that the finished folds outlive a cancel.
        methods: Each is written [LABEL=]METHOD[:PRESET,setting=value,...].
        choices: How the cases are read, and the folds.

    Returns:
        Each method's result by its label, and the report's path.

    Raises:
        UserError: The cohort or a method is refused.
    """
    cohort_options = _with_single_names(choices.cohort)
    cohort = yield from _send_cohort(task, cases, cohort_options)
    request = CrossvalRequest(cohort, absolute(folder), methods, cohort_options, choices.crossval)
    outcome = yield from run_worker(task, request, choices.threads)
    return dict(outcome.rows)


def _with_single_names(options: CohortOptions) -> CohortOptions:
    """Split inputs that are written as on the command line, such as "t1,t2"."""
    names = [name for text in options.inputs for name in text.split(",")]
    return dataclasses.replace(options, inputs=tuple(names))


def _keep_pictures(pictures: Path, model: Path) -> None:
    for file in pictures.glob("*.*"):
        keep_file(file, qc_folder_of(model) / file.name)


def _send_cohort(task: Task, cases: Cases, options: CohortOptions) -> Steps[Path]:
    """The cohort's path. Cases in the scene are first written into the scratch folder."""
    if isinstance(cases, str | Path):
        return absolute(cases)
    names = [*options.inputs, options.target]
    _check_cases(cases, names)
    for number, volumes in enumerate(cases, 1):
        for name, volume in zip(names, volumes, strict=True):
            outside = AIR_HU if name.lower() == "ct" else 0
            yield from send_volume(task, volume, f"cohort/case {number:03d}/{name}", volumes[0], outside)
    return task.file("cohort")


def _check_cases(cases: Sequence[Sequence[Node]], names: Sequence[str]) -> None:
    if not all(name.isidentifier() for name in names):  # They become the names of files.
        raise UserError(_("Name the inputs and the target with letters, digits and underscores only."))
    if not cases:
        raise UserError(_("There are no cases to train on."))
    for number, volumes in enumerate(cases, 1):
        is_complete = len(volumes) == len(names) and None not in volumes
        if not is_complete or len(set(volumes)) < len(volumes):
            message = _("Case {number} needs a volume of its own for each of {names}.")
            raise UserError(message.format(number=number, names=", ".join(names)))
