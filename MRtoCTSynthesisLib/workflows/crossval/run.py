"""Cross-validation that keeps each finished fold, and so resumes."""

import dataclasses
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ... import __version__
from ...cohort.digests import image_digest
from ...cohort.preparation import prepare_cohort
from ...cohort.survey import read_case
from ...core.cluster import run_jobs
from ...core.errors import UserError
from ...core.geometry import Grid, voxels_of
from ...core.parallel import parallel_map, using_threads
from ...core.progress import Progress
from ...io.atomic import check_writable, whole_output
from ...io.cohort import Case
from ...io.dicom.files import patient_of
from ...io.dicom.volume import source_header
from ...io.volumes import read_volume
from ...methods import METHODS
from ...reporting.quality import picture_writer
from ..train import check_options, checked_names, find_cases
from .fold import CaseResult, Fold, Study, run_fold
from .report import FILES, REPORT, write_report
from .tables import CrossValidation
from .variants import parse_variants

_STORE = "folds"


def crossval(
    cohort: str | os.PathLike[str] | Sequence[Case],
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
    """Each of `methods` is written as in "forest" or "few=forest:paper,trees=5". Without `folds`, leave one out."""
    progress, folder, variants = progress or Progress(), Path(folder), parse_variants(methods)
    abouts = [METHODS[variant.method] for variant in variants]
    names = checked_names(inputs, target, all(about.adapts for about in abouts))
    check_options(seed, alignment)
    if folds is not None and folds < 2:
        raise UserError(f"Cross-validation takes at least 2 folds, not {folds}.")
    _check_folder(folder, cohort)
    study = Study(names, target, "none" if aligned else alignment, seed, structure)
    further = dict.fromkeys([*[structure] * bool(structure), *(name for one in abouts for name in one.further_files)])
    found = find_cases(cohort, names, target, series, list(further))
    if len({case.name for case in found.cases}) < len(found.cases):
        raise UserError("Two cases have the same name. Give each a name of its own.")
    with using_threads(threads):
        # Only the verdict on each case is kept. It depends on that case's own images.
        quality = prepare_cohort(
            found, names, target, study.alignment, folder / "qc", progress.part(0.05), picture_writer(folder / "qc")
        ).quality
        cases = [case for case, one in zip(found.cases, quality, strict=True) if not one.left_out]
        contents, identities = zip(
            *parallel_map(lambda case: _fingerprints(case, study), cases, at_once=4), strict=True
        )
        fold_of, jobs = _assign_folds(identities, folds, seed), []
        for variant in variants:
            for number in range(max(fold_of) + 1):
                held = [own == number for own in fold_of]
                training, tested = ([c for c, out in zip(cases, held, strict=True) if out == side] for side in (0, 1))
                key = _digest(__version__, study, variant.method, variant.settings, contents, held)
                jobs.append(Fold(study, variant, training, tested, key))
        done = _run(jobs, folder / _STORE, scheduler, progress.part(0.95))
    results = {
        variant.label: sorted(
            (result for job in jobs if job.variant is variant for result in done[job.key]), key=lambda one: one.case
        )
        for variant in variants
    }
    left_out = {one.name: one.left_out for one in quality if one.left_out}
    outcome = CrossValidation(results, {case.name: 1 + own for case, own in zip(cases, fold_of, strict=True)}, left_out)
    write_report(folder, outcome, study, variants)
    progress.finish()
    return outcome


def _check_folder(folder: Path, cohort: object) -> None:
    """Only the files of an earlier run may be replaced."""
    table = Path(cohort).resolve() if isinstance(cohort, str | os.PathLike) else None
    for path in (folder / name for name in FILES):
        if path.exists() and (path.resolve() == table or not (folder / _STORE).is_dir()):
            raise UserError(f"{path} would be replaced. Give a new folder for the results.")
    check_writable(folder / REPORT)


def _fingerprints(case: Case, study: Study) -> tuple[str, set[str]]:
    """A hash of all that the case holds, and the marks by which its patient can be known in another case."""
    images, mask = read_case(case, (*study.inputs, study.target))
    everything = [*images, *filter(None, [mask]), *map(read_volume, case.further.values())]
    parts = [(hashlib.sha256(voxels_of(one).data).hexdigest(), Grid.of(one).corners().round(3)) for one in everything]
    patients = {patient_of(header) for header in map(source_header, images) if header is not None}
    return _digest(case.name, list(case.further), parts), (patients - {""}) | set(map(image_digest, images))


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def _assign_folds(identities: Sequence[set[str]], folds: int | None, seed: int) -> list[int]:
    """Cases that share a scan or a patient ID are one patient, and are held out together."""
    patient = list(range(len(identities)))
    for case, marks in enumerate(identities):
        same = {patient[other] for other in range(case + 1) if marks & identities[other]}
        patient = [min(same) if own in same else own for own in patient]
    patients = sorted(set(patient))
    if len(patients) < (folds or 2):
        raise UserError(f"{folds or 2} folds need as many patients, and {len(patients)} can be used.")
    order = (
        np.arange(len(patients)) if folds is None else np.random.default_rng(seed).permutation(len(patients)) % folds
    )
    return [int(order[patients.index(own)]) for own in patient]


def _run(jobs: Sequence[Fold], store: Path, scheduler: str | None, progress: Progress) -> dict[str, list[CaseResult]]:
    done = {job.key: results for job in jobs if (results := _recall(store / f"{job.key}.json"))}
    todo = list({job.key: job for job in jobs if job.key not in done}.values())
    if done:
        progress.note(f"{len(done)} of {len(done) + len(todo)} folds were done before, and are kept.")
    for job, results in run_jobs(run_fold, todo, scheduler, progress):
        with whole_output(store / f"{job.key}.json") as temporary:
            temporary.write_text(json.dumps([dataclasses.asdict(result) for result in results]), encoding="utf-8")
        done[job.key] = results
        progress.note(f"{job.variant.label}: tested on {', '.join(case.name for case in job.tested)}.")
    return done


def _recall(path: Path) -> list[CaseResult]:
    try:
        return [CaseResult(**entry) for entry in json.loads(path.read_text(encoding="utf-8"))]
    except (OSError, ValueError, TypeError):
        return []
