"""MIMECS behind the methods' protocol: a patch dictionary whose candidates are weighed by the lasso."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.progress import Progress
from ...engines.patches.lasso import sparse_weights
from ...preprocessing.prepare import PreparedCase
from ...preprocessing.recipe import Recipe
from ..patches.dictionary import Dictionary, collect_patches, restore_dictionary
from ..protocol import Fit
from .settings import MimecsSettings


def fit(cases: Sequence[PreparedCase], recipe: Recipe, settings: MimecsSettings, seed: int, progress: Progress) -> Fit:
    """Draw the dictionary's patches from the cases. See `protocol.Method.fit`."""
    arrays = collect_patches(cases, settings, seed, progress)
    return Fit(restore(arrays, recipe, settings))


def restore(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: MimecsSettings) -> Dictionary:
    """Read the dictionary from a model file. See `protocol.Method.restore`."""

    def weigh(patches: np.ndarray, values: np.ndarray, candidates: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return sparse_weights(patches, values, candidates, offsets, float(settings.penalty))

    return restore_dictionary(arrays, recipe, settings, weigh)
