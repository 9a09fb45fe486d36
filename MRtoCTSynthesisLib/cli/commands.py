"""What each command does. Each imports only what it needs."""

import dataclasses
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path

from ..errors import UserError
from ..io.model_file import check_model_output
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
    from ..workflows.training import train

    check_model_output(options.output)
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
    return Outcome(rows, {"is_ct": model.card.recipe.target_is_ct, "flags": result.flags})


def _evaluate(options: Namespace, progress: Progress) -> Outcome:
    from ..evaluation.scores import score_table
    from ..io.structures import read_structures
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
    structures = read_structures(options.structures) if options.structures else []
    parts = [(structure.name, comparison.scores_in(structure)) for structure in structures]
    table = score_table([("Overall", scores), *parts])
    data = dataclasses.asdict(scores) | {"summary": scores.summary(), "table": table}
    data["structures"] = [{"name": name, **(dataclasses.asdict(part) if part else {})} for name, part in parts]
    rows = [(name, part.summary() if part else "outside the mask") for name, part in parts]
    return Outcome([*scores.rows(), *scores.conditions(), *rows], data)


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
