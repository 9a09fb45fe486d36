"""Training the U-Net after the trees, and calibrating its error bound on patients that it has not yet seen.

A quarter of the patients, the late ones, join the U-Net's training only half-way. Just before they do, they show how
the model does on new patients. So every patient is learned from, and no second network has to be trained.
"""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.geometry import voxels_of
from ...core.parallel import parallel_map
from ...core.progress import Progress
from ...engines.network.config import default_config
from ...engines.network.crops import TrainingCase
from ...engines.network.loss import COVERAGE, NO_BONE
from ...engines.network.training import UNetTrainer
from ...evaluation.tissues import BONE_HU
from ...preprocessing.prepare import PreparedCase
from ..held_out import ScoredPlanes
from ..protocol import Fit
from .hybrid import DEFAULT_BLEND, WIDENING_RANGE, Hybrid
from .training import ChainTrainer

_STEP = "Training the U-Net"
_CASES_PER_LATE_CASE = 4
_LEAST_TREE_ERROR = 1e-9  # Keeps trees without any error from causing a division by zero.


class _HeldOutVoxels(NamedTuple):
    """The absolute errors at one late patient's scored voxels, and the bounds that were predicted for them."""

    errors: np.ndarray
    bounds: np.ndarray


def add_unet(trees: ChainTrainer, tree_mae: np.ndarray | None, rng: np.random.Generator, progress: Progress) -> Fit:
    """Train a U-Net on the same patients as the trees, and join the two.

    Args:
        trees: A trainer whose `train` has run.
        tree_mae: What that returned: the held-out MAE of each stage and case. If it is None there is no estimate of
            the error, no patient joins late, and the bound is not widened.
        rng: The source of the U-Net's random choices.
        progress: Advances with every training step.

    Returns:
        The model, and `tree_mae` with one more row for the U-Net and the trees together.
    """
    chain = trees.chain
    steps = chain.settings.filter_steps
    trainer = _make_trainer(trees, rng)
    shuffled = rng.permutation(len(trees.cases))
    if tree_mae is None:
        trainer.train(shuffled, steps, progress.part(1, _STEP))
        return Fit(Hybrid(chain, trainer.unet(), DEFAULT_BLEND))

    late_count = max(1, len(shuffled) // _CASES_PER_LATE_CASE)
    late, early = np.split(shuffled, [late_count])
    trainer.train(early, steps // 2, progress.part(0.5, _STEP))
    half_trained = Hybrid(chain, trainer.averaged_unet(), DEFAULT_BLEND)
    held_out = parallel_map(partial(_score_late_case, half_trained, trees), late, at_once=trees.cases_at_once)
    trainer.train(shuffled, steps, progress.part(0.5, _STEP))

    # So few patients say little about the error, but much about the gain over the trees, which were tried on all.
    late_error = sum(case.errors.mean() for case in held_out)
    error_ratio = late_error / max(tree_mae[-1, late].sum(), _LEAST_TREE_ERROR)
    model = Hybrid(chain, trainer.unet(), replace(DEFAULT_BLEND, widening=_widening(held_out)))
    return Fit(model, np.vstack([tree_mae, error_ratio * tree_mae[-1]]))


def _make_trainer(trees: ChainTrainer, rng: np.random.Generator) -> UNetTrainer:
    recipe = trees.chain.recipe
    return UNetTrainer(
        default_config(len(recipe.inputs), slice_spacing=recipe.spacing[2]),
        [_as_training_case(case) for case in trees.cases],
        recipe.spacing,
        bone_threshold=BONE_HU if recipe.target_is_ct else NO_BONE,
        total_steps=trees.chain.settings.filter_steps,
        rng=rng,
    )


def _as_training_case(case: PreparedCase) -> TrainingCase:
    inputs = [voxels_of(image) for image in case.scan.inputs]
    return TrainingCase(inputs, voxels_of(case.target), voxels_of(case.mask))


def _score_late_case(model: Hybrid, trees: ChainTrainer, case_index: int) -> _HeldOutVoxels:
    """Predict a patient whom the U-Net has not seen, together with those trees that have not seen them either."""
    scored = ScoredPlanes(trees.cases[case_index])
    value_volume, bound_volume = model.run_unet(scored.case.scan, scored.region(), Progress())
    values = scored.pick(value_volume)
    bounds = scored.pick(bound_volume)
    model.blend.mix(values, bounds, trees.held_out_values[case_index], model.blend.is_unsure(bounds))
    return _HeldOutVoxels(np.abs(values - scored.truth()), np.maximum(bounds, 1))


def _widening(held_out: list[_HeldOutVoxels]) -> float:
    """The factor that makes the bounds cover COVERAGE of these patients' errors."""
    ratios = np.concatenate([case.errors / case.bounds for case in held_out])
    widening = np.quantile(ratios, COVERAGE).clip(*WIDENING_RANGE)
    return round(float(widening), 3)
