"""The structured forest behind the methods' protocol."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.progress import Progress
from ...engines.forest.stages import stages_from_arrays
from ...engines.network.running import checked_weights
from ...preprocessing.prepare import PreparedCase
from ...preprocessing.recipe import Recipe
from ..protocol import Fit, Synthesizer
from .banks import make_banks
from .chain import Chain, sources_of
from .filtered import FilteredForest, add_filters
from .settings import ForestSettings
from .training import Trainer


def fit(cases: Sequence[PreparedCase], recipe: Recipe, settings: ForestSettings, seed: int, progress: Progress) -> Fit:
    for_features, for_trees, for_filters = np.random.default_rng(seed).spawn(3)
    banks = make_banks(settings.features, settings.stages, recipe.spacing, sources_of(recipe, settings), for_features)
    chain = Chain(recipe, settings, banks, [])
    trainer, share = Trainer(chain, cases, for_trees), 1 / (1 + settings.filter_steps / (1000 * settings.stages))
    errors = trainer.train(progress.part(share))
    return (
        add_filters(trainer, errors, for_filters, progress.part(1 - share))
        if settings.filter_steps
        else Fit(chain, errors)
    )


def restore(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: ForestSettings) -> Synthesizer:
    banks, forests = stages_from_arrays(arrays, settings.stages, len(sources_of(recipe, settings)))
    if not all(np.array_equal(bank.smoothings, banks[0].smoothings) for bank in banks):
        raise ValueError("the stages do not fit one another")
    chain = Chain(recipe, settings, banks, forests)
    if not settings.filter_steps:
        return chain
    if not 1 <= (widening := float(arrays["widening"])) <= 5:
        raise ValueError("its bound on the error is not valid")
    return FilteredForest(chain, checked_weights(arrays["filters"], len(recipe.inputs)), widening)
