"""Choosing REPLICA's training voxels, and reading their features with augmentation."""

import numpy as np

from ...engines.forest.features import FeatureBank, View
from ...engines.forest.sampling import draw_samples
from ...engines.forest.stack import Stack

_STRATA = 16  # Equally wide bands of the target's intensity.
_STRATA_PERCENTILES = (0.1, 99.9)  # The range that the bands divide. Outliers join the first or the last.
_PERCENTILE_SAMPLES = 50_000  # That range is estimated from at most this many voxels.
_VIEWS = 8  # A case's samples are read in this many groups, each with its own augmentation.
_MAX_GAIN_CHANGE = 0.06  # Augmentation makes each input up to this much brighter or darker.


def choose_voxels(
    voxels: np.ndarray, targets: np.ndarray, count: int, stratified: float, rng: np.random.Generator
) -> np.ndarray:
    """Draw voxels without replacement, and favour rare intensities such as a lesion's.

    Args:
        voxels: The flat indices to choose from.
        targets: The target's value at each of them.
        count: How many to draw.
        stratified: From 0, where all voxels are equally likely, to 1, where all bands of intensity are.
        rng: The source of the draw.

    Returns:
        `count` of the voxels, or all if there are no more.
    """
    if count >= len(voxels):
        return voxels
    step = 1 + len(targets) // _PERCENTILE_SAMPLES
    low, high = np.percentile(targets[::step], _STRATA_PERCENTILES)
    strata_per_unit = _STRATA / (high - low + 1)
    strata = ((targets - low) * strata_per_unit).clip(0, _STRATA - 1).astype(np.uint8)
    sizes = np.bincount(strata)
    uniform_chance = (1 - stratified) / len(voxels)
    stratified_chances = stratified / (np.count_nonzero(sizes) * np.maximum(sizes, 1))
    chances = uniform_chance + stratified_chances
    # A weighted draw as a race: each voxel waits a random time, the shorter the higher its chance, and the first win.
    waiting_times = rng.exponential(size=len(voxels)) / chances[strata]
    return voxels[np.argpartition(waiting_times, count)[:count]]


def augmented_samples(
    bank: FeatureBank, stack: Stack, target: np.ndarray, voxels: np.ndarray, input_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Read features and targets. Half of the samples are mirrored, and all have their brightness varied.

    Args:
        bank: The features to read.
        stack: The volumes to read them from.
        target: The target volume, at the same scale.
        voxels: The samples' flat indices in that volume.
        input_count: How many of the stack's sources are inputs.
        rng: The source of the augmentation.

    Returns:
        The features and the targets, with one row for each voxel, as `draw_samples` gives them.
    """
    features = []
    targets = []
    for number, group in enumerate(np.array_split(rng.permutation(voxels), _VIEWS)):
        gains = 1 + rng.uniform(-_MAX_GAIN_CHANGE, _MAX_GAIN_CHANGE, input_count)
        view = View(mirror=number % 2 == 1, gains=tuple(gains))
        indices = np.unravel_index(np.sort(group), stack.shape)
        group_features, group_targets = draw_samples(bank, stack, target, indices, patch_size=1, view=view)
        features.append(group_features)
        targets.append(group_targets)
    return np.concatenate(features), np.concatenate(targets)
