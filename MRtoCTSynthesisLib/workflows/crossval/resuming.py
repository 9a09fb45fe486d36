"""Running the folds and saving each as it finishes, so that an interrupted cross-validation resumes."""

import json
from collections.abc import Sequence
from pathlib import Path

from ...core.cluster import run_jobs
from ...core.progress import Progress
from ...evaluation.case_result import CaseResult
from ...io.atomic import whole_output
from .fold import Fold, run_fold

FOLDS_FOLDER = "folds"


def run_or_resume(
    folds: Sequence[Fold], folder: Path, scheduler: str | None, progress: Progress
) -> dict[str, list[CaseResult]]:
    """Run the folds that have not been run before.

    Args:
        folds: Those of all methods.
        folder: The results folder.
        scheduler: The address of a Dask scheduler, or None to work here.
        progress: Follows the work, and gets a note for each fold.

    Returns:
        For the key of each fold, the results of its held-out cases.
    """
    done = {}
    to_run = {}  # By key, because two labels may stand for the same settings.
    for fold in folds:
        saved = _load(_path_of(fold, folder))
        if saved:
            done[fold.key] = saved
        else:
            to_run[fold.key] = fold
    if done:
        progress.note(f"{len(done)} of {len(done) + len(to_run)} folds were done before, and are kept.")

    for fold, results in run_jobs(run_fold, list(to_run.values()), scheduler, progress):
        _save(_path_of(fold, folder), results)
        done[fold.key] = results
        progress.note(f"{fold.variant.label}: tested on {', '.join(case.name for case in fold.held_out)}.")
    return done


def _path_of(fold: Fold, folder: Path) -> Path:
    return folder / FOLDS_FOLDER / f"{fold.key}.json"


def _save(path: Path, results: Sequence[CaseResult]) -> None:
    text = json.dumps([result.as_json() for result in results])
    with whole_output(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def _load(path: Path) -> list[CaseResult]:
    """The saved results. There are none if the file is missing, damaged or in another version's form."""
    try:
        entries = json.loads(path.read_text(encoding="utf-8"))
        return [CaseResult.from_json(entry) for entry in entries]
    except (OSError, KeyError, TypeError, ValueError):
        return []
