"""A whole cross-validation: checking the cohort, planning the folds, running them and collecting their results."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ... import __version__
from ...cohort.cases import NO_ALIGNMENT, CohortSource, Pairing, find_cases
from ...cohort.digests import digest_of_values
from ...cohort.folds import FEWEST_FOLDS, Fingerprint, assign_folds
from ...cohort.preparation import screen_cohort
from ...core.errors import UserError
from ...core.parallel import using_threads
from ...core.progress import Progress
from ...evaluation.case_result import CaseResult
from ...io.cohort import Case, Cohort
from ...methods import METHODS
from ...reporting.crossval_tables import CrossValidation
from ..train import check_options, checked_names, quality_output
from .fold import Fold, Study
from .report import check_results_folder, write_results
from .resuming import run_or_resume
from .variants import Variant, parse_variants

_SCREENING_SHARE = 0.05  # Of the progress. The rest is for the folds.


class _Screening(NamedTuple):
    """What a cross-validation keeps of quality control."""

    cases: list[Case]  # Those that can be used.
    fingerprints: list[Fingerprint]  # One for each of them.
    left_out: dict[str, str]  # For the name of each of the others, the reason.


def crossval(
    cohort: CohortSource,
    folder: str | Path,
    methods: Sequence[str] = ("forest",),
    *,
    folds: int | None = None,
    aligned: bool = False,
    alignment: str = "bspline",
    inputs: Sequence[str] = ("mr",),
    target: str = "ct",
    series: Sequence[str] = (),
    structure: str = "gtv",
    seed: int = 0,
    scheduler: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> CrossValidation:
    """Compare methods on patients that they never saw.

    The patients are divided into folds. For each fold and method, a model is trained on all other patients and
    scored on those of the fold. Cases that share a scan or a DICOM patient ID are held out together. Finished folds
    are saved, so the same call resumes after an interruption; a changed image or setting is redone.

    Args:
        cohort: A folder with a folder for each case, a folder of DICOM exports, a CSV file of paths, or a list
            of `Case`.
        folder: For the results: report.html, its tables as CSV, the finished folds and a picture of each case.
        methods: Each is written as [LABEL=]METHOD[:PRESET,setting=value,...], such as "atlas" or
            "few=forest:paper,trees=5".
        folds: How many, from 2 to the number of patients. By default each patient is held out in turn.
        aligned: Whether each target already lies on its MR. That is still checked.
        alignment: Otherwise, how it is registered to its MR: "rigid", "affine" or "bspline".
        inputs: The names of the images to learn from, as a list or as one text with commas.
        target: The name of the image to learn. Only one that is named "ct" is in HU.
        series: Numbers or parts of descriptions, to choose among a patient's DICOM series.
        structure: The name of a mask. In each case that has it, beams are fitted to it, and the doses on the
            synthetic and the real CT are compared. Empty for no doses.
        seed: Of the division into folds and of every training, 0 or more.
        scheduler: The address of a Dask scheduler, whose workers then run the folds. By default they run here.
        threads: How many to use on this machine. By default, one for each core.
        progress: Follows the work, gets a note for each fold and each case that is left out, and can cancel.

    Returns:
        The result of each method on each case, with the tables that sum them up.

    Raises:
        UserError: An option is wrong, a case is incomplete or cannot be read, too few patients can be used, or the
            results would replace other files.
        Cancelled: `progress` was cancelled.

    Example:
        Two coarse phantoms, and settings that make it quick rather than good:

        >>> import tempfile
        >>> from MRtoCTSynthesisLib import Case
        >>> from MRtoCTSynthesisLib.phantoms import head_phantom
        >>> heads = {f"head{seed}": head_phantom(seed, (3, 3, 3)) for seed in (1, 2)}
        >>> cases = [Case(name, [head.mr], head.ct) for name, head in heads.items()]
        >>> methods = ["quick=forest:samples=3000,trees=4,filter_steps=20"]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     outcome = crossval(cases, folder, methods, aligned=True)
        >>> outcome.fold_of
        {'head1': 1, 'head2': 2}
        >>> list(outcome.values("quick", "MAE (HU)"))
        ['head1', 'head2']
    """
    progress = progress or Progress()
    folder = Path(folder)
    variants = parse_variants(methods)
    input_names = checked_names(inputs, target, all(METHODS[variant.method].adapts for variant in variants))
    check_options(seed, alignment)
    if folds is not None and folds < FEWEST_FOLDS:
        raise UserError(f"Cross-validation takes at least {FEWEST_FOLDS} folds, not {folds}.")
    check_results_folder(folder, cohort)

    pairing = Pairing(input_names, target, NO_ALIGNMENT if aligned else alignment)
    study = Study(pairing, seed, structure)
    found = find_cases(cohort, pairing, series, _further_files(structure, variants))
    if len({case.name for case in found.cases}) < len(found.cases):
        raise UserError("Two cases have the same name. Give each a name of its own.")

    with using_threads(threads):
        screening = _screen(found, pairing, folder / "qc", progress.part(_SCREENING_SHARE))
        fold_numbers = assign_folds(screening.fingerprints, folds, seed)
        fold_of = {case.name: number for case, number in zip(screening.cases, fold_numbers, strict=True)}
        planned = _plan_folds(study, variants, screening, fold_of)
        finished = run_or_resume(planned, folder, scheduler, progress.part(1 - _SCREENING_SHARE))

    outcome = CrossValidation(_results_by_label(planned, finished), fold_of, screening.left_out)
    write_results(folder, outcome, study, variants)
    progress.finish()
    return outcome


def _further_files(structure: str, variants: Sequence[Variant]) -> list[str]:
    """The names of the files that are wanted of a case besides its scans and its mask, each once."""
    names = [structure] if structure else []
    for variant in variants:
        names += METHODS[variant.method].further_files
    return list(dict.fromkeys(names))


def _screen(cohort: Cohort, pairing: Pairing, qc_folder: Path, progress: Progress) -> _Screening:
    """Find the cases that can be used. Their prepared images are dropped, because each fold must prepare its own."""
    _, screened = screen_cohort(cohort, pairing, quality_output(qc_folder), progress, with_fingerprints=True)
    progress.finish()
    return _Screening(
        cases=[case.survey.case for case in screened if case.quality.is_used],
        fingerprints=[case.fingerprint for case in screened if case.fingerprint is not None],
        left_out={case.quality.name: case.quality.left_out for case in screened if not case.quality.is_used},
    )


def _plan_folds(
    study: Study, variants: Sequence[Variant], screening: _Screening, fold_of: Mapping[str, int]
) -> list[Fold]:
    """Make a job of every fold of every method."""
    contents = [fingerprint.content for fingerprint in screening.fingerprints]
    planned = []
    for variant in variants:
        for number in sorted(set(fold_of.values())):
            training = [case for case in screening.cases if fold_of[case.name] != number]
            held_out = [case for case in screening.cases if fold_of[case.name] == number]
            held_out_names = [case.name for case in held_out]
            key = digest_of_values(__version__, study, variant.method, variant.settings, contents, held_out_names)
            planned.append(Fold(study, variant, training, held_out, key))
    return planned


def _results_by_label(planned: Sequence[Fold], finished: Mapping[str, list[CaseResult]]) -> dict[str, list[CaseResult]]:
    """Gather each method's results from its folds, in the order of the cases' names."""
    by_label: dict[str, list[CaseResult]] = {}
    for fold in planned:
        by_label.setdefault(fold.variant.label, []).extend(finished[fold.key])
    for results in by_label.values():
        results.sort(key=lambda result: result.case)
    return by_label
