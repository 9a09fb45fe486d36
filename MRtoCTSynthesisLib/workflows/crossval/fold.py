"""One fold: training without some patients, and scoring on them."""

from dataclasses import asdict, dataclass, replace

import SimpleITK as sitk

from ...cohort.alignment import cached_alignment
from ...cohort.cases import CaseImages, Pairing, read_case
from ...core.errors import UserError
from ...core.findings import refusals
from ...core.geometry import Grid, field_of_view, resample, voxels_of
from ...core.progress import Progress
from ...core.structures import MaskStructure
from ...dose.comparison import TARGET_METRICS
from ...evaluation.case_result import CaseResult, Numbers, all_scores, main_scores
from ...evaluation.comparison import ComparedImages
from ...evaluation.contrast import ContrastScores, score_contrast
from ...evaluation.scores import Scores, score
from ...io.cohort import Case
from ...io.volumes import read_mask
from ...methods.protocol import Staged
from ...model.model import Model
from ...preprocessing.body import tissue_mask
from ...preprocessing.couch import without_couch
from ...preprocessing.masks import place_mask
from ..dose import recalculate
from ..train import train
from .variants import Variant

_PRESCRIPTION_GY = 60.0  # Only relative changes are reported.
_TRAINING_SHARE = 0.6  # Of a fold's progress. The rest is for its held-out cases.


@dataclass(frozen=True)
class Study:
    """What all folds of a cross-validation have in common.

    Attributes:
        pairing: What is learned from what, and how the pairs are aligned.
        seed: Of every training.
        structure: The name of the mask in a case that beams are fitted to. Empty for no doses.
    """

    pairing: Pairing
    seed: int
    structure: str


@dataclass(frozen=True)
class Fold:
    """One training and its test. It holds all that a cluster's worker needs.

    Attributes:
        study: What it shares with the other folds.
        variant: The method and its settings.
        training: The cases to learn from.
        held_out: The cases to score.
        key: A hash of everything that its results depend on, under which they are saved.
    """

    study: Study
    variant: Variant
    training: list[Case]
    held_out: list[Case]
    key: str


@dataclass(frozen=True)
class _Truth:
    """What a case's synthetic images are scored against: its target and its mask, on its MR's grid."""

    image: sitk.Image
    mask: sitk.Image
    is_ct: bool

    def score(self, synthetic: sitk.Image) -> Scores | ContrastScores:
        if self.is_ct:
            return score(synthetic, self.image, self.mask)
        return score_contrast(synthetic, self.image, self.mask)


def run_fold(fold: Fold, progress: Progress) -> list[CaseResult]:
    """Train a model, and give its result on each held-out case. A case that fails does not stop the others."""
    model = _train_fold(fold, progress.part(_TRAINING_SHARE))
    case_share = (1 - _TRAINING_SHARE) / len(fold.held_out)
    return [_test_case(model, case, fold.study, progress.part(case_share)) for case in fold.held_out]


def _train_fold(fold: Fold, progress: Progress) -> Model:
    """The training never sees a held-out case, so even its working grid and common space owe nothing to one."""
    pairing = fold.study.pairing
    options = asdict(fold.variant.settings)
    if pairing.already_aligned:
        options["aligned"] = True
    else:
        options["alignment"] = pairing.alignment
    return train(
        fold.training,
        method=fold.variant.method,
        preset=fold.variant.preset,
        inputs=pairing.inputs,
        target=pairing.target,
        seed=fold.study.seed,
        progress=progress,
        **options,
    )


def _test_case(model: Model, case: Case, study: Study, progress: Progress) -> CaseResult:
    result = CaseResult(case.name)
    try:
        images = read_case(case, study.pairing)
        # To obey a refusal would hide the hardest cases, so it is overridden and recorded.
        prediction = model.synthesize(images.inputs, override=True, progress=progress)
        result = replace(result, overridden=tuple(refusals(prediction.findings)))
        truth = _align_truth(images, prediction.image, study.pairing)
        scores = truth.score(prediction.image)
        earlier_stages = _score_earlier_stages(model, images, truth)
    except UserError as error:
        return replace(result, failure=str(error))

    result = replace(result, scores=all_scores(scores), main_scores=list(main_scores(scores)))
    if earlier_stages:
        result = replace(result, stages=[*earlier_stages, result.scores])
    if not truth.is_ct or study.structure not in case.further:
        return result
    try:
        structure = MaskStructure(study.structure, read_mask(case.further[study.structure]))
        return replace(result, dose=_compare_doses(prediction.image, truth.image, structure))
    except UserError as error:
        return replace(result, dose_failure=str(error))


def _align_truth(images: CaseImages, synthetic: sitk.Image, pairing: Pairing) -> _Truth:
    """The target is aligned to the MR and not to the synthetic image, so every method is scored on the same truth."""
    alignment = None
    if not pairing.already_aligned:
        # Training removes the couch too, so it has left this very registration in the cache.
        moving = without_couch(images.target) if pairing.target_is_ct else images.target
        alignment = cached_alignment(images.mr, moving, pairing.alignment)
    if pairing.target_is_ct:
        compared = ComparedImages.of(synthetic, images.target, images.mask, alignment)
        return _Truth(compared.ct, compared.mask, is_ct=True)

    grid = Grid.of(images.mr)
    transform = None if alignment is None else alignment.quick_transform(grid)
    if images.mask is None:
        mask = tissue_mask(images.mr)
    else:
        mask = place_mask(images.mask, images.mr, images.target, grid, transform)
    inside = (voxels_of(mask) > 0) & field_of_view(images.target, grid, transform)
    return _Truth(resample(images.target, grid, 0, transform), grid.image(inside), is_ct=False)


def _score_earlier_stages(model: Model, images: CaseImages, truth: _Truth) -> list[Numbers]:
    """Score the model as it would be after its first stage, its second, and so on up to the last but one."""
    if not isinstance(model.synthesizer, Staged):
        return []
    stages = []
    for synthesizer in model.synthesizer.shorter():
        shorter_model = replace(model, synthesizer=synthesizer)
        synthetic = shorter_model.predict(images.inputs, override=True)
        stages.append(all_scores(truth.score(synthetic)))
    return stages


def _compare_doses(sct: sitk.Image, ct: sitk.Image, structure: MaskStructure) -> Numbers:
    """Fit beams to a structure, and say how its dose changes from the CT to the synthetic CT."""
    doses = recalculate(sct, ct, [structure], target=structure.name, prescription=_PRESCRIPTION_GY, alignment="none")
    dvhs_of_structure = doses.dvhs[0]
    numbers = {}
    for metric in TARGET_METRICS:
        _, percent = doses.change(dvhs_of_structure, metric)
        numbers[f"Change in {metric} (%)"] = percent
    numbers["Gamma pass rate (%)"] = None if doses.gamma is None else doses.gamma.pass_rate
    return numbers
