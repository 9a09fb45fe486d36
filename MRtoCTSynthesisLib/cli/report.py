"""The command that gives one patient's verdict: report."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import UserError
from ..core.findings import Finding, Kind
from .command import Caller, Command, Outcome
from .dose_options import (
    add_dvh_options,
    add_patient_files,
    add_recalculation_options,
    add_scale,
    dvh_options,
    name_and_number,
    patient_files,
    recalculation_options,
)
from .doses import comparison_keywords
from .options import add_output, optional_path
from .request_options import ReportOptions
from .requests import ReportRequest

if TYPE_CHECKING:
    import SimpleITK as sitk


def _add_report_options(command: ArgumentParser) -> None:
    add_patient_files(command)
    add_recalculation_options(command)
    add_dvh_options(command)
    add_output(command, "HTML")
    command.add_argument("--doses", nargs=2, type=Path, metavar=("ON_CT", "ON_SCT"), help="from a planning system")
    add_scale(command)
    command.add_argument("--mr", type=optional_path, help="also show the MR")
    command.add_argument("--model", type=Path, help="also check the images against this model's training patients")
    command.add_argument(
        "--tolerance",
        type=name_and_number,
        action="append",
        default=[],
        metavar="NAME=LIMIT",
        help="mae=100 (HU), dose=2 (percent, in the target) or gamma=95 (percent passing)",
    )


def _run_report(options: Namespace, caller: Caller) -> Outcome:
    request = ReportRequest(
        patient=patient_files(options),
        output=options.output,
        doses=tuple(options.doses or ()),
        recalculation=recalculation_options(options),
        dvh=dvh_options(options),
        options=ReportOptions(dict(options.tolerance), options.scale, options.mr, options.model),
    )
    return report(request, caller)


def report(request: ReportRequest, caller: Caller) -> Outcome:
    """Compare the images and, if there are doses or beams, the doses. Write the page, and give its verdict."""
    from ..core.structures import find_structure
    from ..evaluation.pairs import read_pair
    from ..io.structures import structures_of
    from ..io.volumes import read_volume
    from ..workflows.dvh import dvh
    from ..workflows.evaluate import compare
    from ..workflows.report import write_report

    _check_page_output(request.output)
    options = request.options
    recalculation = request.recalculation
    sct, ct = read_pair(request.patient.sct, request.patient.ct)
    mr = read_volume(options.mr, "MR") if options.mr else None
    comparison = compare(sct, ct, alignment=recalculation.alignment)
    structures = structures_of(request.patient.structures or ())
    findings = _check_against_model(options.model, [ct, mr])
    target = find_structure(structures, recalculation.target).name if recalculation.target else None

    doses = None
    if request.doses:
        on_ct, on_sct = request.doses
        doses = dvh(on_ct, structures, on_sct, scale=options.scale, **comparison_keywords(request.dvh))
    elif recalculation.plan or target:
        from ..workflows.dose import recalculate

        keywords = asdict(recalculation) | comparison_keywords(request.dvh)
        keywords["alignment"] = comparison.alignment or "none"  # It has just been found, and is not sought again.
        doses = recalculate(sct, ct, structures, progress=caller.progress, **keywords)

    verdict = write_report(request.output, comparison, doses, target, mr, findings, options.tolerances)
    return Outcome([("Report", str(request.output)), ("Verdict", verdict)], {"verdict": verdict})


def _check_page_output(path: Path) -> None:
    from ..io.atomic import check_writable

    if path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{path} does not end in .html. Rename the report.")
    check_writable(path)


def _check_against_model(model: Path | None, images: "list[sitk.Image | None]") -> list[Finding]:
    """Find out whether the model was trained on one of the images."""
    from ..model.card import read_card

    if model is None:
        return []
    card = read_card(model)
    if any(card.was_trained_on(image) for image in images if image is not None):
        return [Finding(Kind.TRAINING_PATIENT)]
    return []


REPORT = Command(
    "report", "One patient's results against tolerances, as an HTML page.", _add_report_options, _run_report
)
