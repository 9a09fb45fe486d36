"""Predicting for every case of a cohort."""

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
    model: Model
    override: bool

    def __call__(self, case: Case, progress: Progress) -> Prediction | str:
        """The prediction, or why there is none."""
        try:
            return self.model.synthesize(case.inputs, override=self.override, progress=progress)
        except UserError as error:
            return str(error)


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
    """Writes CASE/sct.nii.gz or CASE/sct/ for each case, and predictions.csv. Returns why each failed case did."""
    progress, folder = progress or Progress(), Path(folder)
    found = read_cohort(Path(cohort).absolute(), model.card.recipe.inputs, None, series)
    failures, rows = dict(found.faults), []
    for case, result in run_jobs(_Predictor(model, override), found.cases, scheduler, progress):
        try:
            remarks = _write(result, folder / file_name_for(case.name), dicom)
        except UserError as error:
            failures[case.name] = str(error)
        else:
            rows.append((case.name, "done", " ".join(remarks)))
            for remark in remarks:
                progress.note(f"{case.name}: {remark}")
    rows += [(name, "failed", reason) for name, reason in failures.items()]
    write_table(folder / "predictions.csv", [("case", "result", "remarks"), *sorted(rows)])
    return failures


def _write(result: Prediction | str, place: Path, dicom: bool) -> list[str]:
    if isinstance(result, str):
        raise UserError(result)
    if dicom:
        return result.flags + result.export_dicom(place / "sct")
    write_volume(result.image, place / "sct.nii.gz")
    return result.flags
