"""The two kinds of features: the paper's, and a smaller, "steered" set that turns with the image's local gradient.

A bank lists the features of one stage. They read channels: channel 0 is all zeros, then come the source volumes, and
then smoothed copies of those.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...engines.forest.builder import CENTRE, BankBuilder
from ...engines.forest.features import BOX, TRIANGLE, ZERO, FeatureBank

# The features of Huynh et al. 2016.
_PAPER_CUBE = 15  # The side of the cube around a voxel that they read, in voxels of each scale.
_PAPER_FEATURES_OF_EACH_KIND = 200
_PAPER_SCALES = (1, 2, 4)
_PAPER_BOXES = (3, 5, 7)  # The sides of the Haar-like features' cubes.

# The steered features.
_BLUR_MM = (1.0, 2.0, 4.0)  # Each level of the pyramid smooths the last with three taps that are this far apart.
_GUIDE_LEVEL = 2  # The level of the first input's pyramid whose gradient steers the features.
_INPUT_FEATURES = 192  # Shared among the inputs.
_LEAST_FEATURES_PER_INPUT = 96
_CONTEXT_FEATURES = 128
_REACH_MM = 28.0  # The farthest read from the centre.
_DIRECTION_WEIGHTS = (0.7, 1, 1)  # Along z, y and x: reads lean towards the axial plane.
_BLUR_DISTANCE_MM = 3  # A read this far away is from level 1 on average, and each doubling adds about a level.
_BLUR_SCATTER = 0.8  # The standard deviation around that average, in levels.
_SINGLE_READ_SHARE = 0.6  # These features are one value. The others are the difference of two.
_STEERED_SHARE = 0.85  # The others keep the patient's axes, so that trees can still tell front from back.


@dataclass(frozen=True)
class Sources:
    """The order of a stack's source volumes: the inputs, the context, and then any coordinates.

    The context is what the stage before predicted.

    Attributes:
        inputs: The number of input images.
        coordinates: Whether each voxel's x, y and z in the common space are sources too.
    """

    inputs: int
    coordinates: bool

    @property
    def context(self) -> int:
        """The context's index."""
        return self.inputs

    @property
    def image_sources(self) -> range:
        """The indices of the inputs and the context."""
        return range(self.context + 1)

    @property
    def coordinate_sources(self) -> range:
        """The indices of x, y and z. Empty without coordinates."""
        first = self.context + 1
        return range(first, first + 3) if self.coordinates else range(0)

    def __len__(self) -> int:
        return len(self.image_sources) + len(self.coordinate_sources)


def make_banks(
    kind: str, stages: int, spacing: Sequence[float], sources: Sources, rng: np.random.Generator
) -> list[FeatureBank]:
    """Draw the features of each stage. All banks have the same channels, so one stack serves them all.

    Args:
        kind: "paper" or "steered".
        stages: The number of banks. The first has no features of the context.
        spacing: The working grid's voxel size along x, y and z, in mm.
        sources: The volumes that the features are made from.
        rng: The source of the features' random places.
    """
    make_bank = _paper_bank if kind == "paper" else _steered_bank
    banks = []
    for stage in range(stages):
        builder = BankBuilder(np.array(spacing[::-1], float), len(sources))
        for source in sources.coordinate_sources:
            builder.pair(_channel_of(source), CENTRE)
        banks.append(make_bank(builder, sources, with_context=stage > 0, rng=rng))
    return banks


def _channel_of(source: int) -> int:
    return 1 + source


def _paper_bank(builder: BankBuilder, sources: Sources, with_context: bool, rng: np.random.Generator) -> FeatureBank:
    """At each scale 200 voxel differences, 200 Haar-like features and 200 DCT coefficients of a 15-voxel cube."""
    for source in sources.image_sources:
        for scale in _PAPER_SCALES:
            image = _channel_of(source)
            if scale > 1:  # A coarser scale is the smoothed image, read at every second or fourth voxel.
                image = builder.smooth(image, TRIANGLE, 2 * scale - 1, 1)
            box_means = {side: builder.smooth(image, BOX, side, scale) for side in _PAPER_BOXES}
            if with_context or source != sources.context:
                _add_paper_features(builder, image, box_means, scale, rng)
    return builder.bank()


