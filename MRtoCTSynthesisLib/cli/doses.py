"""The commands on dose: dvh, gamma and dose."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .command import Caller, Command, Outcome
from .dose_options import (
    ABOUT_STRUCTURES,
    add_dvh_options,
    add_gamma_options,
    add_patient_files,
    add_recalculation_options,
    add_scale,
    dvh_options,
    gamma_options,
    patient_files,
    recalculation_options,
)
from .outputs import check_volume_outputs
from .request_options import DvhOptions
from .requests import DoseRequest, DvhRequest

if TYPE_CHECKING:
    from ..dose.comparison import DoseComparison

# The widths of the printed table's columns, in characters.
_METRIC_WIDTH = 22
_NUMBER_WIDTH = 15


def _add_dvh_options(command: ArgumentParser) -> None:
    command.add_argument("dose", type=Path, help="RTDOSE or a volume; with --against, the dose on the CT")
    command.add_argument("structures", type=Path, help=ABOUT_STRUCTURES)
    command.add_argument("--against", type=Path, metavar="DOSE", help="the dose on the synthetic CT")
    command.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="for the tables, curves and maps")
    add_scale(command)
    add_dvh_options(command)


def _run_dvh(options: Namespace, caller: Caller) -> Outcome:
    request = DvhRequest(
        dose=options.dose,
        against=options.against,
        structures=options.structures,
        output=options.output,
        scale=options.scale,
        dvh=dvh_options(options),
    )
    return dvh(request, caller)


def dvh(request: DvhRequest, caller: Caller) -> Outcome:
    """Make the dose-volume histograms of one dose, or compare two."""
    from ..workflows.dvh import dvh as compare_doses

    comparison = compare_doses(
        request.dose, request.structures, request.against, scale=request.scale, **comparison_keywords(request.dvh)
    )
    if request.output:
        _save(comparison, request.output)
    return _outcome(comparison, caller)


DVH = Command("dvh", "Dose-volume histograms, of one dose or two.", _add_dvh_options, _run_dvh)


def _add_gamma_options(command: ArgumentParser) -> None:
    command.add_argument("reference")
    command.add_argument("evaluated")
    command.add_argument("--mask", help="test only these voxels")
    command.add_argument("-o", "--output", type=Path, metavar="FILE", help="the gamma map")
    add_gamma_options(command)


def _run_gamma(options: Namespace, caller: Caller) -> Outcome:
    from ..dose.comparison import gamma_row
    from ..io.volumes import write_volume
    from ..workflows.dvh import gamma

    check_volume_outputs([options.output], [options.reference, options.evaluated, options.mask])
    criteria = asdict(gamma_options(options))
    result = gamma(options.reference, options.evaluated, options.mask, **criteria)
    if options.output:
        write_volume(result.image, options.output)
    data = {"pass_rate": result.pass_rate, "voxels": result.voxels, "uncovered": result.uncovered, **criteria}
    return Outcome([gamma_row(result)], data)


GAMMA = Command("gamma", "The gamma index of two doses.", _add_gamma_options, _run_gamma)


def _add_dose_options(command: ArgumentParser) -> None:
    add_patient_files(command)
    add_recalculation_options(command)
    add_dvh_options(command)
    command.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="for the doses, tables, curves and maps")


def _run_dose(options: Namespace, caller: Caller) -> Outcome:
    request = DoseRequest(patient_files(options), options.output, recalculation_options(options), dvh_options(options))
    return dose(request, caller)


def dose(request: DoseRequest, caller: Caller) -> Outcome:
    """Calculate the same beams on a CT and on its synthetic CT, and compare the doses."""
    from ..io.structures import structures_of
    from ..workflows.dose import recalculate

    patient = request.patient
    if request.output:
        check_volume_outputs(_dose_files(request.output), [patient.sct, patient.ct])
    comparison = recalculate(
        patient.sct,
        patient.ct,
        structures_of(patient.structures or ()),
        progress=caller.progress,
        **asdict(request.recalculation),
        **comparison_keywords(request.dvh),
    )
    if request.output:
        _save_doses(comparison, request.output, caller)
        _save(comparison, request.output)
    return _outcome(comparison, caller)


def _dose_files(folder: Path) -> list[Path]:
    return [folder / "dose-ct.nrrd", folder / "dose-sct.nrrd"]


def _save_doses(comparison: "DoseComparison", folder: Path, caller: Caller) -> None:
    from ..io.stamps import set_origin
    from ..io.volumes import write_volume

    for file, calculated in zip(_dose_files(folder), comparison.doses, strict=True):
        set_origin(calculated.image, calculated.origin)
        write_volume(calculated.image, file)
    if caller.is_slicer:  # It shows each dose over the image as that lay during the calculation.
        for name, image in comparison.moved_images.items():
            write_volume(image, folder / f"moved-{name}.nrrd", compress=False)


DOSE = Command("dose", "Calculate the same beams on a CT and its synthetic CT.", _add_dose_options, _run_dose)


def comparison_keywords(options: DvhOptions) -> dict[str, Any]:
    """The options as the keywords that the workflows `dvh` and `recalculate` both take."""
    from ..dose.gamma import Criteria

    return {"metrics": options.metrics, "criteria": Criteria(**asdict(options.gamma))}


def _save(comparison: "DoseComparison", folder: Path) -> None:
    comparison.save_tables(folder)
    comparison.save_maps(folder)


def _outcome(comparison: "DoseComparison", caller: Caller) -> Outcome:
    table = comparison.table()
    data = comparison.as_json()
    if caller.is_slicer:  # It makes its own table and charts.
        levels, cumulative = comparison.curves()
        _, differential = comparison.curves(differential=True)
        data |= {"table": table, "levels": levels.tolist(), "curves": [cumulative.tolist(), differential.tolist()]}
    rows = []
    for structure, metric, *numbers in table:
        columns = "".join(number.rjust(_NUMBER_WIDTH) for number in numbers)
        rows.append((structure, metric.ljust(_METRIC_WIDTH) + columns))
    return Outcome([*rows, *comparison.conditions(), *comparison.origin.rows()], data)
