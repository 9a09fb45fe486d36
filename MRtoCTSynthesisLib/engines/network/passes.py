"""The forward pass, and the backward pass that gives the gradients (backpropagation).

A convolution is the product of two matrices. The first has a row for each output pixel, with the values in that pixel's
window. The second holds the weights:

    output = relu(windows @ weights + bias or skip connection)

Its gradients are two more products, with the same tables of offsets:

    gradient of weights = windows.T @ gradient of output
    gradient of windows = gradient of output @ weights.T
"""

import numpy as np

from ...core.jit import inline, kernel
from .matmul import NO_FLOOR, RELU_FLOOR, Matrix, ScatteredMatrix, multiply
from .workspace import OffsetTables, layer_size

_CHUNK_PIXELS = 128  # So many pixels' activations and gradients stay in the first-level cache together.


@kernel
def forward(tables: OffsetTables, weights: np.ndarray, activations: np.ndarray) -> None:
    """Calculate every layer's output.

    Args:
        tables: Those of the workspace.
        weights: The network's flat array of weights.
        activations: Those of the workspace, with the input filled in.
    """
    for layer in range(len(tables.sizes)):
        size = layer_size(tables, layer)
        multiply(
            ScatteredMatrix(activations, tables.windows[layer, : size.pixels], tables.taps[layer, : size.fan_in]),
            Matrix(weights, tables.weight_rows[layer]),
            Matrix(activations if size.has_skip else weights, tables.addends[layer]),
            Matrix(activations, tables.outputs[layer]),
            size.channels,
            RELU_FLOOR if size.has_relu else NO_FLOOR,
        )


@kernel
def backward(
    tables: OffsetTables,
    transposed_weights: np.ndarray,
    activations: np.ndarray,
    activation_gradients: np.ndarray,
    weight_gradients: np.ndarray,
) -> None:
    """Carry the loss's gradient from the output back through the layers, and add up the gradients of the weights.

    Args:
        tables: Those of the workspace. Each level's number of pixels must be a multiple of BLOCK_ROWS, or the pixel
            that fills up the last block would count more than once.
        transposed_weights: See `Optimizer.transposed_weights`.
        activations: As `forward` left them.
        activation_gradients: Laid out like `activations`: the loss's gradient at the output layer, and zero
            elsewhere. It is overwritten.
        weight_gradients: Laid out like the weights. The result is added to it.
    """
    for layer in range(len(tables.sizes) - 1, -1, -1):
        _through_relu_and_addend(tables, layer, activations, activation_gradients, weight_gradients)
        _add_weight_gradients(tables, layer, activations, activation_gradients, weight_gradients)
        if layer > 0:  # The image itself needs no gradient.
            _add_input_gradients(tables, layer, transposed_weights, activation_gradients)


@inline
def _through_relu_and_addend(
    tables: OffsetTables,
    layer: int,
    activations: np.ndarray,
    activation_gradients: np.ndarray,
    weight_gradients: np.ndarray,
) -> None:
    """Zero the output's gradient where the ReLU was off, and add it to that of the bias or the skip connection."""
    size = layer_size(tables, layer)
    outputs = tables.outputs[layer]
    addends = tables.addends[layer]
    addend_gradients = activation_gradients if size.has_skip else weight_gradients
    for pixel in range(size.pixels):
        output = outputs[pixel]
        addend = addends[pixel]
        if size.has_relu:
            for channel in range(size.channels):
                relu_derivative = np.float32(activations[np.uint64(output + channel)] > 0)
                activation_gradients[np.uint64(output + channel)] *= relu_derivative
        for channel in range(size.channels):
            addend_gradients[np.uint64(addend + channel)] += activation_gradients[np.uint64(output + channel)]


@inline
def _add_weight_gradients(
    tables: OffsetTables,
    layer: int,
    activations: np.ndarray,
    activation_gradients: np.ndarray,
    weight_gradients: np.ndarray,
) -> None:
    """gradient of weights += windows.T @ gradient of output"""
    size = layer_size(tables, layer)
    windows = tables.windows[layer, : size.pixels]
    outputs = tables.outputs[layer, : size.pixels]
    taps = tables.taps[layer, : size.fan_in]
    total = Matrix(weight_gradients, tables.weight_rows[layer])
    for first in range(0, size.pixels, _CHUNK_PIXELS):
        chunk = slice(first, first + _CHUNK_PIXELS)
        transposed_windows = ScatteredMatrix(activations, taps, windows[chunk])
        output_gradient = Matrix(activation_gradients, outputs[chunk])
        multiply(transposed_windows, output_gradient, total, total, size.channels, NO_FLOOR)


@inline
def _add_input_gradients(
    tables: OffsetTables, layer: int, transposed_weights: np.ndarray, activation_gradients: np.ndarray
) -> None:
    """gradient of windows += gradient of output @ weights.T, for one pixel of the window at a time."""
    size = layer_size(tables, layer)
    windows = tables.windows[layer, : size.pixels]
    outputs = tables.outputs[layer, : size.pixels]
    taps = tables.taps[layer]
    channels = np.arange(size.channels)
    weight_rows = tables.weight_rows[layer, 0] + channels * size.input_channels
    for first in range(0, size.pixels, _CHUNK_PIXELS):
        chunk = slice(first, first + _CHUNK_PIXELS)
        output_gradient = ScatteredMatrix(activation_gradients, outputs[chunk], channels)
        for tap in range(0, size.fan_in, size.input_channels):
            tap_weights = Matrix(transposed_weights[tap * size.channels :], weight_rows)
            total = Matrix(activation_gradients[taps[tap] :], windows[chunk])
            multiply(output_gradient, tap_weights, total, total, size.input_channels, NO_FLOOR)
