"""REPLICA behind the methods' protocol."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.progress import Progress
from ...engines.forest.stages import stages_from_arrays
from ...preprocessing.prepare import PreparedCase
from ...preprocessing.recipe import Recipe
from ..protocol import Fit
from .cascade import FURTHER_SOURCES, Cascade, make_bank
from .settings import ReplicaSettings
from .training import Trainer


def fit(cases: Sequence[PreparedCase], recipe: Recipe, settings: ReplicaSettings, seed: int, progress: Progress) -> Fit:
    banks = [make_bank(recipe, 2 ** (settings.scales - 1 - scale), scale > 0) for scale in range(settings.scales)]
    cascade = Cascade(recipe, banks, [])
    return Fit(cascade, Trainer(cascade, cases, settings, np.random.default_rng(seed)).train(progress))


def restore(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: ReplicaSettings) -> Cascade:
    return Cascade(recipe, *stages_from_arrays(arrays, settings.scales, len(recipe.inputs) + FURTHER_SOURCES))
