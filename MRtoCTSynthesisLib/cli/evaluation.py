"""The commands that set one image against another: evaluate, register and attenuation."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import UserError
from ..registration import ALIGNMENTS
from .command import Caller, Command, Outcome
from .options import SHOW_DEFAULT, add_json, add_output, optional_path
from .outputs import check_picture_output, check_volume_outputs
from .request_options import SCORING_ALIGNMENTS
from .requests import AttenuationRequest, EvaluateRequest

if TYPE_CHECKING:
    from ..workflows.evaluate import Comparison


def _add_evaluate_options(command: ArgumentParser) -> None:
    command.add_argument("sct", type=Path)
    command.add_argument("ct", type=Path)
    command.add_argument("--mask", type=Path, help="where to score (default: the CT's body)")
    add_json(command)
    command.add_argument(
        "--alignment", choices=SCORING_ALIGNMENTS, default="auto", help="auto: rigid, if the CT is off"
    )
    command.add_argument("--aligned-ct", type=Path, metavar="FILE", help="write the CT as it was compared")
    command.add_argument("--structures", type=Path, help="also score inside each of these structures")
    command.add_argument("--residual", type=Path, metavar="FILE", help="write sCT less CT")
    command.add_argument("--misclassification", type=Path, metavar="FILE", help="write where the tissue class is wrong")
    command.add_argument("--picture", type=Path, metavar="PNG", help="write slices of both images and the residual")


def _run_evaluate(options: Namespace, caller: Caller) -> Outcome:
    request = EvaluateRequest(
        sct=options.sct,
        ct=options.ct,
        alignment=options.alignment,
        mask=options.mask,
        structures=options.structures,
        residual=options.residual,
        misclassification=options.misclassification,
        aligned_ct=options.aligned_ct,
        picture=options.picture,
    )
    return evaluate(request, caller)


def evaluate(request: EvaluateRequest, caller: Caller) -> Outcome:
    """Score a synthetic CT overall and in each structure, and write the maps that are asked for."""
    from ..evaluation.scores import score_table
    from ..io.structures import structures_of
    from ..workflows.evaluate import compare

    maps = [request.residual, request.misclassification, request.aligned_ct]
    check_volume_outputs(maps, [request.sct, request.ct, request.mask])
    check_picture_output(request.picture)
    comparison = compare(request.sct, request.ct, request.mask, request.alignment)
    scores = comparison.scores()
    _write_maps(comparison, request, caller)
    structures = structures_of(request.structures or ())
    in_structures = [(structure.name, comparison.scores_in(structure)) for structure in structures]

    rows = [*scores.rows(), *scores.conditions(), *comparison.origin.rows()]
    structure_data = []
    for name, own_scores in in_structures:
        if own_scores is None:
            rows.append((name, "outside the mask"))
            structure_data.append({"name": name})
        else:
            rows.append((name, own_scores.summary()))
            structure_data.append({"name": name, **asdict(own_scores)})
    data = asdict(scores) | {
        "summary": scores.summary(),
        "table": score_table([("Overall", scores), *in_structures]),
        "moved": comparison.moved,
        "flags": comparison.flags,
        "origin": comparison.origin.as_json(),
        "structures": structure_data,
    }
    return Outcome(rows, data)


def _write_maps(comparison: "Comparison", request: EvaluateRequest, caller: Caller) -> None:
    from ..io.volumes import write_volume

    if request.residual:
        write_volume(comparison.residual(), request.residual, compress=caller.wants_compression)
    if request.misclassification:
        write_volume(comparison.misclassification(), request.misclassification, compress=caller.wants_compression)
    if request.aligned_ct:
        write_volume(comparison.ct, request.aligned_ct, compress=caller.wants_compression)
    if request.picture:
        comparison.save_picture(request.picture)


EVALUATE = Command("evaluate", "Score a synthetic CT against the real one.", _add_evaluate_options, _run_evaluate)


def _add_register_options(command: ArgumentParser) -> None:
    command.add_argument("fixed", help="usually the MR")
    command.add_argument("moving", help="usually the CT")
    add_output(command, "FILE", "MOVING on the grid of FIXED")
    command.add_argument("--alignment", choices=ALIGNMENTS, default="bspline", help=SHOW_DEFAULT)
    command.add_argument("--model", type=Path, help="first turn FIXED into the contrast of MOVING")
    command.add_argument("--transform", type=Path, metavar="FILE", help="also write the ITK transform (.tfm or .h5)")
    add_json(command)


def _run_register(options: Namespace, caller: Caller) -> Outcome:
    from ..io.volumes import write_transform, write_volume
    from ..model.model import load_model
    from ..workflows.register import align

    check_volume_outputs([options.output], [options.fixed, options.moving])
    if options.transform and options.transform.suffix not in (".tfm", ".h5"):
        raise UserError(f"{options.transform} does not end in .tfm or .h5. Rename the transform.")
    model = load_model(options.model) if options.model else None
    registration = align(options.fixed, options.moving, options.alignment, model)
    alignment = registration.alignment
    write_volume(registration.image, options.output)
    if options.transform:
        write_transform(alignment.transform(), options.transform)
    data = {
        "kind": alignment.kind,
        "score": alignment.score,
        "shift_mm": alignment.shift_mm,
        "matrix": alignment.matrix.tolist(),
    }
    return Outcome([("Alignment", alignment.describe())], data)


REGISTER = Command(
    "register",
    "Align one image to another by mutual information or through synthesis.",
    _add_register_options,
    _run_register,
)


def _add_attenuation_options(command: ArgumentParser) -> None:
    command.add_argument("sct", type=Path)
    command.add_argument(
        "--against", type=optional_path, metavar="CT", help="also give the error in the correction factors"
    )
    command.add_argument("--kvp", type=float, help="of the training CTs (default: as the sCT states, or 120)")
    command.add_argument("-o", "--output", type=Path, metavar="FILE", help="the map, per centimetre")
    add_json(command)


def _run_attenuation(options: Namespace, caller: Caller) -> Outcome:
    return attenuation(AttenuationRequest(options.sct, options.against, options.output, options.kvp), caller)


def attenuation(request: AttenuationRequest, caller: Caller) -> Outcome:
    """Write the attenuation map for PET, give its error against the real CT's, or both."""
    from ..io.volumes import write_volume
    from ..workflows.attenuation import attenuation as attenuation_map

    check_volume_outputs([request.output], [request.sct, request.against])
    if not (request.output or request.against):
        raise UserError("There is nothing to do. Give -o for the map, or --against for its error.")
    result = attenuation_map(request.sct, request.against, request.kvp)
    if request.output:
        write_volume(result.image, request.output)
    errors = asdict(result.errors) if result.errors else {}
    rows = [("Conversion", f"for {result.kvp:g} kVp")]
    for name, percent in errors.items():
        rows.append((f"Correction factor error, {name.replace('_', ' ')}", f"{percent:.2f}%"))
    rows += result.origin.rows()
    return Outcome(rows, {"kvp": result.kvp, **errors, "flags": result.origin.flags})


ATTENUATION = Command(
    "attenuation", "The 511 keV attenuation map for PET, and its error.", _add_attenuation_options, _run_attenuation
)
