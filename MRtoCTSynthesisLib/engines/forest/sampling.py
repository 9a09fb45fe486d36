"""Feature vectors and target patches at scattered voxels, for training."""

from collections.abc import Sequence

import numpy as np

from ...core.jit import kernel
from .features import FeatureBank, View
from .filters import dct_basis, dct_coefficients, gather_patches, lowest_frequencies
from .lanes import PATCH_LANES
from .stack import Stack

_DCT_BATCH = 64


def draw_samples(
    bank: FeatureBank, stack: Stack, target: np.ndarray, voxels: Sequence[np.ndarray], patch_size: int, view: View
) -> tuple[np.ndarray, np.ndarray]:
    """int16 features (samples, len(bank)) and target patches (samples, PATCH_LANES), as seen in `view`."""
    positions = stack.positions(voxels)
    directions = stack.directions(bank, positions)
    features = np.empty((len(positions), len(bank)), np.int16)
    _read_pairs(stack.values, positions, directions, stack.offset_table(bank, view), bank.pair_gains(view), features)
    column = len(bank.pairs)
    for dct in bank.dcts:
        _sample_dct(stack, dct, positions, features[:, column : column + dct["count"]])
        column += dct["count"]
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
    for sample in range(len(positions)):
        at, direction = positions[sample], directions[sample]
        for pair in range(table.shape[1]):
            first, second = np.uint32(at + table[direction, pair, 0]), np.uint32(at + table[direction, pair, 1])
            features[sample, pair] = np.int32(np.float32(values[first] - values[second]) * gains[pair])


@kernel
def _read_patches(
    target: np.ndarray, voxels: np.ndarray, directions: np.ndarray, offsets: np.ndarray, patches: np.ndarray
) -> None:
    depth, height, width = target.shape
    for sample in range(len(voxels)):
        for lane in range(offsets.shape[1]):
            z = min(max(voxels[sample, 0] + offsets[directions[sample], lane, 0], 0), depth - 1)
            y = min(max(voxels[sample, 1] + offsets[directions[sample], lane, 1], 0), height - 1)
            x = min(max(voxels[sample, 2] + offsets[directions[sample], lane, 2], 0), width - 1)
            patches[sample, lane] = target[z, y, x]


def _sample_dct(stack: Stack, dct: np.void, positions: np.ndarray, out: np.ndarray) -> None:
    size, steps = int(dct["size"]), stack.strides * int(dct["step"])
    basis, frequencies = dct_basis(size), lowest_frequencies(size, int(dct["count"]))
    corners = positions.astype(np.int64) - size // 2 * steps.sum()
    patches = np.zeros((size**3, _DCT_BATCH), np.int16)
    packed_steps = np.array([size * size, size, 1]) * _DCT_BATCH
    work = np.empty((3, size * size * _DCT_BATCH), np.float32)
    coefficients = np.empty((len(frequencies), _DCT_BATCH), np.int16)
    source = stack.channel(dct["channel"]).ravel()
    for start in range(0, len(corners), _DCT_BATCH):
        batch = corners[start : start + _DCT_BATCH]
        gather_patches(source, batch, steps, size, patches)
        dct_coefficients(patches.ravel(), 0, packed_steps, _DCT_BATCH, basis, frequencies, work, coefficients)
        out[start : start + _DCT_BATCH] = coefficients[:, : len(batch)].T
