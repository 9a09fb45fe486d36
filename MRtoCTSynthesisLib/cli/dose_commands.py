"""What the commands on dose do."""

import dataclasses
from argparse import Namespace
from typing import Any

from ..core.errors import UserError
from ..core.findings import Finding, Kind
from ..core.progress import Progress
from ..core.structures import Structure, find_structure
from ..dose.comparison import DoseComparison, gamma_row
from ..dose.gamma import Criteria
from ..io.atomic import check_writable
from ..io.stamps import set_origin
from ..io.structures import structures_of
from ..io.volumes import ImageSource, read_volume, write_volume
from ..workflows import dvh as dose_comparison
from .commands import check_volume_outputs
from .reporters import Outcome


def _criteria(options: Namespace) -> Criteria:
    return Criteria(options.percent, options.distance, options.threshold, bool(options.local))


def _outcome(result: DoseComparison, options: Namespace) -> Outcome:
    table, data = result.table(), result.as_json()
    if options.output:
        result.save_tables(options.output)
        result.save_maps(options.output)
    if options.worker:
        (levels, cumulative), (_, differential) = result.curves(), result.curves(True)
        data |= {"table": table, "levels": levels.tolist(), "curves": [cumulative.tolist(), differential.tolist()]}
    rows = [(row[0], f"{row[1]:<22}" + "".join(f"{cell:>15}" for cell in row[2:])) for row in table]
    return Outcome([*rows, *result.conditions(), *result.origin.rows()], data)


def dvh(options: Namespace, progress: Progress) -> Outcome:
    arguments = (options.against, options.metric, options.scale, _criteria(options))
    return _outcome(dose_comparison.dvh(options.dose, options.structures, *arguments), options)


def gamma(options: Namespace, progress: Progress) -> Outcome:
    check_volume_outputs([options.output], [options.reference, options.evaluated, options.mask])
    criteria = dataclasses.asdict(_criteria(options))
    result = dose_comparison.gamma(options.reference, options.evaluated, options.mask, **criteria)
    if options.output:
        write_volume(result.image, options.output)
    data = {"pass_rate": result.pass_rate, "voxels": result.voxels, "uncovered": result.uncovered, **criteria}
    return Outcome([gamma_row(result)], data)


def _recalculated(
    options: Namespace, sct: ImageSource, ct: ImageSource, structures: list[Structure], progress: Progress
) -> DoseComparison:
    from ..workflows.dose import recalculate

    names = ("target", "plan", "prescription", "energy", "densities", "drawn_on", "alignment")
    given: dict[str, Any] = {name: getattr(options, name) for name in names} | {"overrides": dict(options.set_density)}
    return recalculate(
        sct, ct, structures, metrics=options.metric, criteria=_criteria(options), progress=progress, **given
    )


def dose(options: Namespace, progress: Progress) -> Outcome:
    files = [options.output / f"dose-{name}.nrrd" for name in ("ct", "sct")] if options.output else []
    check_volume_outputs(files, [options.sct, options.ct])
    result = _recalculated(options, options.sct, options.ct, structures_of(options.structures or ()), progress)
    for file, one in zip(files, result.doses, strict=False):
        set_origin(one.image, one.origin)
        write_volume(one.image, file)
    if options.worker and options.output:
        for name, image in result.moved_images.items():
            write_volume(image, options.output / f"moved-{name}.nrrd", compress=False)
    return _outcome(result, options)


def attenuation(options: Namespace, progress: Progress) -> Outcome:
    from ..workflows import attenuation as pet

    check_volume_outputs([options.output], [options.sct, options.against])
    if not (options.output or options.against):
        raise UserError("There is nothing to do. Give -o for the map, or --against for its error.")
    result = pet.attenuation(options.sct, options.against, options.kvp)
    if options.output:
        write_volume(result.image, options.output)
    errors = dataclasses.asdict(result.errors) if result.errors else {}
    rows = [(f"Correction factor error, {name.replace('_', ' ')}", f"{value:.2f}%") for name, value in errors.items()]
    return Outcome(
        [("Conversion", f"for {result.kvp:g} kVp"), *rows, *result.origin.rows()],
        {"kvp": result.kvp, **errors, "flags": result.origin.flags},
    )


def report(options: Namespace, progress: Progress) -> Outcome:
    from ..evaluation.pairs import read_pair
    from ..model.card import read_card
    from ..workflows.evaluate import compare
    from ..workflows.report import write_report

    if options.output.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{options.output} does not end in .html. Rename the report.")
    check_writable(options.output)
    (sct, ct), mr = read_pair(options.sct, options.ct), read_volume(options.mr, "MR") if options.mr else None
    comparison, structures = compare(sct, ct, alignment=options.alignment), structures_of(options.structures or ())
    flags = []
    if options.model and any(read_card(options.model).was_trained_on(one) for one in (ct, mr) if one is not None):
        flags.append(Finding(Kind.TRAINING_PATIENT))
    target, doses = options.target and find_structure(structures, options.target).name, None
    if options.doses:
        doses = dose_comparison.dvh(
            options.doses[0], structures, options.doses[1], options.metric, options.scale, _criteria(options)
        )
    elif options.plan or target:
        options.alignment = comparison.alignment or "none"  # It has just been found.
        doses = _recalculated(options, sct, ct, structures, progress)
    verdict = write_report(options.output, comparison, doses, target, mr, flags, dict(options.tolerance))
    return Outcome([("Report", str(options.output)), ("Verdict", verdict)], {"verdict": verdict})
