"""Training the chain. Each tree sees half the patients; the others get context and scores as a new one would."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np

from ...forest.binning import bin_edges, to_bins
from ...forest.features import MAX_ZOOM, ZERO, View
from ...forest.grower import Limits
from ...forest.sampling import draw_samples
from ...forest.stack import Stack
from ...forest.targets import split_targets
from ...forest.trees import Forest, TrainingSet, train_forest
from ...geometry import voxels_of
from ...parallel import parallel_map
from ...preprocessing.prepare import PreparedCase
from ...progress import Progress
from .banks import Sources
from .chain import Chain, sources_of

_FOLDS = 2
_SCORED_PLANES = 5  # Of each case, evenly spread, for the estimate of the error.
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
        self.unseen: list[np.ndarray] = []  # For each stage: (trees, cases), true where the tree never saw the case.
        self.errors = np.zeros((len(chain.banks), len(cases)))
        largest = max(Stack.bytes_needed(chain.banks, case.scan.grid.shape) for case in cases)
        self.at_once = max(1, _MEMORY_FOR_STACKS // largest)

    def train(self, progress: Progress) -> np.ndarray | None:
        """Fill the chain with forests. Returns the held-out MAE of each stage and case, where there is one."""
        stages = len(self.chain.banks)
        for stage in range(stages):
            step = f"Stage {stage + 1} of {stages}"
            self.chain.forests.append(self._train_stage(stage, progress.part(0.92 / stages, step)))
        if not self.unseen[-1].any(axis=0).all():
            progress.finish()
            return None
        parallel_map(
            self._score_last_stage, range(len(self.cases)), progress.part(0.08, "Estimating the error"), self.at_once
        )
        return self.errors

    def _train_stage(self, stage: int, progress: Progress) -> Forest:
        settings = self.chain.settings
        jobs = enumerate(self.rng.spawn(len(self.cases)))
        drawn = parallel_map(partial(self._sample_case, stage), jobs, progress.part(0.3), self.at_once)
        features, patches = (list(parts) for parts in zip(*drawn, strict=True))
        del drawn
        case_of_sample = np.repeat(np.arange(len(self.cases)), list(map(len, patches)))
        edges, all_patches = bin_edges(features), np.concatenate(patches)
        targets = split_targets(all_patches, self.chain.patch_size**3, settings.components)
        data = TrainingSet(to_bins(features, edges), edges, targets, all_patches)
        self.unseen.append(self._leave_out())
        samples = [np.flatnonzero(~unseen[case_of_sample]).astype(np.uint32) for unseen in self.unseen[-1]]
        min_gain = settings.min_gain**2 * self.chain.patch_size**3
        limits = Limits(settings.max_depth, settings.min_leaf, settings.features_tried, min_gain, settings.balanced)
        return train_forest(
            data, samples, limits, settings.ensemble == "median-of-medians", self.rng, progress.part(0.7)
        )

    def _leave_out(self) -> np.ndarray:
        """Trees take turns at leaving out a share of the patients, who are shuffled anew for each round of turns."""
        trees, count = self.chain.settings.trees, len(self.cases)
        folds = min(_FOLDS, count, trees)
        if folds < 2:
            return np.zeros((trees, count), bool)
        rounds = [self.rng.permutation(count) % folds for _ in range(0, trees, folds)]
        return np.array([rounds[tree // folds] == tree % folds for tree in range(trees)])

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
        case, forest, unseen = self.cases[number], self.chain.forests[stage], self.unseen[stage][:, number]
        region, trusted = voxels_of(case.scan.region), voxels_of(case.mask) > 0
        planes = np.flatnonzero(trusted.any(axis=(1, 2)))
        scored = planes[(2 * np.arange(_SCORED_PLANES) + 1) * len(planes) // (2 * _SCORED_PLANES)]
        if only_scores:  # Patches from the planes on either side reach the scored ones too.
            region = region * np.isin(np.arange(len(region)), [scored - 1, scored, scored + 1])[:, None, None]
        trees = forest.only(unseen) if unseen.any() else forest
        predicted = self.chain.run_stage(stage, trees, stack, region, Progress())[0]
        self.errors[stage, number] = np.abs(predicted[scored] - voxels_of(case.target)[scored])[trusted[scored]].mean()
        return predicted

    def _score_last_stage(self, number: int) -> None:
        self._predict_held_out(len(self.chain.banks) - 1, number, self._stack(number), only_scores=True)
