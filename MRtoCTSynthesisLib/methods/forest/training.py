"""Training the chain of forests.

Each tree sees only half of the patients. A patient's context for the next stage, and their score, come from the trees
that have not seen them, so both are what a new patient would get.
"""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

from ...core.geometry import voxels_of
from ...core.parallel import parallel_map
from ...core.progress import Progress
from ...engines.forest.features import MAX_ZOOM, ZERO, View
from ...engines.forest.grower import Limits
from ...engines.forest.learning import Growth, Learned, learn_forest
from ...engines.forest.sampling import draw_samples
from ...engines.forest.stack import Stack
from ...preprocessing.prepare import PreparedCase
from ..held_out import ScoredPlanes
from .banks import Sources
from .chain import Chain

_MEMORY_FOR_STACKS = 4 * 2**30  # Bytes. Fewer patients are worked on at once if their stacks would need more.
_GAIN_RANGE = (0.84, 1.16)  # The augmentation's factors on the inputs' intensities.

# Shares of the progress bar.
_SCORING_SHARE = 0.08  # Of the whole training.
_SAMPLING_SHARE = 0.3  # Of one stage.


class ChainTrainer:
    """Fills an untrained chain with forests.

    Args:
        chain: The chain, which is changed in place.
        cases: The training patients.
        rng: The source of the samples and of the trees' random choices.

    Attributes:
        cases_at_once: How many patients may be worked on side by side, within the limit on memory.
        held_out_values: For each case's index, the last stage's held-out prediction at its `ScoredPlanes`. `train`
            fills this in whenever it estimates the error. It holds at most five slices of each case.
    """

    def __init__(self, chain: Chain, cases: Sequence[PreparedCase], rng: np.random.Generator) -> None:
        self.chain = chain
        self.cases = cases
        largest_stack = max(Stack.bytes_needed(chain.banks, case.scan.grid.shape) for case in cases)
        self.cases_at_once = max(1, _MEMORY_FOR_STACKS // largest_stack)
        self.held_out_values: dict[int, np.ndarray] = {}
        self._rng = rng
        self._contexts: dict[int, np.ndarray] = {}
        self._stages: list[Learned] = []
        self._mae = np.zeros((len(chain.banks), len(cases)))

    def train(self, progress: Progress) -> np.ndarray | None:
        """Train every stage.

        Returns:
            The held-out MAE as (stages, cases), in HU for a CT. None if some case was seen by every tree.
        """
        stage_count = len(self.chain.banks)
        stage_share = (1 - _SCORING_SHARE) / stage_count
        for stage in range(stage_count):
            self._train_stage(stage, progress.part(stage_share, f"Stage {stage + 1} of {stage_count}"))
        if not self._stages[-1].holds_out_every_case:
            progress.finish()
            return None
        scoring = progress.part(_SCORING_SHARE, "Estimating the error")
        parallel_map(self._score_last_stage, range(len(self.cases)), scoring, self.cases_at_once)
        return self._mae

    def _train_stage(self, stage: int, progress: Progress) -> None:
        jobs = enumerate(self._rng.spawn(len(self.cases)))
        sampling = progress.part(_SAMPLING_SHARE)
        samples = parallel_map(partial(self._sample_case, stage), jobs, sampling, self.cases_at_once)
        learned = learn_forest(samples, self._growth(), self._rng, progress.part(1 - _SAMPLING_SHARE))
        self._stages.append(learned)
        self.chain.forests.append(learned.forest)

    def _growth(self) -> Growth:
        """The settings in the terms of the forest engine."""
        settings = self.chain.settings
        patch_voxels = self.chain.patch_size**3
        min_gain = settings.min_gain**2 * patch_voxels  # The engine's gains are squared errors, summed over a patch.
        limits = Limits(settings.max_depth, settings.min_leaf, settings.features_tried, min_gain, settings.balanced)
        leaf_medians = settings.ensemble == "median-of-medians"
        return Growth(settings.trees, limits, patch_voxels, settings.components, leaf_medians)

    def _sample_case(self, stage: int, job: tuple[int, np.random.Generator]) -> tuple[np.ndarray, np.ndarray]:
        """The features and the target patches at one case's share of the training voxels."""
        case_index, rng = job
        case = self.cases[case_index]
        bank = self.chain.banks[stage]
        stack = self._stack(case_index)
        if stage > 0:
            context = self._predict_held_out(stage - 1, case_index, stack, voxels_of(case.scan.region))
            self._mae[stage - 1, case_index] = ScoredPlanes(case).errors(context).mean()
            self._contexts[case_index] = context
            stack.set_source(self.chain.sources.context, context)

        trusted = np.flatnonzero(voxels_of(case.mask))
        samples_per_case = max(1, self.chain.settings.samples // len(self.cases))
        chosen = rng.choice(trusted, min(len(trusted), samples_per_case), replace=False)
        is_steered = bank.guide != ZERO
        views = _augmented_views(self.chain.sources, rng) if is_steered else [View()]

        target = voxels_of(case.target)
        samples = []
        for view, indices in zip(views, np.array_split(chosen, len(views)), strict=True):
            voxels = np.unravel_index(np.sort(indices), stack.shape)
            samples.append(draw_samples(bank, stack, target, voxels, self.chain.patch_size, view))
        features, patches = zip(*samples, strict=True)
        return np.concatenate(features), np.concatenate(patches)

    def _stack(self, case_index: int) -> Stack:
        """A case's volumes, with its latest context if it has one."""
        stack = self.chain.stack(self.cases[case_index].scan)
        if case_index in self._contexts:
            stack.set_source(self.chain.sources.context, self._contexts[case_index])
        return stack

    def _predict_held_out(self, stage: int, case_index: int, stack: Stack, region: np.ndarray) -> np.ndarray:
        """Predict a case by the trees of a stage that have not seen it."""
        forest = self._stages[stage].without(case_index)
        (predicted,) = self.chain.run_stage(stage, forest, stack, region, Progress())
        return predicted

    def _score_last_stage(self, case_index: int) -> None:
        scored = ScoredPlanes(self.cases[case_index])
        predicted = self._predict_held_out(len(self._stages) - 1, case_index, self._stack(case_index), scored.region())
        self._mae[-1, case_index] = scored.errors(predicted).mean()
        self.held_out_values[case_index] = scored.pick(predicted)


def _augmented_views(sources: Sources, rng: np.random.Generator) -> list[View]:
    """The patient mirrored, upside down, smaller and larger, each time a little brighter or darker."""
    views = []
    for mirror, upside_down, zoom in product((False, True), (False, True), (1 / MAX_ZOOM, 1.0, MAX_ZOOM)):
        gains = list(rng.uniform(*_GAIN_RANGE, sources.inputs))
        gains.append(1.0)  # The context keeps its values.
        if mirror and sources.coordinates:
            gains.append(-1.0)  # The next source is the x coordinate, which a mirror negates.
        views.append(View(mirror, upside_down, zoom, tuple(gains)))
    return views
