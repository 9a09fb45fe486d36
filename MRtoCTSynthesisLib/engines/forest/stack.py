"""One patient's filtered volumes, end to end in a single array, so that a feature is two offsets from a position."""

from collections.abc import Sequence

import numpy as np

from ...core.errors import UserError
from ...core.jit import kernel
from ...core.parallel import parallel_map, parallel_ranges, thread_count
from .features import TRIANGLE, ZERO, FeatureBank, View
from .filters import repeat_plane_edges, smooth_planes

BAND_ROWS = 16  # DCT coefficients are made for this many rows at a time.


class Stack:
    """Serves any of `banks`, which have the same channels.

    A position is the index of a voxel in one padded channel. Offsets are uint32, and add modulo 2 ** 32.
    """

    def __init__(self, banks: Sequence[FeatureBank], shape: Sequence[int]) -> None:
        self.smoothings, self.sources = banks[0].smoothings, banks[0].sources
        self.shape = tuple(shape)
        self.pad = np.max([bank.reach for bank in banks], axis=0)
        self.padded_shape = tuple(int(n) for n in self.shape + 2 * self.pad)
        self.strides = np.array([self.padded_shape[1] * self.padded_shape[2], self.padded_shape[2], 1])
        self.channel_size = int(np.prod(self.padded_shape))
        self.band_size = BAND_ROWS * self.padded_shape[2]
        self.band_count = thread_count()
        self.bands_start = banks[0].channel_count * self.channel_size
        length = self.bands_start + self.band_count * max(bank.dct_count for bank in banks) * self.band_size
        if length >= 2**32:
            raise UserError(
                f"A working grid of {' x '.join(map(str, self.shape[::-1]))} voxels is too large for these features. "
                "Crop the image, or train with the default preset or a coarser spacing."
            )
        self.values = np.zeros(length, np.int16)

    @staticmethod
    def bytes_needed(banks: Sequence[FeatureBank], shape: Sequence[int]) -> int:
        return 2 * banks[-1].channel_count * int(np.prod(shape + 2 * banks[-1].reach))

    def channel(self, number: int) -> np.ndarray:
        return self.values[number * self.channel_size :][: self.channel_size].reshape(self.padded_shape)

    def inner(self, padded: np.ndarray) -> np.ndarray:
        """The voxels of the image itself, from an array that is laid out as a channel."""
        window = tuple(slice(pad, pad + n) for pad, n in zip(self.pad, self.shape, strict=True))
        return padded.reshape(self.padded_shape)[window]

    def set_source(self, source: int, volume: np.ndarray) -> None:
        """Store source volume number `source`, and every smoothing that derives from it."""
        changed = {1 + source}
        inner = self.inner(self.channel(1 + source))
        parallel_ranges(lambda a, b: np.copyto(inner[a:b], volume[a:b], casting="unsafe"), len(inner))
        self._repeat_edges(1 + source)
        for channel, smoothing in enumerate(self.smoothings, 1 + self.sources):
            if smoothing["parent"] in changed:
                changed.add(channel)
                self._smooth(channel, smoothing)

    def _smooth(self, channel: int, smoothing: np.void) -> None:
        def weights(count: int) -> np.ndarray:
            ramp = np.minimum(np.arange(count), np.arange(count)[::-1]) + 1
            values = ramp if smoothing["shape"] == TRIANGLE else np.ones(count)
            return (values / values.sum()).astype(np.float32)

        def smooth(first: int, last: int) -> None:
            smooth_planes(
                self.channel(smoothing["parent"]).ravel(), self.channel(channel), self.pad,
                *map(weights, smoothing["taps"]), smoothing["steps"].astype(np.int64),
                first + self.pad[0], last + self.pad[0],
                *(np.empty(length, np.float32) for length in self.strides[[0, 1, 1]]),
            )  # fmt: skip

        parallel_ranges(smooth, self.shape[0])
        self._repeat_edges(channel)

    def _repeat_edges(self, channel: int) -> None:
        volume, depth = self.channel(channel), int(self.pad[0])
        parallel_ranges(lambda a, b: repeat_plane_edges(volume, self.pad, depth + a, depth + b), self.shape[0])
        ends = [(volume[:depth], volume[depth]), (volume[-depth:], volume[-depth - 1])]
        parallel_map(lambda end: np.copyto(*end), ends)

    def positions(self, voxels: Sequence[np.ndarray]) -> np.ndarray:
        """From index arrays along z, y and x."""
        z, y, x = voxels
        return (z * self.strides[0] + y * self.strides[1] + x + int(self.pad @ self.strides)).astype(np.uint32)

    def offset_table(self, bank: FeatureBank, view: View) -> np.ndarray:
        """(directions, pairs, 2): what to add to a position to find each of a pair's two values."""
        offsets = bank.voxel_offsets(view) @ self.strides
        channels = bank.pairs["channels"].astype(np.int64)
        return (offsets + channels * self.channel_size).astype(np.uint32)

    def directions(self, bank: FeatureBank, positions: np.ndarray) -> np.ndarray:
        """The direction of the guide's gradient at each position, as a row of the offset table."""
        directions = np.zeros(len(positions), np.uint32)
        if bank.guide != ZERO:
            aspect = bank.spacing[2] / bank.spacing[1]
            guide = self.channel(bank.guide).ravel()
            _gradient_directions(guide, positions, self.strides[1], aspect, bank.directions, directions)
        return directions


@kernel
def _gradient_directions(
    guide: np.ndarray, positions: np.ndarray, row: int, aspect: float, count: int, directions: np.ndarray
) -> None:
    for i in range(len(positions)):
        at = np.int64(positions[i])
        along_y = np.float32((guide[at + 2 * row] - guide[at - 2 * row]) * aspect)
        along_x = np.float32(guide[at + 2] - guide[at - 2])
        directions[i] = np.int64(np.arctan2(along_y, along_x) * (count / (2 * np.pi)) + count + 0.5) % count
