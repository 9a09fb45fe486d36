"""DCT features during prediction. They are made a few rows at a time, to spare a whole volume for each."""

import queue
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .dct import CubeTransform
from .features import FeatureBank
from .stack import Stack


class DctBands:
    """The space behind a stack's channels, where each thread keeps the DCT features of one band of rows.

    There a coefficient can be read as a pair whose second value lies in the channel of zeros. So the trees are walked
    in the same way for both kinds of feature.

    Args:
        bank: The features.
        stack: The patient's volumes.
        pair_table: The stack's offset table for the bank's pairs.
    """

    def __init__(self, bank: FeatureBank, stack: Stack, pair_table: np.ndarray) -> None:
        self._stack = stack
        self._pair_table = pair_table
        self._feature_count = bank.dct_count
        self._transforms = [CubeTransform(dct, stack.strides) for dct in bank.dcts]
        self._free_bands: queue.SimpleQueue[int] = queue.SimpleQueue()
        for band in range(stack.band_count):
            self._free_bands.put(band)

    @contextmanager
    def reserved(self) -> Iterator[int]:
        """Yield the number of a band that no other thread is using."""
        band = self._free_bands.get()
        try:
            yield band
        finally:
            self._free_bands.put(band)

    def fill(self, band: int, positions: np.ndarray) -> np.ndarray:
        """Compute the DCT features of some positions.

        Args:
            band: From `reserved`.
            positions: Positions within BAND_ROWS rows of one plane.

        Returns:
            An offset table for all the bank's features. It holds for these positions, until the band is filled again.
        """
        stack = self._stack
        start = int(positions.min())
        stop = int(positions.max()) + 1
        band_length = self._feature_count * stack.band_size
        band_start = stack.bands_start + band * band_length
        features = stack.values[band_start : band_start + band_length].reshape(self._feature_count, -1)
        first_feature = 0
        for transform in self._transforms:
            volume = stack.channel(transform.channel).ravel()
            transform.over_range(volume, start, stop, features[first_feature:])
            first_feature += transform.count
        dct_table = np.zeros((len(self._pair_table), self._feature_count, 2), np.uint32)
        dct_table[:, :, 0] = band_start - start + np.arange(self._feature_count) * stack.band_size
        return np.concatenate([self._pair_table, dct_table], axis=1)
