"""Preparing a whole cohort for training: checks, alignment, and the space that the patients share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import resample, voxels_of
from ..core.parallel import parallel_map
from ..core.progress import Progress
from ..io.cohort import Cohort
from ..io.volumes import read_volume
from ..preprocessing.couch import without_couch
from ..preprocessing.prepare import PreparedCase, add_target, prepare_scan
from ..preprocessing.recipe import Recipe
from ..registration.common_space import find_common_space
from .alignment import align_target
from .case_findings import CaseFinding, CaseKind, leaves_out
from .cases import CASES_AT_ONCE, Pairing, read_case
from .checks import check_inputs_in_line
from .folds import Fingerprint, take_fingerprint
from .quality import CaseQuality, write_summary
from .survey import Survey, left_out_note, list_faults, survey_cohort

_FINEST_SPACING_MM = 0.95  # Of the working grid, however fine the scans are.
# Shares of the progress. The rest is for finding the common space.
_SURVEY_SHARE = 0.15
_PREPARATION_SHARE = 0.8

Draw = Callable[[CaseQuality, PreparedCase, Recipe], None]  # Saves a case's picture.


@dataclass(frozen=True)
class QualityOutput:
    """Where the results of quality control are saved.

    Attributes:
        folder: Gets the table of all cases. None for no table.
        draw: Is called with each case that could be prepared. None for no pictures.
    """

    folder: Path | None = None
    draw: Draw | None = None


@dataclass(frozen=True)
class ScreenedCase:
    """One case, after quality control.

    Attributes:
        survey: The first look at it.
        quality: All that was found, and whether it is used.
        prepared: Its images on the working grid. None if it is left out.
        fingerprint: None if it is left out, or if none was asked for.
    """

    survey: Survey
    quality: CaseQuality
    prepared: PreparedCase | None = None
    fingerprint: Fingerprint | None = None


@dataclass(frozen=True)
class PreparedCohort:
    """All that a method learns from, and what a model remembers of it.

    Attributes:
        recipe: How the images were prepared.
        cases: Those that are used.
        template: Their average, if they share a common space.
        digests: The `image_digest` of each of their inputs and targets.
        quality: What was found in every case, also in those that are left out.
    """

    recipe: Recipe
    cases: list[PreparedCase]
    template: sitk.Image | None
    digests: list[str]
    quality: list[CaseQuality]


def prepare_cohort(cohort: Cohort, pairing: Pairing, output: QualityOutput, progress: Progress) -> PreparedCohort:
    """Check and prepare every case as `screen_cohort` does, and place those that are used in a common space."""
    recipe, screened = screen_cohort(cohort, pairing, output, progress)
    cases = [case.prepared for case in screened if case.prepared is not None]
    placed_scans, template = find_common_space([case.scan for case in cases])
    progress.finish()

    digests: list[str] = []
    for case in screened:
        if case.quality.is_used:
            digests += case.survey.digests
    return PreparedCohort(
        recipe=replace(recipe, common_space=template is not None),
        cases=[replace(case, scan=scan) for case, scan in zip(cases, placed_scans, strict=True)],
        template=template,
        digests=digests,
        quality=[case.quality for case in screened],
    )


def screen_cohort(
    cohort: Cohort, pairing: Pairing, output: QualityOutput, progress: Progress, with_fingerprints: bool = False
) -> tuple[Recipe, list[ScreenedCase]]:
    """Check every case, align it and put it on the working grid, and so find out which can be learned from.

    Args:
        cohort: The cases.
        pairing: Names their images, and says how to align them.
        output: Where to save the table and the pictures of quality control.
        progress: Follows the work, and gets a note for each case that is left out and for each remark.
        with_fingerprints: Whether to take each case's fingerprint too, while its images are in memory.

    Returns:
        How the images were prepared, and every case in the cohort's order.

    Raises:
        UserError: A case is incomplete or cannot be read, or no case can be used.
    """
    # Each case is read twice, on purpose. The working grid depends on all the surveys, and to keep the whole scans
    # until it is known would take memory in proportion to the cohort.
    surveys = survey_cohort(cohort, pairing, progress.part(_SURVEY_SHARE, "Checking"))
    recipe = _choose_recipe(surveys, pairing)
    preparer = _CasePreparer(pairing, recipe, output.draw, with_fingerprints)
    step = "Preparing" if pairing.already_aligned else "Aligning"
    screened = parallel_map(preparer.screen, surveys, progress.part(_PREPARATION_SHARE, step), CASES_AT_ONCE)

    if output.folder is not None:
        write_summary(output.folder, [case.quality for case in screened])
    _report_cases_left_out(screened, progress)
    used = [case.survey for case in screened if case.quality.is_used]
    return replace(recipe, kvp=_common_kvp(used, progress)), screened


def _choose_recipe(surveys: Sequence[Survey], pairing: Pairing) -> Recipe:
    """The working grid takes the median spacing of the cases that are fit."""
    median_spacing = np.median([survey.spacing for survey in surveys if survey.is_fit], axis=0)
    spacing = np.maximum(median_spacing, _FINEST_SPACING_MM)
    return Recipe(
        inputs=pairing.inputs,
        target=pairing.target,
        spacing=tuple(spacing.round(3).tolist()),
        alignment=pairing.alignment,
        between_mrs=not pairing.target_is_ct,
    )


@dataclass(frozen=True)
class _CasePreparer:
    """Does the work on a single case. It is the same for all, so threads share it."""

    pairing: Pairing
    recipe: Recipe
    draw: Draw | None
    with_fingerprint: bool

    def screen(self, survey: Survey) -> ScreenedCase:
        """Prepare a case that is fit. A fault leaves it out, and does not stop the others."""
        name = survey.case.name
        if not survey.is_fit:
            return ScreenedCase(survey, CaseQuality.of(name, survey.findings))
        try:
            return self._prepare(survey)
        except UserError as error:
            fault = CaseFinding(CaseKind.CANNOT_BE_PREPARED, str(error))
            return ScreenedCase(survey, CaseQuality.of(name, [*survey.findings, fault]))

    def _prepare(self, survey: Survey) -> ScreenedCase:
        images = read_case(survey.case, self.pairing)
        further = {name: read_volume(source) for name, source in survey.case.further.items()}
        fingerprint = take_fingerprint(survey, images, further) if self.with_fingerprint else None

        scan = prepare_scan(images.inputs, self.recipe)
        findings = [*survey.findings, *check_inputs_in_line(scan, self.pairing.inputs)]

        if self.pairing.target_is_ct:
            images = replace(images, target=without_couch(images.target))
        alignment, misalignments = align_target(images.mr, images.target, self.pairing)
        findings += misalignments

        transform = alignment.quick_transform(scan.grid)
        prepared = add_target(scan, images.mr, images.target, images.mask, self.recipe, transform)
        further = {name: resample(image, scan.grid, nearest=True) for name, image in further.items()}
        prepared = replace(prepared, further=further)
        # After a failed alignment the mask may miss the body too, and would be blamed wrongly.
        if not leaves_out(findings) and not voxels_of(prepared.mask).any():
            findings.append(CaseFinding(CaseKind.MASK_MISSES_BODY))

        quality = CaseQuality.of(survey.case.name, findings, alignment)
        if self.draw is not None:
            self.draw(quality, prepared, self.recipe)
        if not quality.is_used:
            return ScreenedCase(survey, quality)
        return ScreenedCase(survey, quality, prepared, fingerprint)


def _report_cases_left_out(screened: Sequence[ScreenedCase], progress: Progress) -> None:
    if not any(case.quality.is_used for case in screened):
        faults = [(case.quality.name, case.quality.left_out) for case in screened]
        raise UserError(f"No case can be used. {list_faults(faults)}")
    for case in screened:
        # The survey has already reported those that it found unfit.
        if case.survey.is_fit and not case.quality.is_used:
            progress.note(left_out_note(case.quality.name, case.quality.left_out))


def _common_kvp(surveys: Sequence[Survey], progress: Progress) -> float | None:
    """The tube voltage of the CTs that state one. If they differ there is none, and the user is told."""
    kvps = sorted({survey.kvp for survey in surveys if survey.kvp})
    if len(kvps) > 1:
        listed = ", ".join(f"{kvp:g}" for kvp in kvps)
        progress.note(f"The CTs mix {listed} kVp, and bone has other HU at each.")
    return kvps[0] if len(kvps) == 1 else None
