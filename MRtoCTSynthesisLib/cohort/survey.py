"""A first look at every training case, so that all faults are known before the long work starts."""

from collections.abc import Sequence
from dataclasses import dataclass

import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import in_axial_order
from ..core.parallel import parallel_map
from ..core.progress import Progress
from ..io.cohort import Case, Cohort
from ..io.stamps import origin_of
from ..preprocessing.hounsfield import has_metal, why_not_hu
from .case_findings import AnyFinding, CaseFinding, CaseKind, leaves_out
from .cases import CASES_AT_ONCE, Pairing, read_case
from .checks import check_images
from .digests import image_digest
from .quality import CaseQuality

_MOST_REPEATS_NAMED = 3  # Further cases that repeat a scan are only counted.


@dataclass(frozen=True)
class Survey:
    """What a first look at one case has shown. It holds none of the voxels that were read.

    Attributes:
        case: The case.
        error: Why it cannot be read, in which event training does not start. None if it can.
        findings: What the checks of its images have found.
        spacing: Of its first input along x, y and z, in mm.
        kvp: The tube voltage of its CT in kV, if that is stated.
        digests: The `image_digest` of each input, and then that of the target.
    """

    case: Case
    error: str | None = None
    findings: tuple[AnyFinding, ...] = ()
    spacing: tuple[float, ...] = ()
    kvp: float | None = None
    digests: tuple[str, ...] = ()

    @property
    def is_fit(self) -> bool:
        """Whether nothing has been found so far that leaves the case out."""
        return not leaves_out(self.findings)


def survey_cohort(cohort: Cohort, pairing: Pairing, progress: Progress) -> list[Survey]:
    """Read and check every case.

    Args:
        cohort: The cases.
        pairing: Names their images.
        progress: Gets a note for each case that is left out, and for each remark.

    Returns:
        A survey of each case, in their order. At least one is fit to learn from.

    Raises:
        UserError: A case is incomplete or cannot be read, or no case is fit. The message lists all the faults.
    """
    surveys = parallel_map(lambda case: _survey_case(case, pairing), cohort.cases, progress, CASES_AT_ONCE)
    qualities = [CaseQuality.of(survey.case.name, survey.findings) for survey in surveys]
    unreadable = [(survey.case.name, survey.error) for survey in surveys if survey.error is not None]
    unfit = [(quality.name, quality.left_out) for quality in qualities if not quality.is_used]
    if cohort.faults or unreadable or len(unfit) == len(surveys):
        raise UserError(f"Mend or remove these cases. {list_faults([*cohort.faults, *unreadable, *unfit])}")

    for name, reason in unfit:
        progress.note(left_out_note(name, reason))
    for quality in qualities:
        for remark in quality.remarks:
            progress.note(f"{quality.name}: {remark}")
    _note_repeated_scans(surveys, progress)
    return surveys


def list_faults(faults: Sequence[tuple[str, str]]) -> str:
    """Put the names of cases and their faults into one text.

    Example:
        >>> list_faults([("patient1", "it has no ct image.")])
        '[patient1] It has no ct image.'
    """
    return " ".join(f"[{name}] {fault[:1].upper()}{fault[1:]}" for name, fault in faults)


def left_out_note(name: str, reason: str) -> str:
    """Say that a case is left out, and why."""
    return f"{name} is left out. {reason}"


def _survey_case(case: Case, pairing: Pairing) -> Survey:
    try:
        images = read_case(case, pairing)
    except UserError as error:
        return Survey(case, error=str(error))
    findings: list[AnyFinding] = list(check_images(images.scans, pairing.names))
    kvp = None
    if pairing.target_is_ct:
        findings += _check_ct(images.target)
        kvp = origin_of(images.target).kvp
    return Survey(
        case,
        findings=tuple(findings),
        spacing=in_axial_order(images.mr).GetSpacing(),
        kvp=kvp,
        digests=tuple(image_digest(scan) for scan in images.scans),
    )


def _check_ct(ct: sitk.Image) -> list[CaseFinding]:
    if cause := why_not_hu(ct):
        return [CaseFinding(CaseKind.NOT_IN_HU, cause)]
    if has_metal(ct):
        return [CaseFinding(CaseKind.METAL)]
    return []


def _note_repeated_scans(surveys: Sequence[Survey], progress: Progress) -> None:
    """Warn of cases that share an MR: the trees that score one of them as a new patient have seen the other."""
    first_case_with: dict[str, str] = {}
    repeats = []
    for survey in surveys:
        mr_digest = survey.digests[0]
        first = first_case_with.setdefault(mr_digest, survey.case.name)
        if first != survey.case.name:
            repeats.append((survey.case.name, first))

    for name, first in repeats[:_MOST_REPEATS_NAMED]:
        progress.note(f"{name} has the same MR as {first}, so the estimated error will be too low.")
    if len(repeats) > _MOST_REPEATS_NAMED:
        progress.note(f"So have {len(repeats) - _MOST_REPEATS_NAMED} more cases.")
