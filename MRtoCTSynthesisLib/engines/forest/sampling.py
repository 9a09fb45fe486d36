"""Feature vectors and target patches at scattered voxels, for training."""

from collections.abc import Sequence

import numpy as np

from ...core.jit import kernel
from .dct import CubeTransform
from .features import FeatureBank, View
from .lanes import PATCH_LANES
from .stack import Stack


def draw_samples(
    bank: FeatureBank, stack: Stack, target: np.ndarray, voxels: Sequence[np.ndarray], patch_size: int, view: View
) -> tuple[np.ndarray, np.ndarray]:
    """Read the features and the target patch at each of some voxels.

    Args:
        bank: The features.
        stack: The patient's volumes, with all sources set.
        target: The int16 image to be learned, of the stack's shape.
        voxels: Three arrays of indices, along z, y and x.
        patch_size: The edge of a target patch, 1 or 3 voxels.
        view: The augmentation to apply. It does not change DCT features.

    Returns:
        int16 features (samples, len(bank)), and int16 patches (samples, PATCH_LANES).
    """
    positions = stack.positions(voxels)
    directions = stack.directions(bank, positions)
    features = np.empty((len(positions), len(bank)), np.int16)
    _read_pairs(stack.values, positions, directions, stack.offset_table(bank, view), bank.pair_gains(view), features)
    column = len(bank.pairs)
    for dct in bank.dcts:
        transform = CubeTransform(dct, stack.strides)
        volume = stack.channel(transform.channel).ravel()
        transform.at_positions(volume, positions, features[:, column : column + transform.count])
        column += transform.count
    patches = np.zeros((len(positions), PATCH_LANES), np.int16)
    _read_patches(target, np.stack(voxels, axis=1), directions, bank.patch_offsets(patch_size, view), patches)
    return features, patches


@kernel
def _read_pairs(
    values: np.ndarray,
    positions: np.ndarray,
    directions: np.ndarray,
    table: np.ndarray,
    gains: np.ndarray,
    features: np.ndarray,
) -> None:
    """Fill the first columns of `features` with each pair's difference, times its gain."""
    for sample in range(len(positions)):
        position = positions[sample]
        direction = directions[sample]
        for pair in range(table.shape[1]):
            first = np.uint32(position + table[direction, pair, 0])
            second = np.uint32(position + table[direction, pair, 1])
            features[sample, pair] = np.int32(np.float32(values[first] - values[second]) * gains[pair])


@kernel
def _read_patches(
    target: np.ndarray, voxels: np.ndarray, directions: np.ndarray, offsets: np.ndarray, patches: np.ndarray
) -> None:
    """Fill `patches` from the target. It has no padding, so a read beyond its edge takes the nearest voxel."""
    depth, height, width = target.shape
    for sample in range(len(voxels)):
        for lane in range(offsets.shape[1]):
            z = min(max(voxels[sample, 0] + offsets[directions[sample], lane, 0], 0), depth - 1)
            y = min(max(voxels[sample, 1] + offsets[directions[sample], lane, 1], 0), height - 1)
            x = min(max(voxels[sample, 2] + offsets[directions[sample], lane, 2], 0), width - 1)
            patches[sample, lane] = target[z, y, x]
