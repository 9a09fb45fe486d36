"""Training the network on small squares, cut from the slices at random."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..parallel import parallel_ranges
from ..progress import Progress
from .layers import Workspace, initial_weights
from .optimizer import Optimizer
from .passes import backward, forward
from .planes import loss_slopes, read_input, slice_offsets
from .product import aligned_zeros

_BATCH, _SIDE = 8, 64
_GAIN, _ZOOM = 0.15, 0.0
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
    planes: np.ndarray  # Of the input. The target's is in the middle.
    rows: np.ndarray  # Offsets in a plane, with the input's border.
    columns: np.ndarray
    inside: tuple[np.ndarray, np.ndarray]  # The same without the border, and negative beyond the image.
    gains: np.ndarray


class Learner:
    def __init__(
        self, examples: Sequence[Example], spacing: Sequence[float], bone: float, steps: int, rng: np.random.Generator
    ) -> None:
        """`spacing` runs x, y, z. Where the target is above `bone` is learned as well, unless that is infinite."""
        self.examples, self.bone, self.steps, self.rng = examples, float(bone), steps, rng
        self.slices, self.square_pixels = slice_offsets(spacing[2]), abs(spacing[0] / spacing[1] - 1) < 0.1
        self.centres = [rng.choice(np.flatnonzero(one.trusted), _CENTRES) for one in examples]
        images = len(examples[0].inputs)
        self.optimizer = Optimizer(initial_weights(images, rng), images)
        self.spaces = [Workspace(images, _SIDE, _SIDE) for _ in range(_BATCH)]
        self.slopes = [aligned_zeros(len(space.values)) for space in self.spaces]
        self.gradients = aligned_zeros(_BATCH * len(self.optimizer.weights)).reshape(_BATCH, -1)

    def learn(self, cases: Sequence[int] | np.ndarray, until: int, progress: Progress) -> None:
        """From these examples, up to that step."""
        first = self.optimizer.count
        for step in range(first, until):
            squares = [self._draw(case) for case in self.rng.choice(cases, _BATCH)]
            parallel_ranges(partial(self._add_gradients, squares), _BATCH)
            self.optimizer.step(self.gradients, min((step + 1) / _WARM_STEPS, 1, 1.3 * (1 - step / self.steps)))
            progress.advance(1 / (until - first))

    def _draw(self, case: int) -> _Square:
        """Mirrored along any axis, turned by right angles, and brighter or darker."""
        example, (centre, *draws) = self.examples[case], self.rng.random(10).tolist()
        depth, height, width = example.target.shape
        z, place = divmod(int(self.centres[case][int(centre * _CENTRES)]), height * width)
        axes = []
        for at, length, stride, (shift, flip, zoom) in zip(
            divmod(place, width), (height, width), (width, 1), (draws[:3], draws[3:6]), strict=True
        ):
            middle = min(max(at + int(32 * shift) - 16, 20), max(length - 20, length // 2))
            step = (1 if flip < 0.5 else -1) * (np.exp(_ZOOM * (2 * zoom - 1)) if draws[8] < 0.5 else 1)
            index = np.rint(middle + step * np.arange(-_SIDE // 2 - 1, _SIDE // 2 + 1)).astype(np.int64)
            within = np.minimum(np.maximum(index, 0), length - 1)
            axes.append((within * stride, np.where(index == within, index * stride, -1)[1:-1]))
        (rows, own_rows), (columns, own_columns) = axes[::-1] if self.square_pixels and draws[6] < 0.5 else axes
        planes = np.minimum(np.maximum(z + (self.slices if draws[7] < 0.5 else -self.slices), 0), depth - 1)
        gains = np.exp(self.rng.uniform(-_GAIN, _GAIN, len(example.inputs)))
        return _Square(example, planes, rows, columns, (own_rows, own_columns), gains)

    def _add_gradients(self, squares: Sequence[_Square], first: int, last: int) -> None:
        """Each square has its own row of gradients, so that their sum is the same on any number of threads."""
        space, slopes = self.spaces[first], self.slopes[first]
        (given, result), (_, last_slopes) = space.ends(space.values), space.ends(slopes)
        for square, gradient in zip(squares[first:last], self.gradients[first:last], strict=True):
            example, z = square.example, square.planes[len(square.planes) // 2]
            planes = square.planes * example.target[0].size
            for image, (volume, gain) in enumerate(zip(example.inputs, square.gains, strict=True)):
                read_input(volume.ravel(), planes, square.rows, square.columns, gain, image, given)
            forward(space.tables, self.optimizer.weights, space.values)
            slopes[:] = 0
            truth = example.target[z].ravel(), example.trusted[z].ravel()
            loss_slopes(result, *truth, *square.inside, self.bone, last_slopes)
            backward(space.tables, self.optimizer.turned, space.values, slopes, gradient)
