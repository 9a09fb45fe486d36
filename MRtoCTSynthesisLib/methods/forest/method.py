"""The structured forest behind the methods' protocol."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...forest.features import FeatureBank
from ...forest.trees import Forest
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
    banks, forests = [], []
    for stage in range(settings.stages):
        prefix = f"stage{stage + 1}/"
        own = {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
        banks.append(FeatureBank.from_arrays(own))
        forests.append(Forest.from_arrays(own, len(banks[-1])))
        same_channels = np.array_equal(banks[-1].smoothings, banks[0].smoothings)
        if not same_channels or banks[-1].sources != len(sources_of(recipe, settings)):
            raise ValueError("the stages do not fit one another")
    return Chain(recipe, settings, banks, forests)
