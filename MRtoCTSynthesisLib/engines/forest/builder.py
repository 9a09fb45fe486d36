"""Putting a bank of features together."""

from dataclasses import dataclass, field

import numpy as np

from .features import DCT, PAIR, SMOOTHING, ZERO, FeatureBank

CENTRE = (0, 0, 0)


@dataclass
class BankBuilder:
    spacing: np.ndarray  # Along z, y and x.
    sources: int
    smoothings: list[tuple[object, ...]] = field(default_factory=list)
    pairs: list[tuple[object, ...]] = field(default_factory=list)
    dcts: list[tuple[int, ...]] = field(default_factory=list)

    def smooth(self, parent: int, shape: int, taps: np.ndarray | int, steps: np.ndarray | int) -> int:
        """Returns the new channel."""
        self.smoothings.append((parent, shape, taps, steps))
        return self.sources + len(self.smoothings)

    def pair(
        self, channel: int, offset: object, other: int = ZERO, other_offset: object = CENTRE, steered: bool = False
    ) -> None:
        self.pairs.append(((channel, other), (offset, other_offset), steered))

    def bank(self, guide: int = ZERO) -> FeatureBank:
        tables = np.array(self.smoothings, SMOOTHING), np.array(self.pairs, PAIR), np.array(self.dcts, DCT)
        return FeatureBank(self.spacing, self.sources, *tables, guide)
