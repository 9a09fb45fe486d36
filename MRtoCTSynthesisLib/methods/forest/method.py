"""The structured forest behind the methods' protocol."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...forest.stages import stages_from_arrays
from ...preprocessing.prepare import PreparedCase
from ...preprocessing.recipe import Recipe
from ...progress import Progress
from ..protocol import Fit
from .banks import make_banks
from .chain import Chain, sources_of
from .settings import ForestSettings
from .training import Trainer


def fit(cases: Sequence[PreparedCase], recipe: Recipe, settings: ForestSettings, seed: int, progress: Progress) -> Fit:
    for_features, for_trees = np.random.default_rng(seed).spawn(2)
    banks = make_banks(settings.features, settings.stages, recipe.spacing, sources_of(recipe, settings), for_features)
    chain = Chain(recipe, settings, banks, [])
    return Fit(chain, Trainer(chain, cases, for_trees).train(progress))


def restore(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: ForestSettings) -> Chain:
    banks, forests = stages_from_arrays(arrays, settings.stages, len(sources_of(recipe, settings)))
    if not all(np.array_equal(bank.smoothings, banks[0].smoothings) for bank in banks):
        raise ValueError("the stages do not fit one another")
    return Chain(recipe, settings, banks, forests)
