"""The memory for one pass through a U-Net, and the tables of offsets that turn its convolutions into matrix products.

One flat array of activations holds the input and then every layer's output. Each of these feature maps is
(rows, columns, channels), inside a border that stays zero for the layers and so pads their convolutions.
"""

import math
from typing import NamedTuple

import numpy as np

from ...core.jit import aligned_zeros, inline
from .architecture import NO_SKIP, Architecture, Layer
from .encoding import BORDER
from .matmul import BLOCK_ROWS

_CACHE_LINE_FLOATS = 16  # Each feature map starts on a cache line.


class LayerSize(NamedTuple):
    """What the kernels need to know of a layer, all as integers.

    Attributes:
        pixels: The number of output pixels, rounded up to a multiple of BLOCK_ROWS.
        fan_in: The number of values in a window.
        input_channels: The channels of its input.
        channels: The channels of its output.
        has_relu: 1 if a ReLU follows, else 0.
        has_skip: 1 if it adds an earlier layer's output, or 0 if it adds its bias.
    """

    pixels: int
    fan_in: int
    input_channels: int
    channels: int
    has_relu: int
    has_skip: int


class OffsetTables(NamedTuple):
    """Where the operands of each layer's product lie. Each int64 table has a row for each layer, used in part.

    Attributes:
        sizes: The fields of its LayerSize.
        windows: For each output pixel, where its window starts in the activations.
        taps: For each value of a window, its offset from the window's start.
        weight_rows: For each value of a window, where its weights start in the array of weights.
        outputs: For each output pixel, where its channels start in the activations.
        addends: For each output pixel, where the skip connection's pixel starts in the activations, or else where
            the bias starts in the weights.
    """

    sizes: np.ndarray
    windows: np.ndarray
    taps: np.ndarray
    weight_rows: np.ndarray
    outputs: np.ndarray
    addends: np.ndarray


@inline
def layer_size(tables: OffsetTables, layer: int) -> LayerSize:
    """One row of `tables.sizes`, with names."""
    pixels, fan_in, input_channels, channels, has_relu, has_skip = tables.sizes[layer]
    return LayerSize(pixels, fan_in, input_channels, channels, has_relu, has_skip)


def round_up(number: int, multiple: int) -> int:
    """The least multiple of `multiple` that is not below `number`."""
    return (number + multiple - 1) // multiple * multiple


class _FeatureMap(NamedTuple):
    """The place of the input, or of a layer's output, in the activations. Its height and width are without border."""

    start: int
    height: int
    width: int
    channels: int

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height + 2 * BORDER, self.width + 2 * BORDER, self.channels

    @property
    def stop(self) -> int:
        return self.start + math.prod(self.shape)

    def offsets(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """From its start to each pixel of a grid, row by row. Row 0 and column 0 are in the border."""
        return ((rows[:, None] * self.shape[1] + columns) * self.channels).ravel()

    def view(self, activations: np.ndarray) -> np.ndarray:
        return activations[self.start : self.stop].reshape(self.shape)


class Workspace:
    """The activations and the offset tables for inputs of one size. Each thread needs its own.

    Args:
        architecture: The network's layers.
        height: The input's height in voxels, a multiple of `architecture.size_multiple`.
        width: Likewise, its width.

    Attributes:
        activations: The flat float32 array of all feature maps.
        tables: The offsets for `passes.forward` and `passes.backward`.
        input: A view of the input in the activations, with its border.
        output: Likewise, the output layer's feature map.
    """

    def __init__(self, architecture: Architecture, height: int, width: int) -> None:
        layers = architecture.layers
        self._maps = [_FeatureMap(0, height, width, layers[0].input_channels)]
        for layer in layers:
            start = round_up(self._maps[-1].stop, _CACHE_LINE_FLOATS)
            level = layer.spec.level
            self._maps.append(_FeatureMap(start, height >> level, width >> level, layer.spec.channels))

        self.activations = aligned_zeros(self._maps[-1].stop)
        self.input = self._maps[0].view(self.activations)
        self.output = self.output_in(self.activations)

        sizes = [_size_of(layer, output) for layer, output in zip(layers, self._maps[1:], strict=True)]
        row_length = max(max(size.pixels, size.fan_in) for size in sizes)
        empty_tables = np.empty((len(OffsetTables._fields) - 1, len(layers), row_length), np.int64)
        self.tables = OffsetTables(np.array(sizes, np.int64), *empty_tables)
        for index, layer in enumerate(layers):
            self._fill_pixel_tables(index, layer, sizes[index].pixels)
            self._fill_window_tables(index, layer)

    def output_in(self, array: np.ndarray) -> np.ndarray:
        """A view of the output layer's part of any array that is laid out like `activations`."""
        return self._maps[-1].view(array)

    def _fill_pixel_tables(self, index: int, layer: Layer, padded_pixels: int) -> None:
        """Fill a layer's row in the tables that have an entry for each output pixel."""
        tables = self.tables
        source = self._maps[index]
        output = self._maps[index + 1]
        rows = np.arange(output.height)
        columns = np.arange(output.width)
        pixels = output.height * output.width

        window_offsets = source.offsets(_window_starts(layer, rows), _window_starts(layer, columns))
        tables.windows[index, :pixels] = source.start + window_offsets
        tables.outputs[index, :pixels] = output.start + output.offsets(rows + BORDER, columns + BORDER)
        if layer.spec.skip == NO_SKIP:
            tables.addends[index, :pixels] = layer.bias_start
        else:
            tables.addends[index, :pixels] = tables.outputs[layer.spec.skip, :pixels]

        # The product works on whole blocks, so the last one is filled up by calculating the first pixel again.
        for table in (tables.windows, tables.outputs, tables.addends):
            table[index, pixels:padded_pixels] = table[index, 0]

    def _fill_window_tables(self, index: int, layer: Layer) -> None:
        """Fill a layer's row in the tables that have an entry for each value of a window."""
        along_window = np.arange(layer.spec.window)
        pixel_offsets = self._maps[index].offsets(along_window, along_window)
        self.tables.taps[index, : layer.fan_in] = (pixel_offsets[:, None] + np.arange(layer.input_channels)).ravel()
        self.tables.weight_rows[index, : layer.fan_in] = np.arange(layer.start, layer.bias_start, layer.spec.channels)


def _size_of(layer: Layer, output: _FeatureMap) -> LayerSize:
    return LayerSize(
        pixels=round_up(output.height * output.width, BLOCK_ROWS),
        fan_in=layer.fan_in,
        input_channels=layer.input_channels,
        channels=layer.spec.channels,
        has_relu=layer.spec.relu,
        has_skip=layer.spec.skip != NO_SKIP,
    )


def _window_starts(layer: Layer, positions: np.ndarray) -> np.ndarray:
    """For output pixels along one axis, the first input pixel of each one's window, counting the border."""
    in_image = positions << layer.spec.level
    in_input = in_image >> layer.input_level
    padding = (layer.spec.window - 1) // 2
    return in_input + (BORDER - padding)
