"""Training the cascade. The coarser result that a scale learns from is made by trees that never saw that patient."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import SimpleITK as sitk

from ...core.geometry import voxels_of
from ...core.parallel import parallel_map
from ...core.progress import Progress
from ...engines.forest.features import View
from ...engines.forest.grower import Limits
from ...engines.forest.learning import Growth, Learned, learn_forest
from ...engines.forest.sampling import draw_samples
from ...preprocessing.prepare import PreparedCase
from ..held_out import ScoredPlanes
from .cascade import Cascade, at_scale
from .settings import ReplicaSettings

_AT_ONCE = 4
_MAX_DEPTH = 40
_STRATA = 16
_VIEWS, _GAIN = 8, 0.06


class Trainer:
    def __init__(
        self, cascade: Cascade, cases: Sequence[PreparedCase], settings: ReplicaSettings, rng: np.random.Generator
    ) -> None:
        self.cascade, self.settings, self.rng = cascade, settings, rng
        self.single = len(cases) == 1
        self.cases = _halves(cases[0]) if self.single else cases
        self.coarser: list[sitk.Image | None] = [None] * len(self.cases)

    def train(self, progress: Progress) -> np.ndarray | None:
        """Fill the cascade with forests. Returns each case's held-out MAE, where there is one."""
        banks, numbers = self.cascade.banks, range(len(self.cases))
        for scale, bank in enumerate(banks):
            part = progress.part(1 / len(banks), f"Scale {scale + 1} of {len(banks)}")
            jobs = enumerate(self.rng.spawn(len(self.cases)))
            drawn = parallel_map(partial(self.sample_case, scale), jobs, part.part(0.2), _AT_ONCE)
            limits = Limits(_MAX_DEPTH, self.settings.min_leaf, len(bank) // 3, min_gain=0, balanced=True)
            learned = learn_forest(drawn, Growth(self.settings.trees, limits), self.rng, part.part(0.7))
            # Every tree has one vote, whatever the size of its leaf.
            learned = replace(
                learned, forest=replace(learned.forest, leaf_sizes=np.ones_like(learned.forest.leaf_sizes))
            )
            self.cascade.forests.append(learned.forest)
            if scale < len(banks) - 1:
                self.coarser = parallel_map(partial(self._predict, scale, learned), numbers, part.part(0.1), _AT_ONCE)
        if self.single or not learned.holds_out_every_case:
            return None
        return np.array([parallel_map(partial(self._score, learned), numbers, None, _AT_ONCE)])

    def sample_case(self, scale: int, job: tuple[int, np.random.Generator]) -> tuple[np.ndarray, np.ndarray]:
        number, rng = job
        case, bank, recipe = self.cases[number], self.cascade.banks[scale], self.cascade.recipe
        stack, _ = self.cascade.stack(scale, case.scan, self.coarser[number])
        target = voxels_of(at_scale(case.target, bank, recipe))
        share = voxels_of(at_scale(sitk.Cast(case.mask, sitk.sitkFloat32), bank, recipe))
        trusted = np.flatnonzero(share >= min(0.5, share.max()))
        to_go = len(self.cascade.banks) - 1 - scale
        count = max(1, self.settings.samples // len(self.cases) // 2**to_go)
        chosen = _choose(trusted, target.ravel()[trusted], count, self.settings.stratified, rng)
        drawn = []
        for view, part in enumerate(np.array_split(rng.permutation(chosen), _VIEWS)):
            varied = View(mirror=bool(view % 2), gains=tuple(1 + rng.uniform(-_GAIN, _GAIN, len(recipe.inputs))))
            drawn.append(draw_samples(bank, stack, target, np.unravel_index(np.sort(part), stack.shape), 1, varied))
        features, values = map(np.concatenate, zip(*drawn, strict=True))
        return features, values

    def _predict(self, scale: int, learned: Learned, number: int, only: np.ndarray | None = None) -> sitk.Image:
        scan = self.cases[number].scan
        stack, region = self.cascade.stack(scale, scan, self.coarser[number])
        region = region if only is None else scan.grid.image(only)
        return self.cascade.run_scale(scale, learned.without(number), stack, region, Progress())[0]

    def _score(self, learned: Learned, number: int) -> float:
        scored = ScoredPlanes(self.cases[number])
        predicted = self._predict(len(self.cascade.banks) - 1, learned, number, scored.region())
        return float(scored.errors(voxels_of(predicted)).mean())


def _halves(case: PreparedCase) -> list[PreparedCase]:
    """A lone atlas as two patients, its left and its right, so that each can be held out."""
    mask = voxels_of(case.mask)
    left = np.cumsum(mask.sum(axis=(0, 1))) <= mask.sum() / 2
    return [replace(case, mask=case.scan.grid.image(mask * side)) for side in (left, ~left) if (mask * side).any()]


def _choose(
    voxels: np.ndarray, values: np.ndarray, count: int, stratified: float, rng: np.random.Generator
) -> np.ndarray:
    """Rare intensities, such as a lesion's, are drawn more often. No voxel is drawn twice."""
    if count >= len(voxels):
        return voxels
    low, high = np.percentile(values[:: 1 + len(values) // 50_000], (0.1, 99.9))
    strata = ((values - low) * (_STRATA / (high - low + 1))).clip(0, _STRATA - 1).astype(np.uint8)
    sizes = np.bincount(strata)
    chances = (1 - stratified) / len(voxels) + stratified / (np.count_nonzero(sizes) * np.maximum(sizes, 1))
    return voxels[np.argpartition(rng.exponential(size=len(voxels)) / chances[strata], count)[:count]]
