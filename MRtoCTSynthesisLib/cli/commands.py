"""What each command does. Each imports only what it needs."""

import dataclasses
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path

from ..errors import UserError
from ..io.atomic import check_writable
from ..io.volumes import check_volume_output, write_volume
from ..progress import Progress
from .parser import setting_fields
from .reporters import Outcome


def _demo(options: Namespace, progress: Progress) -> Outcome:
    from ..workflows.demo import run_demo

    scores = run_demo(options.folder, options.site, progress)
    about = ("Phantom figures", f"an unseen {options.site} phantom; they say nothing about real scans")
    return Outcome([about, *scores.rows(), ("Picture", str(options.folder / "result.png"))])


def _train(options: Namespace, progress: Progress) -> Outcome:
    from ..io.volumes import volume_suffix
    from ..workflows.training import train

    if volume_suffix(options.output) or options.output.suffix.lower() in (".csv", ".dcm"):
        raise UserError(f"{options.output} is the name of a data file. Name the model as in site.mr2ct.")
    check_writable(options.output)
    names = ("method", "preset", "aligned", "inputs", "target", "seed", *setting_fields())
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    model = train(options.cohort, progress=progress.part(0.97), **given)
    progress.part(0.03, "Saving")
    model.save(options.output)
    return Outcome([("Model", str(options.output)), *model.card.rows()], model.card.as_json())


def _predict(options: Namespace, progress: Progress) -> Outcome:
    from ..workflows.model import load_model

    _check_volume_outputs([options.output, options.uncertainty], options.inputs)
    model = load_model(options.model)
    result = model.synthesize(options.inputs, uncertainty=bool(options.uncertainty), progress=progress)
    rows = [("Synthetic image", str(options.output))]
    write_volume(result.image, options.output, compress=not options.worker)
    if result.uncertainty is not None:
        write_volume(result.uncertainty, options.uncertainty, compress=not options.worker)
        rows.append(("Uncertainty", str(options.uncertainty)))
    return Outcome(rows, {"training_patient": result.training_patient, "flags": result.flags})


def _evaluate(options: Namespace, progress: Progress) -> Outcome:
    from ..workflows.comparison import compare

    _check_volume_outputs([options.residual, options.misclassification], [options.sct, options.ct, options.mask])
    if options.picture and options.picture.suffix.lower() != ".png":
        raise UserError(f"{options.picture} does not end in .png. Rename the picture.")
    comparison = compare(options.sct, options.ct, options.mask)
    scores = comparison.scores()
    if options.residual:
        write_volume(comparison.residual(), options.residual)
    if options.misclassification:
        write_volume(comparison.misclassification(), options.misclassification)
    if options.picture:
        comparison.save_picture(options.picture)
    return Outcome(scores.rows(), dataclasses.asdict(scores))


def _info(options: Namespace, progress: Progress) -> Outcome:
    from ..workflows.card import read_card

    card = read_card(options.model)
    return Outcome(card.rows(), card.as_json())


def _check_volume_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | None]) -> None:
    taken = {Path(source).resolve() for source in inputs if source}
    for output in filter(None, outputs):
        if output.resolve() in taken:
            raise UserError(f"{output} is also an input or another output, and would be lost. Choose another name.")
        taken.add(output.resolve())
        check_volume_output(output)


COMMANDS: dict[str, Callable[[Namespace, Progress], Outcome]] = {
    "demo": _demo,
    "train": _train,
    "predict": _predict,
    "evaluate": _evaluate,
    "info": _info,
}
