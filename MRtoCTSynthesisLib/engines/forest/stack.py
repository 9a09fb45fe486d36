"""One patient's filtered volumes, end to end in a single array, so that a feature is two offsets from a position."""

from collections.abc import Sequence

import numpy as np

from ...core.errors import UserError
from ...core.jit import kernel
from ...core.parallel import parallel_map, parallel_ranges, thread_count
from .features import GRADIENT_REACH, ZERO, FeatureBank, View
from .filters import filter_weights, repeat_plane_edges, smooth_planes

BAND_ROWS = 16  # DCT coefficients are made for this many rows at a time.
_INDEX_LIMIT = 2**32  # Positions and offsets are uint32.


class Stack:
    """All channels of one patient, each padded so widely that no feature reads outside it.

    A position is the index of a voxel in one flat, padded channel. An offset leads from there to another voxel of any
    channel. Both are uint32 and add modulo 2 ** 32, so an offset can also lead backwards.

    Args:
        banks: The banks to serve. They must have the same channels.
        shape: The size of the image along z, y and x, in voxels.

    Attributes:
        shape: The size of the image, without the padding.
        pad: The width of the padding on each side along z, y and x, in voxels.
        padded_shape: The size of a channel along z, y and x.
        strides: The difference in position between neighbouring voxels along z, y and x.
        origin: The position of the image's first voxel.
        channel_size: The number of voxels in a channel.
        values: int16: all channels, and then the bands of DCT features. It starts as zeros.
        bands_start: The index in `values` of the first band.
        band_count: The number of bands, one for each thread.
        band_size: The number of values that one feature has in a band.

    Raises:
        UserError: If the channels have more values than a position can count.
    """

    def __init__(self, banks: Sequence[FeatureBank], shape: Sequence[int]) -> None:
        self._smoothings = banks[0].smoothings
        self._sources = banks[0].sources
        self.shape = tuple(shape)
        self.pad = np.max([bank.reach for bank in banks], axis=0)
        self.padded_shape = tuple(int(length) for length in self.shape + 2 * self.pad)
        depth, height, width = self.padded_shape
        self.strides = np.array([height * width, width, 1])
        self.origin = int(self.pad @ self.strides)
        self.channel_size = depth * height * width
        # A patch may be centred one voxel beyond the image, and then reads up to that far beyond the last channel.
        spare = int(self.strides.sum())
        self.bands_start = banks[0].channel_count * self.channel_size + spare
        self.band_count = thread_count()
        self.band_size = BAND_ROWS * width
        dct_count = max(bank.dct_count for bank in banks)
        length = self.bands_start + self.band_count * dct_count * self.band_size
        if length >= _INDEX_LIMIT:
            raise UserError(
                f"A working grid of {' x '.join(map(str, self.shape[::-1]))} voxels is too large for these features. "
                "Crop the image, or train with the default preset or a coarser spacing."
            )
        self.values = np.zeros(length, np.int16)

    @staticmethod
    def bytes_needed(banks: Sequence[FeatureBank], shape: Sequence[int]) -> int:
        """Estimate the memory that the channels of `Stack(banks, shape)` would take."""
        bank = banks[-1]
        channel_size = int(np.prod(shape + 2 * bank.reach))
        return bank.channel_count * channel_size * np.dtype(np.int16).itemsize

    def channel(self, number: int) -> np.ndarray:
        """Return one channel with its padding, as a 3-D view of `values`."""
        start = number * self.channel_size
        return self.values[start : start + self.channel_size].reshape(self.padded_shape)

    def inner(self, padded: np.ndarray) -> np.ndarray:
        """Return a view without the padding, of an array that is laid out as a channel."""
        window = tuple(slice(pad, pad + length) for pad, length in zip(self.pad, self.shape, strict=True))
        return padded.reshape(self.padded_shape)[window]

    def set_source(self, source: int, volume: np.ndarray) -> None:
        """Store a source volume, and compute every smoothing that derives from it.

        Args:
            source: The number of the source, from 0.
            volume: An array of `shape`. Its values are cast to int16.
        """
        source_channel = 1 + source
        inner = self.inner(self.channel(source_channel))

        def copy_planes(start: int, stop: int) -> None:
            np.copyto(inner[start:stop], volume[start:stop], casting="unsafe")

        parallel_ranges(copy_planes, len(inner))
        self._fill_padding(source_channel)
        changed = {source_channel}
        for channel, smoothing in enumerate(self._smoothings, 1 + self._sources):
            if smoothing["parent"] in changed:
                changed.add(channel)
                self._smooth(channel, smoothing)
                self._fill_padding(channel)

    def _smooth(self, channel: int, smoothing: np.void) -> None:
        parent = self.channel(smoothing["parent"]).ravel()
        smoothed = self.channel(channel)
        weights = [filter_weights(smoothing["shape"], count) for count in smoothing["taps"]]
        steps = smoothing["steps"].astype(np.int64)
        plane_size, row_size, _ = self.strides
        pad = self.pad

        def smooth(start: int, stop: int) -> None:
            scratch = [np.empty(size, np.float32) for size in (plane_size, row_size, row_size)]
            smooth_planes(parent, smoothed, pad, *weights, steps, pad[0] + start, pad[0] + stop, *scratch)

        parallel_ranges(smooth, self.shape[0])

    def _fill_padding(self, channel: int) -> None:
        """Repeat the nearest voxel of the image: first within each plane, and then whole planes at both ends."""
        volume = self.channel(channel)
        pad_z = int(self.pad[0])

        def fill_planes(start: int, stop: int) -> None:
            repeat_plane_edges(volume, self.pad, pad_z + start, pad_z + stop)

        def fill_end(seen_from_end: np.ndarray) -> None:
            seen_from_end[:pad_z] = seen_from_end[pad_z]

        parallel_ranges(fill_planes, self.shape[0])
        parallel_map(fill_end, [volume, volume[::-1]])

    def positions(self, voxels: Sequence[np.ndarray]) -> np.ndarray:
        """Return the positions of voxels, which are given as three arrays of indices along z, y and x."""
        z, y, x = voxels
        return (z * self.strides[0] + y * self.strides[1] + x + self.origin).astype(np.uint32)

    def offset_table(self, bank: FeatureBank, view: View) -> np.ndarray:
        """Return (directions, pairs, 2): what to add to a position to find each of a pair's two reads in `values`."""
        within_channel = bank.voxel_offsets(view) @ self.strides
        channel_starts = bank.pairs["channels"].astype(np.int64) * self.channel_size
        return (within_channel + channel_starts).astype(np.uint32)

    def directions(self, bank: FeatureBank, positions: np.ndarray) -> np.ndarray:
        """Return the direction of the guide's gradient at each position, as a uint32 row of the offset table."""
        directions = np.zeros(len(positions), np.uint32)
        if bank.guide != ZERO:
            aspect = bank.spacing[2] / bank.spacing[1]
            guide = self.channel(bank.guide).ravel()
            _gradient_directions(guide, positions, self.strides[1], aspect, bank.directions, directions)
        return directions


@kernel
def _gradient_directions(
    guide: np.ndarray, positions: np.ndarray, row_size: int, aspect: float, count: int, directions: np.ndarray
) -> None:
    """Round the angle of the in-plane gradient to one of `count` directions. `aspect` is a voxel's width / height."""
    step_x = GRADIENT_REACH
    step_y = GRADIENT_REACH * row_size
    for i in range(len(positions)):
        position = np.int64(positions[i])
        along_y = np.float32((guide[position + step_y] - guide[position - step_y]) * aspect)
        along_x = np.float32(guide[position + step_x] - guide[position - step_x])
        angle = np.arctan2(along_y, along_x)
        # A whole turn makes the number positive, so that adding a half and truncating rounds it.
        directions[i] = np.int64(angle * (count / (2 * np.pi)) + count + 0.5) % count
