"""GENESIS behind the methods' protocol."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.progress import Progress
from ...preprocessing.prepare import PreparedCase
from ...preprocessing.recipe import Recipe
from ..patches.dictionary import Dictionary, collect_patches, restore_dictionary
from ..protocol import Fit
from .mixture import fit_mixtures
from .settings import GenesisSettings


def fit(cases: Sequence[PreparedCase], recipe: Recipe, settings: GenesisSettings, seed: int, progress: Progress) -> Fit:
    return Fit(restore(collect_patches(cases, settings, seed, progress), recipe, settings))


def restore(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: GenesisSettings) -> Dictionary:
    return restore_dictionary(arrays, recipe, settings, lambda *problem: fit_mixtures(*problem, settings.iterations)[0])
