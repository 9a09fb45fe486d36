"""The method `forest` behind the methods' protocol."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.progress import Progress
from ...engines.network.unet import UNet
from ...preprocessing.prepare import PreparedCase
from ...preprocessing.recipe import Recipe
from ..protocol import Fit, Synthesizer
from .chain import Chain
from .hybrid import Blend, Hybrid
from .hybrid_training import add_unet
from .settings import ForestSettings
from .training import ChainTrainer

_UNET_STEPS_PER_STAGE = 1000  # On the progress bar, this many of the U-Net's steps count as much as a stage of trees.


def fit(cases: Sequence[PreparedCase], recipe: Recipe, settings: ForestSettings, seed: int, progress: Progress) -> Fit:
    """Train the trees, and then the U-Net unless `settings.filter_steps` is 0.

    Args:
        cases: The training patients, prepared by `recipe`.
        recipe: The inputs, the target and the working grid.
        settings: The method's settings.
        seed: The same seed gives the same model, on any number of threads.
        progress: Reports the steps, and can cancel them.

    Returns:
        The model and, if every case could be held out, its estimated error.
    """
    feature_rng, tree_rng, unet_rng = np.random.default_rng(seed).spawn(3)
    chain = Chain.untrained(recipe, settings, feature_rng)
    trainer = ChainTrainer(chain, cases, tree_rng)
    tree_share = 1 / (1 + settings.filter_steps / (_UNET_STEPS_PER_STAGE * settings.stages))
    tree_mae = trainer.train(progress.part(tree_share))
    if not settings.has_unet:
        return Fit(chain, tree_mae)
    return add_unet(trainer, tree_mae, unet_rng, progress.part(1 - tree_share))


def restore(arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: ForestSettings) -> Synthesizer:
    """Rebuild a trained model from its file's arrays, and the recipe and settings on its card.

    Raises:
        KeyError: If an array is missing.
        ValueError: If an array is not valid.
    """
    chain = Chain.from_arrays(arrays, recipe, settings)
    if not settings.has_unet:
        return chain
    return Hybrid(chain, UNet.from_arrays(arrays, len(recipe.inputs)), Blend.from_arrays(arrays))
