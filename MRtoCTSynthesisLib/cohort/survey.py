"""A first look at every training case, so that all faults are known before the long work starts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import SimpleITK as sitk

from ..core.errors import UserError
from ..core.findings import Gravity, in_words, refusals
from ..core.geometry import in_axial_order
from ..io.cohort import Case, modality_of
from ..io.stamps import origin_of
from ..io.volumes import read_mask, read_volume
from ..preprocessing.hounsfield import has_metal, why_not_hu
from .checks import check_images
from .digests import image_digest


@dataclass
class Survey:
    case: Case
    error: str = ""  # The case cannot be read, and training does not start.
    left_out: str = ""  # It can be read, but must not be learned from.
    remarks: list[str] = field(default_factory=list)
    spacing: tuple[float, ...] = ()
    kvp: float | None = None
    digests: list[str] = field(default_factory=list)


def read_case(case: Case, names: Sequence[str]) -> tuple[list[sitk.Image], sitk.Image | None]:
    """The inputs and then the target, and the mask."""
    if case.target is None or len(case.inputs) != len(names) - 1:
        raise UserError(f"it needs one image for each of {', '.join(names)}.")
    sources = zip((*case.inputs, case.target), names, strict=True)
    images = [read_volume(source, modality_of(name)) for source, name in sources]
    return images, None if case.mask is None else read_mask(case.mask)


def survey_case(case: Case, names: Sequence[str]) -> Survey:
    try:
        images, _ = read_case(case, names)
    except UserError as error:
        return Survey(case, error=str(error))
    findings = check_images(images, names)
    remarks = [finding.sentence for finding in findings if finding.gravity is not Gravity.REFUSAL]
    survey = Survey(case, left_out=in_words(refusals(findings)), remarks=remarks)
    survey.spacing, survey.digests = in_axial_order(images[0]).GetSpacing(), [image_digest(image) for image in images]
    if modality_of(names[-1]) == "CT":
        if reason := why_not_hu(images[-1]):
            survey.left_out += f"Its CT is not in HU: {reason}."
        elif has_metal(images[-1]):
            survey.remarks.append("Its CT shows metal, whose streaks the model would learn. A mask can leave them out.")
        survey.kvp = origin_of(images[-1]).kvp
    return survey


def repeated_scans(surveys: Sequence[Survey]) -> list[str]:
    """Remarks on scans that two cases share: the trees that score one of them would have seen the other."""
    first: dict[str, str] = {}
    remarks = []
    for survey in surveys:
        if survey.digests and (other := first.setdefault(survey.digests[0], survey.case.name)) != survey.case.name:
            remarks.append(f"{survey.case.name} has the same MR as {other}, so the estimated error will be too low.")
    return remarks[:3] + [f"So have {len(remarks) - 3} more cases."] * (len(remarks) > 3)
