"""The commands that make a synthetic CT and send it to a planning system: predict and export."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import UserError
from .command import Caller, Command, Outcome
from .options import add_output, add_scheduler, add_series, optional_path
from .outputs import check_volume_outputs
from .request_options import ExportOptions, PredictOptions
from .requests import ExportRequest, PredictRequest

if TYPE_CHECKING:
    from ..core.structures import Structure
    from ..io.dicom.identity import NewPatient


def _add_predict_options(command: ArgumentParser) -> None:
    command.add_argument("model", type=Path)
    command.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="an image for each of the model's inputs, or a cohort"
    )
    add_output(command, "OUT", "a file; a folder for DICOM or a cohort")
    command.add_argument("--dicom", action="store_true", help="write a CT series for a planning system")
    command.add_argument("--override", action=BooleanOptionalAction, help="accept an input that is refused")
    add_series(command)
    add_scheduler(command)
    _add_dicom_options(command)
    command.add_argument("--uncertainty", type=Path, metavar="FILE", help="also write how large the error may be")


def _run_predict(options: Namespace, caller: Caller) -> Outcome:
    request = PredictRequest(
        model=options.model,
        inputs=tuple(options.inputs),
        output=options.output,
        uncertainty=options.uncertainty,
        options=PredictOptions(bool(options.override), tuple(options.series), options.scheduler),
        dicom=options.dicom,
        export=_export_options(options),
    )
    return predict(request, caller)


def predict(request: PredictRequest, caller: Caller) -> Outcome:
    """Make and write the synthetic image of one patient, or of each case of a cohort."""
    from ..io.cohort import is_cohort

    if len(request.inputs) == 1 and is_cohort(request.inputs[0]):
        return _predict_cohort(request, caller)
    return _predict_patient(request, caller)


def _predict_patient(request: PredictRequest, caller: Caller) -> Outcome:
    from ..io.volumes import write_volume
    from ..model.model import load_model

    _check_for_one_patient(request)
    structures = _structures(request.export)
    # The notes are the findings, which the rows list too. Slicer shows no rows, so it still gets the notes.
    progress = caller.progress if caller.is_slicer else caller.progress.silent()
    prediction = load_model(request.model).synthesize(
        request.inputs,
        uncertainty=request.uncertainty is not None,
        override=request.options.override,
        series=request.options.series,
        progress=progress,
    )
    rows = [("Synthetic image", str(request.output))]
    if request.dicom:
        remarks = prediction.export_dicom(request.output, _new_patient(request.export), structures)
        rows += _as_notes(remarks)
    else:
        write_volume(prediction.image, request.output, compress=caller.wants_compression)
    if request.uncertainty is not None:
        write_volume(prediction.uncertainty, request.uncertainty, compress=caller.wants_compression)
        rows.append(("Uncertainty", str(request.uncertainty)))
    rows += prediction.origin.rows()
    return Outcome(rows, prediction.origin.as_json())


def _check_for_one_patient(request: PredictRequest) -> None:
    from ..io.atomic import check_new_folder

    if request.options.scheduler:
        raise UserError("A scheduler shares out the cases of a cohort. For one patient, leave it out.")
    image_file = None if request.dicom else request.output
    check_volume_outputs([image_file, request.uncertainty], request.inputs)
    if request.dicom:
        check_new_folder(request.output)
    elif request.export != ExportOptions():
        raise UserError("Structures and the patient's name go only into DICOM. Add --dicom.")


def _predict_cohort(request: PredictRequest, caller: Caller) -> Outcome:
    from ..io.atomic import check_writable
    from ..io.volumes import volume_suffix
    from ..model.model import load_model
    from ..workflows.predict import predict_cohort

    cohort = request.inputs[0]
    if volume_suffix(request.output) or request.uncertainty or request.export != ExportOptions():
        raise UserError(
            f"{cohort} holds a cohort, which takes a folder as its output, and no options that belong to "
            "one patient. For one patient, give their MR."
        )
    table = request.output / "predictions.csv"
    check_writable(table)
    failures = predict_cohort(
        load_model(request.model),
        cohort,
        request.output,
        dicom=request.dicom,
        override=request.options.override,
        series=request.options.series,
        progress=caller.progress,
        scheduler=request.options.scheduler,
    )
    if failures:
        reasons = " ".join(f"[{name}] {reason}" for name, reason in failures.items())
        raise UserError(f"{len(failures)} case(s) failed; any others are done, as {table} shows. {reasons}")
    return Outcome([("Synthetic images", str(request.output)), ("Table", str(table))])


PREDICT = Command("predict", "Make a synthetic CT.", _add_predict_options, _run_predict)


def _add_export_options(command: ArgumentParser) -> None:
    command.add_argument("sct", type=Path)
    add_output(command, "FOLDER")
    command.add_argument("--source", type=optional_path, metavar="MR", help="the DICOM MR that it was made from")
    _add_dicom_options(command)


def _run_export(options: Namespace, caller: Caller) -> Outcome:
    return export(ExportRequest(options.sct, options.output, options.source, _export_options(options)), caller)


def export(request: ExportRequest, caller: Caller) -> Outcome:
    """Write a synthetic CT as a DICOM series. Its findings and the remarks on the export are the notes."""
    from ..io.volumes import read_volume
    from ..model.prediction import Prediction

    source = read_volume(request.source, "MR") if request.source else None
    prediction = Prediction(read_volume(request.sct), source)
    remarks = prediction.export_dicom(request.output, _new_patient(request.options), _structures(request.options))
    rows = [("DICOM series", str(request.output)), *_as_notes(prediction.flags), *_as_notes(remarks)]
    return Outcome(rows, {"remarks": remarks})


EXPORT = Command("export", "Write a synthetic CT as a DICOM series.", _add_export_options, _run_export)


def _add_dicom_options(command: ArgumentParser) -> None:
    group = command.add_argument_group("DICOM export", "An MR that is not DICOM needs all three patient options.")
    group.add_argument("--structures", type=Path, help="bring these along as an RTSTRUCT")
    group.add_argument("--patient-name", default="", metavar="FAMILY^GIVEN")
    group.add_argument("--patient-id", default="", metavar="ID")
    group.add_argument("--patient-position", default="", metavar="HFS", help="HFS, FFS, HFP, FFP and so on")


def _export_options(options: Namespace) -> ExportOptions:
    return ExportOptions(options.structures, options.patient_name, options.patient_id, options.patient_position)


def _new_patient(options: ExportOptions) -> "NewPatient | None":
    from ..io.dicom.identity import NewPatient

    given = (options.patient_name, options.patient_id, options.patient_position)
    return NewPatient(*given) if any(given) else None


def _structures(options: ExportOptions) -> "list[Structure]":
    from ..io.structures import structures_of

    return structures_of(options.structures or ())


def _as_notes(texts: Iterable[str]) -> list[tuple[str, str]]:
    return [("Note", text) for text in texts]
