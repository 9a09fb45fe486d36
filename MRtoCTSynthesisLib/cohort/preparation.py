"""Preparing a whole cohort for training: checks, alignment, and the space that the patients share."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from .. import __version__
from ..core.errors import UserError
from ..core.geometry import Grid, resample, voxels_of
from ..core.parallel import parallel_map
from ..core.progress import Progress
from ..io.cache import recall, remember
from ..io.cohort import Cohort
from ..io.volumes import read_volume
from ..preprocessing.couch import without_couch
from ..preprocessing.prepare import PreparedCase, add_target, prepare_scan
from ..preprocessing.recipe import Recipe
from ..registration.common_space import find_common_space
from ..registration.register import Alignment, check_alignment, register
from .checks import check_inputs_in_line
from .quality import CaseQuality, write_summary
from .survey import Survey, read_case, repeated_scans, survey_case

_FINEST_MM = 0.95
_NOT_ALIGNED_MM = 5.0
_AT_ONCE = 4  # Cases whose whole scans are in memory together.

Draw = Callable[[CaseQuality, PreparedCase, Recipe], None]  # Saves a case's picture.


@dataclass(frozen=True)
class PreparedCohort:
    recipe: Recipe
    cases: list[PreparedCase]
    template: sitk.Image | None
    digests: list[str]
    quality: list[CaseQuality]


def prepare_cohort(
    cohort: Cohort,
    inputs: tuple[str, ...],
    target: str,
    alignment: str,
    qc_folder: Path | None,
    progress: Progress,
    draw: Draw | None = None,
) -> PreparedCohort:
    """`alignment` is "none" for pairs that already lie on one another."""
    names = (*inputs, target)
    surveys = parallel_map(
        lambda case: survey_case(case, names), cohort.cases, progress.part(0.15, "Checking"), _AT_ONCE
    )
    usable = _report_faults(cohort, surveys, progress)
    spacing = np.maximum(np.median([survey.spacing for survey in usable], axis=0), _FINEST_MM)
    recipe = Recipe(inputs, target, tuple(spacing.round(3).tolist()), alignment=alignment)
    recipe = replace(recipe, between_mrs=not recipe.target_is_ct)

    def prepare(survey: Survey) -> tuple[PreparedCase | None, CaseQuality]:
        quality = CaseQuality(survey.case.name, survey.left_out, survey.remarks)
        try:
            return (None if survey.left_out else _prepare(survey, recipe, quality, draw)), quality
        except UserError as error:
            quality.left_out = str(error)
            return None, quality

    step = "Preparing" if alignment == "none" else "Aligning"
    cases, quality = zip(*parallel_map(prepare, surveys, progress.part(0.8, step), _AT_ONCE), strict=True)
    if qc_folder is not None:
        write_summary(qc_folder, quality)
    kept = [(survey, case) for survey, case, one in zip(surveys, cases, quality, strict=True) if not one.left_out]
    if not kept:
        raise UserError(f"No case can be used. {_listed([(one.name, one.left_out) for one in quality])}")
    for survey, one in zip(surveys, quality, strict=True):
        if one.left_out and not survey.left_out:
            progress.note(f"{one.name} is left out. {one.left_out}")
    kvps = sorted({survey.kvp for survey, _ in kept if survey.kvp})
    if len(kvps) > 1:
        progress.note(f"The CTs mix {', '.join(f'{kvp:g}' for kvp in kvps)} kVp, and bone has other HU at each.")
    scans, template = find_common_space([case.scan for _, case in kept])
    progress.finish()
    return PreparedCohort(
        replace(recipe, common_space=template is not None, kvp=kvps[0] if len(kvps) == 1 else None),
        [replace(case, scan=scan) for (_, case), scan in zip(kept, scans, strict=True)],
        template,
        [digest for survey, _ in kept for digest in survey.digests],
        list(quality),
    )


def _report_faults(cohort: Cohort, surveys: Sequence[Survey], progress: Progress) -> list[Survey]:
    unreadable = cohort.faults + [(survey.case.name, survey.error) for survey in surveys if survey.error]
    unfit = [(survey.case.name, survey.left_out) for survey in surveys if survey.left_out]
    if unreadable or len(unfit) == len(surveys):
        raise UserError(f"Mend or remove these cases. {_listed(unreadable + unfit)}")
    for name, reason in unfit:
        progress.note(f"{name} is left out. {reason}")
    for remark in [f"{one.case.name}: {remark}" for one in surveys for remark in one.remarks] + repeated_scans(surveys):
        progress.note(remark)
    return [survey for survey in surveys if not survey.left_out]


def _listed(faults: Sequence[tuple[str, str]]) -> str:
    return " ".join(f"[{name}] {fault[:1].upper()}{fault[1:]}" for name, fault in faults)


def _prepare(survey: Survey, recipe: Recipe, quality: CaseQuality, draw: Draw | None) -> PreparedCase:
    (*inputs, target), mask = read_case(survey.case, (*recipe.inputs, recipe.target))
    scan = prepare_scan(inputs, recipe)
    target = without_couch(target) if recipe.target_is_ct else target
    objections = [finding.sentence for finding in check_inputs_in_line(scan, recipe.inputs)]
    if recipe.alignment == "none":
        alignment, apart = check_alignment(inputs[0], target)
        if alignment.failed or apart > _NOT_ALIGNED_MM:
            objections.append(f"Its {recipe.target} does not lie on its MR, though it was said to be aligned.")
    else:
        alignment = cached_alignment(inputs[0], target, recipe.alignment)
        if alignment.failed:
            objections.append(
                f"Its {recipe.target} could not be aligned to its MR. Do both show the same part of one patient?"
            )
    quality.score, quality.alignment, quality.left_out = alignment.score, alignment.describe(), " ".join(objections)
    case = add_target(scan, inputs[0], target, mask, recipe, alignment.quick_transform(scan.grid))
    further = {name: read_volume(source) for name, source in survey.case.further.items()}
    case = replace(case, further={name: resample(one, scan.grid, nearest=True) for name, one in further.items()})
    if draw is not None:
        draw(quality, case, recipe)
    if not (quality.left_out or voxels_of(case.mask).any()):
        raise UserError("Its mask does not overlap the body in the MR.")
    return case


def cached_alignment(fixed: sitk.Image, moving: sitk.Image, kind: str) -> Alignment:
    digest = hashlib.sha256(f"{__version__} {kind}".encode())
    for image in (fixed, moving):
        digest.update(Grid.of(image).corners().round(3).tobytes())
        digest.update(str(image.GetSize()).encode() + voxels_of(image).dtype.str.encode())
        digest.update(voxels_of(image).data)
    if (arrays := recall(digest.hexdigest())) is not None:
        return Alignment.from_arrays(arrays)
    alignment = register(fixed, moving, kind)
    remember(digest.hexdigest(), alignment.arrays())
    return alignment
