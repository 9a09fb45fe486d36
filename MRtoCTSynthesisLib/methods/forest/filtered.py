"""Learned filters for the whole body, and the trees as a second opinion wherever the filters are unsure."""

from dataclasses import dataclass, replace

import numpy as np

from ...core.geometry import voxels_of
from ...core.parallel import parallel_map
from ...core.progress import Progress
from ...engines.network.learning import Example, Learner
from ...engines.network.planes import COVERAGE
from ...engines.network.running import run_network
from ...evaluation.tissues import BONE_HU
from ...preprocessing.prepare import PreparedScan
from ...preprocessing.recipe import MAX_VALUE
from ..held_out import ScoredPlanes
from ..protocol import Fit, Synthesis, Synthesizer
from .chain import Chain
from .training import Trainer

_UNSURE = 80  # The bound on the error above which the trees are asked.
_TREES_SAY, _MOST_PULL = 0.35, 200  # Beyond that pull the two see different tissues, and a mean would be neither.
_DOUBT = 0.3  # The share of their disagreement that is added to the bound.
_HELD_OUT_EVERY = 4


@dataclass(frozen=True)
class FilteredForest:
    chain: Chain
    weights: np.ndarray
    widening: float = 1.0  # Of the bound, which the filters learned on patients that they had seen.

    def filtered(self, scan: PreparedScan, region: np.ndarray, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
        """The filters' own values and bounds."""
        background = self.chain.recipe.background
        values, bounds = np.full(region.shape, background, np.int16), np.zeros(region.shape, np.int16)

        def take(z: int, value: np.ndarray, log_bound: np.ndarray) -> None:
            inside, bound = region[z].view(bool), np.exp(np.minimum(log_bound, np.float32(8)))
            np.copyto(values[z], np.rint(value.clip(background, MAX_VALUE)), "unsafe", inside)
            np.copyto(bounds[z], np.ceil(bound * np.float32(self.widening)), "unsafe", inside)

        volumes = [voxels_of(image) for image in scan.inputs]
        run_network(self.weights, volumes, self.chain.recipe.spacing[2], region, take, progress)
        return values, bounds

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        values, bounds = self.filtered(scan, voxels_of(scan.region), progress.part(0.65, "Filtering"))
        unsure = bounds > _UNSURE * self.widening
        (of_trees,) = self.chain.volumes(scan, unsure.view(np.uint8), False, progress.part(0.35))
        _combine(values, bounds, of_trees, unsure)
        return Synthesis(scan.grid.image(values), scan.grid.image(bounds) if uncertainty else None)

    def arrays(self) -> dict[str, np.ndarray]:
        return self.chain.arrays() | {"filters": self.weights, "widening": np.array(self.widening)}

    def shorter(self) -> list[Synthesizer]:
        trees = replace(self.chain, settings=replace(self.chain.settings, filter_steps=0))
        return [*trees.shorter(), trees]


def _combine(values: np.ndarray, bounds: np.ndarray, of_trees: np.ndarray, unsure: np.ndarray) -> None:
    at = np.flatnonzero(unsure)
    pull = of_trees.ravel()[at] - values.ravel()[at]
    values.ravel()[at] += np.rint(np.float32(_TREES_SAY) * pull.clip(-_MOST_PULL, _MOST_PULL)).astype(np.int16)
    bounds.ravel()[at] += (np.float32(_DOUBT) * np.abs(pull)).astype(np.int16)


def add_filters(trees: Trainer, errors: np.ndarray | None, rng: np.random.Generator, progress: Progress) -> Fit:
    """A quarter of the patients join only half-way. Just before, they show how the filters do on new patients."""
    chain, cases, steps = trees.chain, trees.cases, trees.chain.settings.filter_steps
    examples = [
        Example(list(map(voxels_of, one.scan.inputs)), voxels_of(one.target), voxels_of(one.mask)) for one in cases
    ]
    learner = Learner(examples, chain.recipe.spacing, BONE_HU if chain.recipe.target_is_ct else np.inf, steps, rng)
    order, widening = rng.permutation(len(cases)), 1.0
    if errors is not None:
        late, early = np.split(order, [max(1, len(cases) // _HELD_OUT_EVERY)])
        learner.learn(early, steps // 2, progress.part(0.5, "Learning filters"))
        midway = FilteredForest(chain, learner.optimizer.average)
        scored = parallel_map(lambda number: _held_out_errors(midway, trees, number), late, None, trees.at_once)
        widening = float(np.quantile(np.concatenate([error / bound for error, bound in scored]), COVERAGE).clip(1, 5))
        # So few patients say little about the error, but much about the gain over the trees, which were tried on all.
        gain = sum(error.mean() for error, _ in scored) / max(errors[-1, late].sum(), 1e-9)
        errors = np.vstack([errors, gain * errors[-1]])
    learner.learn(order, steps, progress.part(1 if errors is None else 0.5, "Learning filters"))
    return Fit(FilteredForest(chain, learner.optimizer.weights, round(widening, 3)), errors)


def _held_out_errors(model: FilteredForest, trees: Trainer, number: int) -> tuple[np.ndarray, np.ndarray]:
    scored = ScoredPlanes(trees.cases[number])
    values, bounds = model.filtered(scored.case.scan, scored.region(), Progress())
    _combine(values, bounds, trees.score_last_stage(number), bounds > _UNSURE)
    return scored.errors(values), np.maximum(bounds[scored.planes][scored.trusted], 1)
