"""What each command does. Each imports only what it needs."""

import dataclasses
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path

from ..core.errors import UserError
from ..core.progress import Progress
from ..io.atomic import check_new_folder, check_writable
from ..io.cache import cache_folder, cache_size, clear_cache
from ..io.cohort import is_cohort
from ..io.dicom.identity import NewPatient
from ..io.model_file import check_model_output, qc_folder_of
from ..io.structures import read_structures
from ..io.volumes import check_volume_output, read_volume, volume_suffix, write_transform, write_volume
from ..methods import setting_fields
from .options import cohort_options
from .reporters import Outcome


def _demo(options: Namespace, progress: Progress) -> Outcome:
    from ..workflows.demo import run_demo

    scores, verdict = run_demo(options.folder, options.site, progress)
    about = ("Phantom figures", f"an unseen {options.site} phantom; they say nothing about real scans")
    files = [("Picture", str(options.folder / "result.png")), ("Report", str(options.folder / "report.html"))]
    return Outcome([about, *scores.rows(), ("Dose", verdict), *files])


def _train(options: Namespace, progress: Progress) -> Outcome:
    from ..workflows.train import train

    check_model_output(options.output)
    names = ("method", "preset", *setting_fields())
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    qc = options.qc or qc_folder_of(options.output)
    model = train(options.cohort, qc=qc, progress=progress.part(0.97), **cohort_options(options), **given)
    model.save(options.output, progress.part(0.03, "Saving"))
    left_out = [one.name for one in model.quality if one.left_out]
    rows = [("Model", str(options.output)), ("Quality control", str(qc)), ("Left out", ", ".join(left_out) or "none")]
    return Outcome([*rows, *model.card.rows()], model.card.as_json())


def _predict(options: Namespace, progress: Progress) -> Outcome:
    from ..model.model import load_model

    if len(options.inputs) == 1 and is_cohort(Path(options.inputs[0])):
        return _predict_cohort(options, progress)
    if options.scheduler:
        raise UserError("A scheduler shares out the cases of a cohort. For one patient, leave it out.")
    check_volume_outputs([None if options.dicom else options.output, options.uncertainty], options.inputs)
    if options.dicom:
        check_new_folder(options.output)
    elif options.structures or _new_patient(options):
        raise UserError("Structures and the patient's name go only into DICOM. Add --dicom.")
    structures = read_structures(options.structures) if options.structures else []
    result = load_model(options.model).synthesize(
        options.inputs,
        uncertainty=bool(options.uncertainty),
        override=bool(options.override),
        series=options.series,
        progress=progress,
    )
    rows = [("Synthetic image", str(options.output))]
    if options.dicom:
        rows += [("Note", remark) for remark in result.export_dicom(options.output, _new_patient(options), structures)]
    else:
        write_volume(result.image, options.output, compress=not options.worker)
    if result.uncertainty is not None:
        write_volume(result.uncertainty, options.uncertainty, compress=not options.worker)
        rows.append(("Uncertainty", str(options.uncertainty)))
    return Outcome(rows, result.origin.as_json())


def _predict_cohort(options: Namespace, progress: Progress) -> Outcome:
    from ..model.model import load_model
    from ..workflows.predict import predict_cohort

    if volume_suffix(options.output) or options.uncertainty or options.structures or _new_patient(options):
        raise UserError(
            f"{options.inputs[0]} holds a cohort, which takes a folder as its output, and no options that belong to "
            "one patient. For one patient, give their MR."
        )
    check_writable(table := options.output / "predictions.csv")
    model, override = load_model(options.model), bool(options.override)
    failures = predict_cohort(
        model, options.inputs[0], options.output, options.dicom, override, options.series, progress, options.scheduler
    )
    if failures:
        reasons = " ".join(f"[{name}] {reason}" for name, reason in failures.items())
        raise UserError(f"{len(failures)} case(s) failed; any others are done, as {table} shows. {reasons}")
    return Outcome([("Synthetic images", str(options.output)), ("Table", str(table))])


