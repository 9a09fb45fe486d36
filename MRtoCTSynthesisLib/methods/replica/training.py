"""Training the cascade. The coarser result that a scale learns from is made by trees that never saw that patient."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import SimpleITK as sitk

from ...core.geometry import voxels_of
from ...core.parallel import parallel_map
from ...core.progress import Progress
from ...engines.forest.grower import Limits
from ...engines.forest.learning import Growth, Learned, learn_forest
from ...preprocessing.prepare import PreparedCase
from ..held_out import ScoredPlanes
from .cascade import Cascade
from .features import at_scale
from .sampling import augmented_samples, choose_voxels
from .settings import ReplicaSettings

_CASES_AT_ONCE = 4  # Each case in hand holds all of its filtered volumes in memory.
_MAX_DEPTH = 40  # A backstop. The setting `min_leaf` is meant to end the branches.
_ONE_FEATURE_IN = 3  # Each split tries a third of the features, as is usual in regression forests.
_LEAST_TRUSTED_SHARE = 0.5  # A coarse voxel is sampled if this much of it lies in the case's mask.


class Trainer:
    """Fills a cascade with forests, one scale after another."""

    def __init__(
        self, cascade: Cascade, cases: Sequence[PreparedCase], settings: ReplicaSettings, rng: np.random.Generator
    ) -> None:
        """Prepare to train `cascade`, which has its features but no forests yet."""
        self._cascade = cascade
        self._settings = settings
        self._rng = rng
        self._single_patient = len(cases) == 1
        self._cases = _left_and_right(cases[0]) if self._single_patient else cases
        self._coarser_results: list[sitk.Image | None] = [None] * len(self._cases)

    def train(self, progress: Progress) -> np.ndarray | None:
        """Train every scale, and append its forest to the cascade.

        Returns:
            (1, cases) held-out mean absolute errors of the finest scale. None if some patient was seen by all trees.
        """
        scale_count = len(self._cascade.banks)
        case_numbers = range(len(self._cases))
        for scale in range(scale_count):
            part = progress.part(1 / scale_count, f"Scale {scale + 1} of {scale_count}")
            learned = self._learn_scale(scale, part)
            self._cascade.forests.append(learned.forest)
            if scale < scale_count - 1:
                predict = partial(self._predict_held_out, scale, learned)
                self._coarser_results = parallel_map(predict, case_numbers, part.part(0.1), _CASES_AT_ONCE)
        if self._single_patient or not learned.holds_out_every_case:
            return None
        errors = parallel_map(partial(self._held_out_mae, learned), case_numbers, at_once=_CASES_AT_ONCE)
        return np.array([errors])

    def _learn_scale(self, scale: int, progress: Progress) -> Learned:
        rngs = self._rng.spawn(len(self._cases))

        def sample(number: int) -> tuple[np.ndarray, np.ndarray]:
            return self._sample_case(scale, number, rngs[number])

        samples = parallel_map(sample, range(len(self._cases)), progress.part(0.2), _CASES_AT_ONCE)
        features_tried = len(self._cascade.banks[scale]) // _ONE_FEATURE_IN
        limits = Limits(_MAX_DEPTH, self._settings.min_leaf, features_tried, min_gain=0, balanced=True)
        learned = learn_forest(samples, Growth(self._settings.trees, limits), self._rng, progress.part(0.7))
        # Every tree has one vote, whatever the size of its leaf.
        forest = replace(learned.forest, leaf_sizes=np.ones_like(learned.forest.leaf_sizes))
        return replace(learned, forest=forest)

    def _sample_case(self, scale: int, number: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The features and targets of one case's training voxels."""
        case = self._cases[number]
        bank = self._cascade.banks[scale]
        recipe = self._cascade.recipe
        stack, _ = self._cascade.stack(scale, case.scan, self._coarser_results[number])
        target = voxels_of(at_scale(case.target, bank, recipe))
        trusted_share = voxels_of(at_scale(sitk.Cast(case.mask, sitk.sitkFloat32), bank, recipe))
        # A mask that fills no coarse voxel so far still yields its best ones.
        trusted = np.flatnonzero(trusted_share >= min(_LEAST_TRUSTED_SHARE, trusted_share.max()))
        count = self._samples_per_case(scale)
        chosen = choose_voxels(trusted, target.ravel()[trusted], count, self._settings.stratified, rng)
        return augmented_samples(bank, stack, target, chosen, len(recipe.inputs), rng)

    def _samples_per_case(self, scale: int) -> int:
        """The finest scale gets the settings' samples, and each coarser one half as many as the next."""
        finer_scales = len(self._cascade.banks) - 1 - scale
        return max(1, self._settings.samples // len(self._cases) // 2**finer_scales)

    def _predict_held_out(
        self, scale: int, learned: Learned, number: int, only_in: np.ndarray | None = None
    ) -> sitk.Image:
        """Predict a case by the trees that never saw it. At the finest scale, `only_in` may narrow the region."""
        scan = self._cases[number].scan
        stack, region = self._cascade.stack(scale, scan, self._coarser_results[number])
        if only_in is not None:
            region = scan.grid.image(only_in)
        return self._cascade.run_scale(scale, learned.without(number), stack, region, Progress()).image

    def _held_out_mae(self, learned: Learned, number: int) -> float:
        planes = ScoredPlanes(self._cases[number])
        finest_scale = len(self._cascade.banks) - 1
        predicted = self._predict_held_out(finest_scale, learned, number, only_in=planes.region())
        return float(planes.errors(voxels_of(predicted)).mean())


def _left_and_right(case: PreparedCase) -> list[PreparedCase]:
    """Split a lone patient into two cases with half of the mask each, so that each can be held out."""
    mask = voxels_of(case.mask)
    voxels_up_to_column = np.cumsum(mask.sum(axis=(0, 1)))
    in_first_half = voxels_up_to_column <= mask.sum() / 2
    half_masks = [mask * in_first_half, mask * ~in_first_half]
    return [replace(case, mask=case.scan.grid.image(half)) for half in half_masks if half.any()]
