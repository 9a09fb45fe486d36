"""Putting a bank of features together."""

from dataclasses import dataclass, field

import numpy as np

from .features import DCT, PAIR, SMOOTHING, ZERO, FeatureBank

CENTRE = (0, 0, 0)  # The offset of the voxel that a feature describes.


@dataclass
class BankBuilder:
    """Collects smoothed channels and features, one at a time, for a `FeatureBank`.

    Attributes:
        spacing: The voxels' size along z, y and x, in mm.
        sources: How many source volumes there are. Source i is channel 1 + i.
        smoothings: The rows of SMOOTHING so far.
        pairs: The rows of PAIR so far.
        dcts: The rows of DCT so far. Append (channel, size, step, count) to add one.

    Example:
        The value of a voxel, and its difference from the mean of a box 5 mm further along x:

        >>> from MRtoCTSynthesisLib.engines.forest.features import BOX
        >>> builder = BankBuilder(spacing=np.ones(3), sources=1)
        >>> box_means = builder.smooth(1, BOX, taps=3, steps=1)
        >>> builder.pair(1, CENTRE)
        >>> builder.pair(1, CENTRE, box_means, (0, 0, 5))
        >>> len(builder.bank())
        2
    """

    spacing: np.ndarray
    sources: int
    smoothings: list[tuple[object, ...]] = field(default_factory=list)
    pairs: list[tuple[object, ...]] = field(default_factory=list)
    dcts: list[tuple[int, ...]] = field(default_factory=list)

    def smooth(self, parent: int, shape: int, taps: np.ndarray | int, steps: np.ndarray | int) -> int:
        """Add a channel that is a smoothed copy of another.

        Args:
            parent: The channel to smooth.
            shape: The shape of the filter, BOX or TRIANGLE.
            taps: The filter's odd number of weights: one number for all axes, or one each for z, y and x.
            steps: The distance between the weights in voxels, in the same form.

        Returns:
            The number of the new channel.
        """
        self.smoothings.append((parent, shape, taps, steps))
        return self.sources + len(self.smoothings)

    def pair(
        self, channel: int, offset: object, other: int = ZERO, other_offset: object = CENTRE, steered: bool = False
    ) -> None:
        """Add a feature: the value of one channel at one place, minus that of another at another.

        Args:
            channel: The channel of the first read.
            offset: Where it is read, in mm from the voxel along z, y and x.
            other: The channel to subtract. With ZERO the feature is the first value itself.
            other_offset: Where that is read.
            steered: Whether both offsets turn about z with the local gradient.
        """
        self.pairs.append(((channel, other), (offset, other_offset), steered))

    def bank(self, guide: int = ZERO) -> FeatureBank:
        """Return the finished bank, whose steered features follow the gradient of channel `guide`."""
        return FeatureBank(
            spacing=self.spacing,
            sources=self.sources,
            smoothings=np.array(self.smoothings, SMOOTHING),
            pairs=np.array(self.pairs, PAIR),
            dcts=np.array(self.dcts, DCT),
            guide=guide,
        )