def _crossval(options: Namespace, progress: Progress) -> Outcome:
    from ..workflows.crossval.report import REPORT
    from ..workflows.crossval.run import crossval

    given = cohort_options(options) | {name: getattr(options, name) for name in ("folds", "structure", "scheduler")}
    outcome = crossval(options.cohort, options.output, options.method or ["forest"], progress=progress, **given)
    table = outcome.summary(outcome.names("scores")[:1])
    rows = [
        (label, f"{name} {mean}, s.d. {spread}, in {count} cases") for name, label, count, mean, spread, *_ in table[1:]
    ]
    failed = [f"{label} on {one.case}" for label, cases in outcome.results.items() for one in cases if not one.scores]
    return Outcome([*rows, *[("Failed", ", ".join(failed))] * bool(failed), ("Report", str(options.output / REPORT))])


def _new_patient(options: Namespace) -> NewPatient | None:
    given = (options.patient_name, options.patient_id, options.patient_position)
    return NewPatient(*given) if any(given) else None


def _export(options: Namespace, progress: Progress) -> Outcome:
    from ..model.prediction import Prediction

    source = read_volume(options.source, "MR") if options.source else None
    image = read_volume(options.sct)
    prediction = Prediction(image, source)
    structures = read_structures(options.structures) if options.structures else []
    remarks = prediction.export_dicom(options.output, _new_patient(options), structures)
    return Outcome([("DICOM series", str(options.output)), *(("Note", one) for one in remarks)], {"remarks": remarks})


def _register(options: Namespace, progress: Progress) -> Outcome:
    from ..model.model import load_model
    from ..workflows.register import align

    check_volume_outputs([options.output], [options.fixed, options.moving])
    if options.transform and options.transform.suffix not in (".tfm", ".h5"):
        raise UserError(f"{options.transform} does not end in .tfm or .h5. Rename the transform.")
    result = align(options.fixed, options.moving, options.alignment, options.model and load_model(options.model))
    write_volume(result.image, options.output)
    if options.transform:
        write_transform(result.alignment.transform(), options.transform)
    data = {name: getattr(result.alignment, name) for name in ("kind", "score", "shift_mm")}
    return Outcome([("Alignment", result.alignment.describe())], data | {"matrix": result.alignment.matrix.tolist()})


def _cache(options: Namespace, progress: Progress) -> Outcome:
    if options.clear:
        clear_cache()
    entries, size = cache_size()
    return Outcome([("Folder", str(cache_folder())), ("Alignments", f"{entries} ({size / 1e6:.1f} MB)")])


def _evaluate(options: Namespace, progress: Progress) -> Outcome:
    from ..evaluation.scores import score_table
    from ..workflows.evaluate import compare

    check_volume_outputs(
        [options.residual, options.misclassification, options.aligned_ct], [options.sct, options.ct, options.mask]
    )
    check_picture_output(options.picture)
    comparison = compare(options.sct, options.ct, options.mask, options.alignment)
    scores = comparison.scores()
    if options.residual:
        write_volume(comparison.residual(), options.residual, compress=not options.worker)
    if options.misclassification:
        write_volume(comparison.misclassification(), options.misclassification, compress=not options.worker)
    if options.aligned_ct:
        write_volume(comparison.ct, options.aligned_ct, compress=not options.worker)
    if options.picture:
        comparison.save_picture(options.picture)
    structures = read_structures(options.structures) if options.structures else []
    parts = [(structure.name, comparison.scores_in(structure)) for structure in structures]
    table = score_table([("Overall", scores), *parts])
    data = dataclasses.asdict(scores) | {
        "summary": scores.summary(),
        "table": table,
        "moved": comparison.moved,
        "flags": comparison.flags,
        "origin": comparison.origin.as_json(),
    }
    data["structures"] = [{"name": name, **(dataclasses.asdict(part) if part else {})} for name, part in parts]
    rows = [(name, part.summary() if part else "outside the mask") for name, part in parts]
    return Outcome([*scores.rows(), *scores.conditions(), *comparison.origin.rows(), *rows], data)


def _info(options: Namespace, progress: Progress) -> Outcome:
    from ..model.card import read_card

    card = read_card(options.model)
    return Outcome(card.rows(), card.as_json())


def check_picture_output(path: Path | None) -> None:
    if path and path.suffix.lower() != ".png":
        raise UserError(f"{path} does not end in .png. Rename the picture.")


def check_volume_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | None]) -> None:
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
    "crossval": _crossval,
    "export": _export,
    "register": _register,
    "cache": _cache,
    "info": _info,
}
