"""Training the network on small squares, cut from the slices at random."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...core.jit import aligned_zeros
from ...core.parallel import parallel_ranges
from ...core.progress import Progress
from .layers import Workspace, initial_weights
from .optimizer import Optimizer
from .passes import backward, forward
from .planes import loss_slopes, read_input, slice_offsets

_BATCH, _SIDE = 8, 64
_GAIN, _ZOOM = 0.15, 0.3
_WARM_STEPS = 50
_CENTRES = 20_000  # Of each case.


@dataclass(frozen=True)
class Example:
    inputs: Sequence[np.ndarray]
    target: np.ndarray
    trusted: np.ndarray


@dataclass(frozen=True)
class _Square:
    example: Example
    slices: np.ndarray  # Of the input. The target's is in the middle.
    view: np.ndarray
    gains: np.ndarray


class Learner:
    def __init__(
        self, examples: Sequence[Example], spacing: Sequence[float], bone: float, steps: int, rng: np.random.Generator
    ) -> None:
        """`spacing` runs x, y, z. Where the target is above `bone` is learned as well, unless that is infinite."""
        self.examples, self.bone, self.steps, self.rng = examples, float(bone), steps, rng
        self.slices, self.aspect = slice_offsets(spacing[2]), np.outer(np.divide(1, spacing[1::-1]), spacing[1::-1])
        self.centres = np.array([_centres(one, rng) for one in examples])
        self.last_middles = np.maximum(np.array([one.target.shape[1:] for one in examples]) - 20, 20)
        images = len(examples[0].inputs)
        self.optimizer = Optimizer(initial_weights(images, rng), images)
        self.spaces = [Workspace(images, _SIDE, _SIDE) for _ in range(_BATCH)]
        self.slopes = [aligned_zeros(len(space.values)) for space in self.spaces]
        self.gradients = aligned_zeros(_BATCH * len(self.optimizer.weights)).reshape(_BATCH, -1)

    def learn(self, cases: Sequence[int] | np.ndarray, until: int, progress: Progress) -> None:
        """From these examples, up to that step."""
        first = self.optimizer.count
        for step in range(first, until):
            squares = self._draw(cases)
            parallel_ranges(partial(self._add_gradients, squares), _BATCH)
            self.optimizer.step(self.gradients, min((step + 1) / _WARM_STEPS, 1, 1.3 * (1 - step / self.steps)))
            progress.advance(1 / (until - first))

    def _draw(self, cases: Sequence[int] | np.ndarray) -> list[_Square]:
        """Mirrored along any axis, turned by right angles, brighter or darker, and every second one stretched."""
        rng, chosen = self.rng, self.rng.choice(cases, _BATCH)
        z, *middle = self.centres[chosen, rng.integers(_CENTRES, size=_BATCH)].T
        middles = (np.transpose(middle) + rng.integers(-16, 16, (_BATCH, 2))).clip(20, self.last_middles[chosen])
        signs, zooms = rng.choice([-1, 1], (_BATCH, 3)), np.exp(rng.uniform(-_ZOOM, _ZOOM, (_BATCH, 2)))
        zooms[::2] = 1
        turns, scales = np.array([np.eye(2), np.eye(2)[::-1]])[rng.integers(2, size=_BATCH)], signs[:, :2] * zooms
        linear = turns * scales[:, None] * self.aspect
        views = np.dstack([linear, middles - _SIDE // 2 * linear.sum(axis=2)])
        gains = np.exp(rng.uniform(-_GAIN, _GAIN, (_BATCH, len(self.examples[0].inputs))))
        slices = z[:, None] + signs[:, 2:] * self.slices
        return list(map(_Square, (self.examples[case] for case in chosen), slices, views, gains))

    def _add_gradients(self, squares: Sequence[_Square], first: int, last: int) -> None:
        """Each square has its own row of gradients, so that their sum is the same on any number of threads."""
        space, slopes = self.spaces[first], self.slopes[first]
        (given, result), (_, last_slopes) = space.ends(space.values), space.ends(slopes)
        for square, gradient in zip(squares[first:last], self.gradients[first:last], strict=True):
            example, z = square.example, square.slices[len(square.slices) // 2]
            for image, (volume, gain) in enumerate(zip(example.inputs, square.gains, strict=True)):
                read_input(volume, square.slices, square.view, gain, image, given)
            forward(space.tables, self.optimizer.weights, space.values)
            slopes[:] = 0
            loss_slopes(result, example.target[z], example.trusted[z], square.view, self.bone, last_slopes)
            backward(space.tables, self.optimizer.turned, space.values, slopes, gradient)


def _centres(example: Example, rng: np.random.Generator) -> np.ndarray:
    return np.transpose(np.unravel_index(rng.choice(np.flatnonzero(example.trusted), _CENTRES), example.target.shape))