def _add_paper_features(
    builder: BankBuilder, image: int, box_means: dict[int, int], scale: int, rng: np.random.Generator
) -> None:
    """The features of one channel at one scale. `box_means` has the channel of its means for each side of a box."""

    def random_offset(side: int) -> np.ndarray:
        """In mm, to the centre of a box that lies wholly inside the cube."""
        room = (_PAPER_CUBE - side) // 2
        return np.asarray(rng.integers(-room, room + 1, 3) * scale * builder.spacing)

    for _ in range(_PAPER_FEATURES_OF_EACH_KIND):
        builder.pair(image, random_offset(1), image, random_offset(1))
        first, second = rng.choice(_PAPER_BOXES, 2)
        builder.pair(box_means[first], random_offset(first), box_means[second], random_offset(second))
    builder.dcts.append((image, _PAPER_CUBE, scale, _PAPER_FEATURES_OF_EACH_KIND))


def _steered_bank(builder: BankBuilder, sources: Sources, with_context: bool, rng: np.random.Generator) -> FeatureBank:
    """Values and differences of ever more blurred images, most of them close to the centre."""
    pyramids = [_add_pyramid(builder, _channel_of(source)) for source in sources.image_sources]
    features_per_input = max(_LEAST_FEATURES_PER_INPUT, _INPUT_FEATURES // sources.inputs)
    for pyramid in pyramids[: sources.inputs]:
        _add_steered_features(builder, pyramid, features_per_input, rng)
    if with_context:
        _add_steered_features(builder, pyramids[sources.context], _CONTEXT_FEATURES, rng)
    return builder.bank(guide=pyramids[0][_GUIDE_LEVEL])


def _add_pyramid(builder: BankBuilder, channel: int) -> list[int]:
    """Add ever more blurred copies of a channel. Returns the channel of each level, starting with the given one."""
    pyramid = [channel]
    for blur_mm in _BLUR_MM:
        steps = np.rint(blur_mm / builder.spacing).astype(int)
        taps = np.where(steps > 0, 3, 1)  # An axis whose voxels are much larger than the blur is not smoothed.
        pyramid.append(builder.smooth(pyramid[-1], TRIANGLE, taps, np.maximum(steps, 1)))
    return pyramid


def _add_steered_features(builder: BankBuilder, pyramid: list[int], count: int, rng: np.random.Generator) -> None:
    """Add `count` features of one pyramid: each level's value at the centre, and random ones for the rest."""
    for channel in pyramid:
        builder.pair(channel, CENTRE)
    for _ in range(count - len(pyramid)):
        channel, offset = _random_read(pyramid, rng)
        if rng.random() < _SINGLE_READ_SHARE:
            other_channel = ZERO
            other_offset = np.zeros(3)
        else:
            other_channel, other_offset = _random_read(pyramid, rng)
        builder.pair(channel, offset, other_channel, other_offset, steered=rng.random() < _STEERED_SHARE)


def _random_read(pyramid: list[int], rng: np.random.Generator) -> tuple[int, np.ndarray]:
    """A channel, and an offset in mm along z, y and x. Far reads are blurred more, to tolerate other anatomies."""
    distance = _REACH_MM * rng.random() ** 2  # The square keeps most reads near the centre.
    direction = rng.normal(size=3) * _DIRECTION_WEIGHTS
    blur = np.log2(1 + distance / _BLUR_DISTANCE_MM) + rng.normal(0, _BLUR_SCATTER)
    level = int(np.clip(np.rint(blur), 0, len(pyramid) - 1))
    return pyramid[level], distance * direction / np.linalg.norm(direction)
