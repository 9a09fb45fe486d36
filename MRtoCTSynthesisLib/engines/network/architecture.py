"""The U-Net's layers, and where their weights lie in one flat array.

Every layer is a convolution of the layer before it. Its level says how often the image's resolution has been halved.
A layer one level deeper than the one before has a stride of 2. A layer one level higher first repeats each pixel
2 x 2 times (nearest-neighbour upsampling).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.jit import aligned_zeros
from .matmul import BLOCK_COLUMNS, BLOCK_ROWS

NO_SKIP = -1
OUTPUT_LEVEL = 1  # See `encoding` for how this level yields every voxel.

_MAX_LEVEL = 4  # A training crop of 64 voxels has 4 x 4 pixels there. Fewer would not fill a block of the product.
# Far above any useful network. They keep a damaged model file from asking for all the memory.
_MAX_LAYERS = 64
_MAX_CHANNELS = 512
# For each change of level (up, none, down), the windows that lie centred on their output pixel.
_ALLOWED_WINDOWS = {-1: (1,), 0: (1, 3), 1: (2, 4)}
_LINEAR_INITIAL_GAIN = 0.3  # Layers without a ReLU start with weights this much smaller than He's.


class LayerSpec(NamedTuple):
    """One convolution, as it is chosen.

    Attributes:
        level: The output has 1 / 2 ** level of the image's resolution.
        window: The side of the convolution's kernel, in pixels of its input.
        channels: The number of output channels, a multiple of 32.
        relu: Whether a ReLU follows.
        skip: The index of an earlier layer whose output is added in place of the bias, or NO_SKIP.
    """

    level: int
    window: int
    channels: int
    relu: bool = True
    skip: int = NO_SKIP


@dataclass(frozen=True)
class Layer:
    """One convolution in its place in a network.

    Its weights are a matrix of (fan_in, channels), followed by a bias for each channel. The matrix's rows run over the
    window's rows, then its columns, then the input channels.

    Attributes:
        spec: What was chosen.
        input_level: The level of the layer before it; 0 for the image.
        input_channels: The channels of the layer before it, or of the network's input.
        start: The index of its first weight in the network's flat array.
    """

    spec: LayerSpec
    input_level: int
    input_channels: int
    start: int

    @property
    def fan_in(self) -> int:
        """The number of input values that one output value is made from."""
        return self.spec.window**2 * self.input_channels

    @property
    def bias_start(self) -> int:
        """The index of its first bias."""
        return self.start + self.fan_in * self.spec.channels

    @property
    def stop(self) -> int:
        """The index after its last bias."""
        return self.bias_start + self.spec.channels

    def matrix(self, weights: np.ndarray) -> np.ndarray:
        """A view of its (fan_in, channels) weights in the network's flat array."""
        return weights[self.start : self.bias_start].reshape(self.fan_in, self.spec.channels)


class Architecture:
    """A sequence of layers that the kernels can run safely. They follow its offsets without checking them.

    Args:
        specs: The layers, from the input to the output.
        input_channels: The number of input images times the number of slices of each.

    Attributes:
        layers: The layers, each with the place of its weights.

    Raises:
        ValueError: If the layers do not fit one another.
    """

    def __init__(self, specs: Sequence[LayerSpec], input_channels: int) -> None:
        if not 2 <= len(specs) <= _MAX_LAYERS:
            raise ValueError(f"a U-Net needs 2 to {_MAX_LAYERS} layers")
        layers = [Layer(specs[0], input_level=0, input_channels=input_channels, start=0)]
        for spec in specs[1:]:
            previous = layers[-1]
            layers.append(Layer(spec, previous.spec.level, previous.spec.channels, previous.stop))
        for index, layer in enumerate(layers):
            _check_layer(layer, earlier=specs[:index])
        if specs[-1].level != OUTPUT_LEVEL or specs[-1].relu:
            raise ValueError("the U-Net's output layer must be at half resolution and have no ReLU")
        self.layers = tuple(layers)

    @property
    def weight_count(self) -> int:
        """The length of the flat array of weights and biases."""
        return self.layers[-1].stop

    @property
    def size_multiple(self) -> int:
        """What the input's height and width must be multiples of, for every level to have whole pixels."""
        return 1 << max(layer.spec.level for layer in self.layers)

    def initial_weights(self, rng: np.random.Generator) -> np.ndarray:
        """Random float32 weights by He's initialisation. The biases and the output layer start at zero."""
        weights = aligned_zeros(self.weight_count)
        for layer in self.layers[:-1]:
            deviation = np.sqrt(2 / layer.fan_in)
            if not layer.spec.relu:
                deviation *= _LINEAR_INITIAL_GAIN
            matrix = layer.matrix(weights)
            matrix[:] = rng.normal(0, deviation, matrix.shape)
        return weights


def _check_layer(layer: Layer, earlier: Sequence[LayerSpec]) -> None:
    spec = layer.spec
    name = f"the U-Net's layer {len(earlier)}"
    if not 0 <= spec.level <= _MAX_LEVEL:
        raise ValueError(f"{name} must have a level from 0 to {_MAX_LEVEL}")
    if spec.window not in _ALLOWED_WINDOWS.get(spec.level - layer.input_level, ()):
        raise ValueError(f"{name} has a window or a level that does not fit the layer before it")
    if not 0 < spec.channels <= _MAX_CHANNELS or spec.channels % BLOCK_COLUMNS != 0:
        raise ValueError(f"{name} must have a multiple of {BLOCK_COLUMNS} channels, up to {_MAX_CHANNELS}")
    if layer.fan_in <= 0 or layer.fan_in % BLOCK_ROWS != 0:
        raise ValueError(f"{name} must have a multiple of {BLOCK_ROWS} values in its window")
    if spec.skip == NO_SKIP:
        return
    if not 0 <= spec.skip < len(earlier):
        raise ValueError(f"{name} has a skip connection that comes from no earlier layer")
    source = earlier[spec.skip]
    if source.level != spec.level or source.channels != spec.channels:
        raise ValueError(f"{name} has a skip connection from a layer of another size")
