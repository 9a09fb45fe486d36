"""`mr2ct predict` for every case of a cohort. For one patient, see `Model.synthesize`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..cohort.quality import file_name_for
from ..core.cluster import run_jobs
from ..core.errors import UserError
from ..core.progress import Progress
from ..io.cohort import Case, read_cohort
from ..io.tables import write_table
from ..io.volumes import write_volume
from ..model.model import Model
from ..model.prediction import Prediction


@dataclass(frozen=True)
class _Predictor:
    """One case's job. It is a class, and not a closure, so that it can be sent to a cluster."""

    model: Model
    override: bool

    def __call__(self, case: Case, progress: Progress) -> Prediction | UserError:
        try:
            return self.model.synthesize(case.inputs, override=self.override, progress=progress)
        except UserError as error:  # Returned, so that the other cases go on.
            return error


def predict_cohort(
    model: Model,
    cohort: str | Path,
    folder: str | Path,
    dicom: bool = False,
    override: bool = False,
    series: Sequence[str] = (),
    progress: Progress | None = None,
    scheduler: str | None = None,
) -> dict[str, str]:
    """Make the synthetic image of every case. One that fails does not stop the others.

    Args:
        model: From `train` or `load_model`.
        cohort: A folder of cases, a folder of DICOM exports, or a CSV file of paths.
        folder: Gets CASE/sct.nii.gz for each case, and predictions.csv, which lists them all.
        dicom: Whether to write a CT series into CASE/sct/ instead.
        override: Whether to accept scans that the checks refuse.
        series: Numbers or parts of descriptions, to choose among a patient's DICOM series.
        progress: Follows the work, gets each finding as a note, and can cancel.
        scheduler: The address of a Dask cluster to work on.

    Returns:
        Why each failed case did, by its name.

    Raises:
        UserError: The cohort cannot be read, or the table cannot be written.
    """
    progress = progress or Progress()
    folder = Path(folder)
    found = read_cohort(Path(cohort).absolute(), model.card.recipe.inputs, None, series)
    failures = dict(found.faults)
    rows = []
    for case, result in run_jobs(_Predictor(model, override), found.cases, scheduler, progress):
        try:
            if isinstance(result, UserError):
                raise result
            remarks = _write(result, folder / file_name_for(case.name), dicom)
        except UserError as error:
            failures[case.name] = str(error)
            continue
        rows.append((case.name, "done", " ".join(remarks)))
        for remark in remarks:
            progress.note(f"{case.name}: {remark}")
    rows += [(name, "failed", reason) for name, reason in failures.items()]
    write_table(folder / "predictions.csv", [("case", "result", "remarks"), *sorted(rows)])
    return failures


def _write(prediction: Prediction, folder: Path, dicom: bool) -> list[str]:
    """Returns what the user should know of the image."""
    if dicom:
        return prediction.flags + prediction.export_dicom(folder / "sct")
    write_volume(prediction.image, folder / "sct.nii.gz")
    return prediction.flags
