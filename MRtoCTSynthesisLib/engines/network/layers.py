"""The network's shape: a U of three levels, at a half, a quarter and an eighth of the image's resolution."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ...core.jit import aligned_zeros
from .product import COLUMNS, ROWS

SLICES = 5  # Of each input, around the one that is predicted.
MULTIPLE = 8  # Of a plane's height and width.
NO_SKIP = -1


@dataclass(frozen=True)
class Layer:
    """Reads the result of the layer before it. Its weights are (window * window * inputs + 1, width), the bias last."""

    level: int
    window: int
    inputs: int
    width: int
    start: int  # Of its weights.
    skip: int = NO_SKIP  # The layer whose result is added in the place of the bias.

    @property
    def rectified(self) -> bool:
        return self.window > 1

    @property
    def fan_in(self) -> int:
        return self.window**2 * self.inputs

    @property
    def stop(self) -> int:
        return self.start + (self.fan_in + 1) * self.width

    def filters(self, weights: np.ndarray) -> np.ndarray:
        return weights[self.start : self.stop - self.width].reshape(self.fan_in, self.width)


# Level, window, width and skip. The last layer holds a few values for each of its four voxels.
_SHAPE = (
    (1, 4, 32, NO_SKIP), (1, 3, 32, NO_SKIP), (2, 2, 32, NO_SKIP), (2, 3, 32, NO_SKIP),
    (3, 2, 64, NO_SKIP), (3, 3, 64, NO_SKIP), (3, 3, 64, NO_SKIP),
    (2, 1, 32, 3), (2, 3, 32, NO_SKIP), (1, 1, 32, 1), (1, 3, 32, NO_SKIP), (1, 1, COLUMNS, NO_SKIP),
)  # fmt: skip


@cache
def layers_for(images: int) -> tuple[Layer, ...]:
    layers: list[Layer] = []
    for level, window, width, skip in _SHAPE:
        inputs, start = (layers[-1].width, layers[-1].stop) if layers else (SLICES * images, 0)
        layers.append(Layer(level, window, inputs, width, start, skip))
    return tuple(layers)


def initial_weights(images: int, rng: np.random.Generator) -> np.ndarray:
    layers = layers_for(images)
    weights = aligned_zeros(layers[-1].stop)
    for layer in layers[:-1]:
        scale = np.sqrt(2 / layer.fan_in) * (1 if layer.rectified else 0.3)
        layer.filters(weights)[:] = rng.normal(0, scale, (layer.fan_in, layer.width))
    return weights


class Tables(NamedTuple):
    """A row for each layer. Offsets are into one array that holds the input and every layer's result."""

    sizes: np.ndarray  # Pixels, fan-in, input channels, width, rectified, skipping.
    windows: np.ndarray  # For each pixel, where its window starts.
    steps: np.ndarray  # For each weight of a filter, the way from there to its value.
    filters: np.ndarray  # And where that weight's row starts. Then the bias's.
    results: np.ndarray
    addends: np.ndarray  # For each pixel, its skip or the bias.


class Workspace:
    """For planes of one size. Each result is channels-last, inside a border of zeros."""

    def __init__(self, images: int, height: int, width: int) -> None:
        layers = layers_for(images)
        shapes = [(height + 2, width + 2, layers[0].inputs)]
        shapes += [((height >> layer.level) + 2, (width >> layer.level) + 2, layer.width) for layer in layers]
        starts = np.cumsum([0, *(-(-int(np.prod(shape)) // 16) * 16 for shape in shapes)])
        self.values = aligned_zeros(starts[-1])
        self._ends = [(starts[at], shapes[at]) for at in (0, len(layers))]
        most = max(height * width // 4 + ROWS, *(layer.fan_in + 1 for layer in layers))
        self.tables = tables = Tables(np.empty((len(layers), 6), np.int64), *np.empty((5, len(layers), most), np.int64))

        def offsets(tensor: int, y: np.ndarray, x: np.ndarray) -> np.ndarray:
            return ((y[:, None] * shapes[tensor][1] + x) * shapes[tensor][2]).ravel()

        for at, layer in enumerate(layers):
            y, x = np.arange(height >> layer.level), np.arange(width >> layer.level)
            before, corner, taps = layers[at - 1].level if at else 0, int(layer.window < 3), np.arange(layer.window)
            source = ((index << layer.level >> before) + corner for index in (y, x))
            count, padded = len(y) * len(x), -(-len(y) * len(x) // ROWS) * ROWS
            tables.windows[at, :count] = starts[at] + offsets(at, *source)
            tables.results[at, :count] = starts[at + 1] + offsets(at + 1, y + 1, x + 1)
            skipping = layer.skip != NO_SKIP
            tables.addends[at, :count] = tables.results[layer.skip, :count] if skipping else layer.stop - layer.width
            for table in (tables.windows, tables.results, tables.addends):
                table[at, count:padded] = table[at, 0]
            tables.steps[at, : layer.fan_in] = (offsets(at, taps, taps)[:, None] + np.arange(layer.inputs)).ravel()
            tables.filters[at, : layer.fan_in + 1] = np.arange(layer.start, layer.stop, layer.width)
            tables.sizes[at] = padded, layer.fan_in, layer.inputs, layer.width, layer.rectified, skipping

    def ends(self, values: np.ndarray) -> list[np.ndarray]:
        """The input and the last result, from an array that is laid out as `values` is."""
        return [values[start : start + np.prod(shape)].reshape(shape) for start, shape in self._ends]
