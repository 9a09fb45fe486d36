"""Training the chain. Each tree sees half the patients; the others get context and scores as a new one would."""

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
from ...engines.forest.trees import Forest
from ...preprocessing.prepare import PreparedCase
from ..held_out import ScoredPlanes
from .banks import Sources
from .chain import Chain, sources_of

_MEMORY_FOR_STACKS = 4 * 2**30


def _varied_views(sources: Sources, rng: np.random.Generator) -> list[View]:
    """The patient mirrored, upside down, smaller and larger, each time a little brighter or darker."""
    shapes = product((False, True), (False, True), (1 / MAX_ZOOM, 1.0, MAX_ZOOM))
    return [
        # After the inputs come the context, and then x, which a mirror negates.
        View(
            mirror,
            flip,
            zoom,
            gains=(*rng.uniform(0.84, 1.16, sources.inputs), 1, *[-1] * (mirror and sources.coordinates)),
        )
        for mirror, flip, zoom in shapes
    ]


class Trainer:
    def __init__(self, chain: Chain, cases: Sequence[PreparedCase], rng: np.random.Generator) -> None:
        self.chain, self.cases, self.rng = chain, cases, rng
        self.contexts: list[np.ndarray | None] = [None] * len(cases)
        self.learned: list[Learned] = []
        self.errors = np.zeros((len(chain.banks), len(cases)))
        largest = max(Stack.bytes_needed(chain.banks, case.scan.grid.shape) for case in cases)
        self.at_once = max(1, _MEMORY_FOR_STACKS // largest)

    def train(self, progress: Progress) -> np.ndarray | None:
        """Fill the chain with forests. Returns the held-out MAE of each stage and case, where there is one."""
        stages = len(self.chain.banks)
        for stage in range(stages):
            step = f"Stage {stage + 1} of {stages}"
            self.chain.forests.append(self._train_stage(stage, progress.part(0.92 / stages, step)))
        if not self.learned[-1].holds_out_every_case:
            progress.finish()
            return None
        parallel_map(
            self.score_last_stage, range(len(self.cases)), progress.part(0.08, "Estimating the error"), self.at_once
        )
        return self.errors

    def _train_stage(self, stage: int, progress: Progress) -> Forest:
        settings, voxels = self.chain.settings, self.chain.patch_size**3
        jobs = enumerate(self.rng.spawn(len(self.cases)))
        drawn = parallel_map(partial(self._sample_case, stage), jobs, progress.part(0.3), self.at_once)
        min_gain = settings.min_gain**2 * voxels
        limits = Limits(settings.max_depth, settings.min_leaf, settings.features_tried, min_gain, settings.balanced)
        growth = Growth(settings.trees, limits, voxels, settings.components, settings.ensemble == "median-of-medians")
        self.learned.append(learn_forest(drawn, growth, self.rng, progress.part(0.7)))
        return self.learned[-1].forest

    def _sample_case(self, stage: int, job: tuple[int, np.random.Generator]) -> tuple[np.ndarray, np.ndarray]:
        number, rng = job
        case, bank = self.cases[number], self.chain.banks[stage]
        stack = self._stack(number)
        if stage:
            self.contexts[number] = context = self._predict_held_out(stage - 1, number, stack)
            stack.set_source(len(case.scan.inputs), context)
        trusted = np.flatnonzero(voxels_of(case.mask))
        count = min(len(trusted), max(1, self.chain.settings.samples // len(self.cases)))
        chosen = rng.choice(trusted, count, replace=False)
        views = (
            [View()] if bank.guide == ZERO else _varied_views(sources_of(self.chain.recipe, self.chain.settings), rng)
        )
        target, drawn = voxels_of(case.target), []
        for view, part in zip(views, np.array_split(chosen, len(views)), strict=True):
            voxels = np.unravel_index(np.sort(part), stack.shape)
            drawn.append(draw_samples(bank, stack, target, voxels, self.chain.patch_size, view))
        features, patches = map(np.concatenate, zip(*drawn, strict=True))
        return features, patches

    def _stack(self, number: int) -> Stack:
        scan = self.cases[number].scan
        stack = self.chain.stack(scan)
        if (context := self.contexts[number]) is not None:
            stack.set_source(len(scan.inputs), context)
        return stack

    def _predict_held_out(self, stage: int, number: int, stack: Stack, only_scores: bool = False) -> np.ndarray:
        scored = ScoredPlanes(self.cases[number])
        region = scored.region() if only_scores else voxels_of(self.cases[number].scan.region)
        predicted = self.chain.run_stage(stage, self.learned[stage].without(number), stack, region, Progress())[0]
        self.errors[stage, number] = scored.errors(predicted).mean()
        return predicted

    def score_last_stage(self, number: int) -> np.ndarray:
        return self._predict_held_out(len(self.chain.banks) - 1, number, self._stack(number), only_scores=True)
