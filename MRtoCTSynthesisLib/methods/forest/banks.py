"""The two kinds of features: the paper's, and a smaller set that turns with the local gradient."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...engines.forest.builder import CENTRE, BankBuilder
from ...engines.forest.features import BOX, TRIANGLE, ZERO, FeatureBank

_PAPER_PATCH, _PAPER_EACH, _PAPER_SCALES, _PAPER_BOXES = 15, 200, (1, 2, 4), (3, 5, 7)

_BLUR_MM = (1.0, 2.0, 4.0)  # Each level of the pyramid smooths the last with taps this far apart.
_GUIDE_LEVEL = 2
_REACH_MM = 28.0
_PAIRS_OF_INPUTS, _PAIRS_OF_CONTEXT = 192, 128


@dataclass(frozen=True)
class Sources:
    """The order of a stack's source volumes: the inputs, the last stage's prediction, then any coordinates."""

    inputs: int
    coordinates: bool

    @property
    def context(self) -> int:
        return self.inputs

    def __len__(self) -> int:
        return self.inputs + 1 + 3 * self.coordinates


def make_banks(
    kind: str, stages: int, spacing: Sequence[float], sources: Sources, rng: np.random.Generator
) -> list[FeatureBank]:
    """One bank for each stage. All have the same channels, so one stack serves them all."""
    make = _paper_bank if kind == "paper" else _steered_bank
    banks = []
    for stage in range(stages):
        builder = BankBuilder(np.array(spacing[::-1], float), len(sources))
        for coordinate in range(sources.context + 1, len(sources)):
            builder.pair(1 + coordinate, CENTRE)
        banks.append(make(builder, sources, stage > 0, rng))
    return banks


def _paper_bank(builder: BankBuilder, sources: Sources, with_context: bool, rng: np.random.Generator) -> FeatureBank:
    """At each scale 200 voxel differences, 200 Haar-like features and 200 DCT coefficients of a 15-voxel cube."""

    def place(box: int, scale: int) -> np.ndarray:
        room = (_PAPER_PATCH - box) // 2
        return np.asarray(rng.integers(-room, room + 1, 3) * scale * builder.spacing)

    for source in range(sources.context + 1):
        for scale in _PAPER_SCALES:
            # A coarser scale is the smoothed image read at every second or fourth voxel.
            image = 1 + source if scale == 1 else builder.smooth(1 + source, TRIANGLE, 2 * scale - 1, 1)
            boxes = {box: builder.smooth(image, BOX, box, scale) for box in _PAPER_BOXES}
            if source == sources.context and not with_context:
                continue
            for _ in range(_PAPER_EACH):
                builder.pair(image, place(1, scale), image, place(1, scale))
                first, second = rng.choice(_PAPER_BOXES, 2)
                builder.pair(boxes[first], place(first, scale), boxes[second], place(second, scale))
            builder.dcts.append((image, _PAPER_PATCH, scale, _PAPER_EACH))
    return builder.bank()


def _steered_bank(builder: BankBuilder, sources: Sources, with_context: bool, rng: np.random.Generator) -> FeatureBank:
    """Values and differences of ever more blurred images, most of them close to the centre."""
    pyramids = [_pyramid(builder, 1 + source) for source in range(sources.context + 1)]
    *inputs, context = pyramids
    for pyramid in inputs:
        _draw_pairs(builder, pyramid, max(96, _PAIRS_OF_INPUTS // len(inputs)), rng)
    if with_context:
        _draw_pairs(builder, context, _PAIRS_OF_CONTEXT, rng)
    return builder.bank(guide=inputs[0][_GUIDE_LEVEL])


def _pyramid(builder: BankBuilder, channel: int) -> list[int]:
    levels = [channel]
    for width in _BLUR_MM:
        steps = np.rint(width / builder.spacing).astype(int)
        levels.append(builder.smooth(levels[-1], TRIANGLE, np.where(steps > 0, 3, 1), np.maximum(steps, 1)))
    return levels


def _draw_pairs(builder: BankBuilder, levels: list[int], count: int, rng: np.random.Generator) -> None:
    def read() -> tuple[int, np.ndarray]:
        distance = _REACH_MM * rng.random() ** 2
        direction = rng.normal(size=3) * [0.7, 1, 1]
        blur = np.log2(1 + distance / 3) + rng.normal(0, 0.8)  # Far reads are blurred, to tolerate other shapes.
        return levels[int(np.clip(np.rint(blur), 0, len(levels) - 1))], distance * direction / np.linalg.norm(direction)

    for level in levels:
        builder.pair(level, CENTRE)
    for _ in range(count - len(levels)):
        channel, offset = read()
        other, other_offset = (ZERO, np.zeros(3)) if rng.random() < 0.6 else read()
        # A few features keep the patient's axes, so that trees can still tell front from back.
        builder.pair(channel, offset, other, other_offset, steered=rng.random() < 0.85)
