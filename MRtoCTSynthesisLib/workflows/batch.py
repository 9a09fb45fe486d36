"""Predicting for every case of a cohort."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import UserError
from ..io.cohort import read_cohort
from ..io.tables import write_table
from ..io.volumes import write_volume
from ..progress import Progress
from .model import Model
from .quality import file_name_for


def predict_cohort(
    model: Model,
    cohort: str | Path,
    folder: str | Path,
    dicom: bool = False,
    override: bool = False,
    series: Sequence[str] = (),
    progress: Progress | None = None,
) -> dict[str, str]:
    """Writes CASE/sct.nii.gz or CASE/sct/ for each case, and predictions.csv. Returns why each failed case did."""
    progress, folder = progress or Progress(), Path(folder)
    found = read_cohort(cohort, model.card.recipe.inputs, None, series)
    failures, rows = dict(found.faults), []
    for case in found.cases:
        part, place = progress.part(1 / len(found.cases), case.name), folder / file_name_for(case.name)
        try:
            result = model.synthesize(case.inputs, override=override, progress=part.silent())
            remarks = result.export_dicom(place / "sct") if dicom else []
            if not dicom:
                write_volume(result.image, place / "sct.nii.gz")
        except UserError as error:
            failures[case.name] = str(error)
        else:
            rows.append((case.name, "done", " ".join(result.flags + remarks)))
            for remark in result.flags + remarks:
                progress.note(f"{case.name}: {remark}")
        part.finish()
    rows += [(name, "failed", reason) for name, reason in failures.items()]
    write_table(folder / "predictions.csv", [("case", "result", "remarks"), *sorted(rows)])
    return failures
