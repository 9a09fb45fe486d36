"""One fold: training without some patients, and scoring on them."""

import dataclasses
from dataclasses import dataclass, field, replace

import SimpleITK as sitk

from ...cohort.preparation import cached_alignment
from ...cohort.survey import read_case
from ...core.errors import UserError
from ...core.findings import as_flags, refusals
from ...core.geometry import Grid, field_of_view, resample, voxels_of
from ...core.progress import Progress
from ...core.structures import MaskStructure
from ...dose.comparison import TARGET_METRICS
from ...evaluation.comparison import ComparedImages
from ...evaluation.contrast import score_contrast
from ...evaluation.scores import score
from ...io.cohort import Case, modality_of
from ...io.volumes import read_mask
from ...methods.protocol import Staged
from ...model.model import Model
from ...preprocessing.body import tissue_mask
from ...preprocessing.couch import without_couch
from ...preprocessing.masks import place_mask
from ..dose import recalculate
from ..train import train
from .variants import Variant

_PRESCRIPTION_GY = 60.0


@dataclass(frozen=True)
class Study:
    inputs: tuple[str, ...]
    target: str
    alignment: str  # "none" for pairs that already lie on one another.
    seed: int
    structure: str  # The file of a case that beams are fitted to.

    @property
    def is_ct(self) -> bool:
        return modality_of(self.target) == "CT"


@dataclass(frozen=True)
class Fold:
    study: Study
    variant: Variant
    training: list[Case]
    tested: list[Case]
    key: str


@dataclass
class CaseResult:
    """Each group of numbers is by the name that people read. A case that failed has none."""

    case: str
    scores: dict[str, float | None] = field(default_factory=dict)
    stages: list[dict[str, float | None]] = field(default_factory=list)  # Empty for a method of one step.
    dose: dict[str, float | None] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)


def run_fold(fold: Fold, progress: Progress) -> list[CaseResult]:
    """Training gets the other patients alone, so the grid, the common space and all context are theirs."""
    study, variant = fold.study, fold.variant
    how = {"aligned": True} if study.alignment == "none" else {"alignment": study.alignment}
    options = dataclasses.asdict(variant.settings) | how | {"inputs": study.inputs, "target": study.target}
    part = progress.part(0.6)
    model = train(
        fold.training, method=variant.method, preset=variant.preset, seed=study.seed, progress=part, **options
    )
    results = []
    for case in fold.tested:
        results.append(result := CaseResult(case.name))
        try:
            _test(model, case, study, result, progress.part(0.4 / len(fold.tested)))
        except UserError as error:
            result.remarks.append(f"{'No dose' if result.scores else 'FAILED'}: {error}")
    return results


def _test(model: Model, case: Case, study: Study, result: CaseResult, progress: Progress) -> None:
    (*inputs, target), mask = read_case(case, (*study.inputs, study.target))
    # A refusal would hide the hardest cases, so it becomes a remark.
    prediction = model.synthesize(inputs, override=True, progress=progress)
    result.remarks += as_flags(refusals(prediction.findings))
    truth, inside = _truth(inputs[0], target, mask, prediction.image, study)

    def scores_of(image: sitk.Image) -> dict[str, float | None]:
        scores = (score if study.is_ct else score_contrast)(image, truth, inside)
        return {name: value for name, value, _ in scores.values()}

    result.scores = scores_of(prediction.image)
    if isinstance(model.synthesizer, Staged) and (shorter := model.synthesizer.shorter()):
        images = (replace(model, synthesizer=one).predict(inputs, override=True) for one in shorter)
        result.stages = [*map(scores_of, images), result.scores]
    if study.is_ct and study.structure in case.further:
        structure = MaskStructure(study.structure, read_mask(case.further[study.structure]))
        dose = recalculate(
            prediction.image, truth, [structure], target=structure.name, prescription=_PRESCRIPTION_GY, alignment="none"
        )
        result.dose = {f"Change in {name} (%)": dose.change(dose.dvhs[0], name)[1] for name in TARGET_METRICS}
        result.dose["Gamma pass rate (%)"] = dose.gamma.pass_rate if dose.gamma else None


def _truth(
    mr: sitk.Image, target: sitk.Image, mask: sitk.Image | None, synthetic: sitk.Image, study: Study
) -> tuple[sitk.Image, sitk.Image]:
    """The target and the mask on the MR's grid. It is aligned to the MR, so every method is scored on the same."""
    fit = None
    if study.alignment != "none":
        fit = cached_alignment(mr, without_couch(target) if study.is_ct else target, study.alignment)
    if study.is_ct:
        comparison = ComparedImages.of(synthetic, target, mask, fit)
        return comparison.ct, comparison.mask
    grid = Grid.of(mr)
    transform = fit and fit.quick_transform(grid)
    inside = voxels_of(tissue_mask(mr) if mask is None else place_mask(mask, mr, target, grid, transform)) > 0
    return resample(target, grid, 0, transform), grid.image(inside & field_of_view(target, grid, transform))
