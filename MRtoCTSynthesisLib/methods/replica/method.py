"""REPLICA behind the methods' protocol."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.progress import Progress
from ...engines.forest.stages import stages_from_arrays
from ...preprocessing.prepare import PreparedCase
from ...preprocessing.recipe import Recipe
from ..protocol import Fit
from .cascade import Cascade
from .features import make_bank, source_count
from .settings import ReplicaSettings
from .training import Trainer


def fit(cases: Sequence[PreparedCase], recipe: Recipe, settings: ReplicaSettings, seed: int, progress: Progress) -> Fit:
    """Train a forest for each scale, from the coarsest to the finest. See `protocol.Method.fit`."""
    banks = []
    for scale in range(settings.scales):
        finer_scales = settings.scales - 1 - scale
        banks.append(make_bank(recipe, shrink_factor=2**finer_scales, with_coarser=scale > 0))
    cascade = Cascade(recipe, banks, forests=[])
    trainer = Trainer(cascade, cases, settings, np.random.default_rng(seed))
    held_out_mae = trainer.train(progress)
    return Fit(cascade, held_out_mae)


def restore(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: ReplicaSettings) -> Cascade:
    """Read each scale's features and forest from a model file. See `protocol.Method.restore`."""
    banks, forests = stages_from_arrays(arrays, settings.scales, source_count(recipe))
    return Cascade(recipe, banks, forests)
