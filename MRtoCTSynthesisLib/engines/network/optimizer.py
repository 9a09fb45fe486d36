"""The optimiser: Muon for the hidden layers' weights, and Adam for the biases and the output layer.

Muon is gradient descent with momentum, in which each layer's update is first made nearly orthogonal. Here it learns in
about a third of the steps that Adam alone needs.
"""

import numpy as np

from ...core.jit import aligned_zeros, inline, kernel
from .architecture import Architecture
from .matmul import NO_FLOOR, Matrix, ScatteredMatrix, multiply

# The peak learning rates, which `training` scales by its schedule.
_MUON_LEARNING_RATE = 0.01
_ADAM_LEARNING_RATE = 0.002
_MUON_WEIGHT_DECAY = 0.01

_MOMENTUM = 0.9  # Of both optimisers; Adam's beta 1.
_ADAM_BETA2 = 0.99
_ADAM_EPSILON = np.float32(1e-12)  # Added to the squared gradient, so that nothing is divided by zero.
_LEAST_GRADIENT = 1e-15  # Keeps the momentum of a dead channel from becoming denormal, which is slow.

# The moving average of the weights spans about a fifth of the steps so far, up to a limit.
_STEPS_PER_AVERAGED_STEP = 5
_MAX_AVERAGED_STEPS = 100

# Muon's Newton-Schulz iteration takes each singular value s to a s - b s^3 + c s^5.
_NEWTON_SCHULZ_STEPS = 4
_NEWTON_SCHULZ_A = np.float32(3.4445)
_NEWTON_SCHULZ_B = np.float32(4.775)
_NEWTON_SCHULZ_C = np.float32(2.0315)
_LEAST_SQUARED_NORM = 1e-20  # Keeps a matrix of zeros from being divided by zero.


class Optimizer:
    """Updates a network's weights in place.

    Args:
        architecture: The network's layers.
        weights: Its flat float32 array of weights.

    Attributes:
        weights: The same array.
        averaged_weights: A moving average over the latest steps. In mid-training it predicts far better than the
            weights of any one step.
        transposed_weights: A copy for the backward pass. For each pixel of a layer's window, it holds the
            (input channels, channels) block of weights as (channels, input channels).
        steps_done: The number of updates so far.
    """

    def __init__(self, architecture: Architecture, weights: np.ndarray) -> None:
        layers = architecture.layers
        self.weights = weights
        self.averaged_weights = weights.copy()
        self.transposed_weights = aligned_zeros(len(weights))
        self.steps_done = 0
        self._momentum = aligned_zeros(len(weights))
        # The kernels cannot take Layer objects, so they get a row of four integers for each.
        self._layer_table = np.array(
            [(layer.start, layer.fan_in, layer.input_channels, layer.spec.channels) for layer in layers]
        )
        hidden_biases = [np.arange(layer.bias_start, layer.stop) for layer in layers[:-1]]
        output_layer = np.arange(layers[-1].start, layers[-1].stop)
        self._adam_indices = np.concatenate([*hidden_biases, output_layer])
        self._mean_squares = np.zeros(len(self._adam_indices), np.float32)
        _transpose_weights(self._layer_table, weights, self.transposed_weights)

    def step(self, crop_gradients: np.ndarray, learning_rate_factor: float) -> None:
        """Update the weights from one batch.

        Args:
            crop_gradients: (crops, weights): the gradient of each crop's loss. It is set to zero for the next batch.
            learning_rate_factor: The share of the peak learning rates to use, from 0 to 1.
        """
        self.steps_done += 1
        gradient = _sum_and_clear(crop_gradients)
        _update_momentum(self._momentum, gradient)
        hidden_layers = self._layer_table[:-1]
        _muon_step(hidden_layers, gradient, self._momentum, self.weights, _MUON_LEARNING_RATE * learning_rate_factor)
        self._adam_step(gradient, _ADAM_LEARNING_RATE * learning_rate_factor)
        self._update_average()
        _transpose_weights(self._layer_table, self.weights, self.transposed_weights)

    def _adam_step(self, gradient: np.ndarray, learning_rate: float) -> None:
        indices = self._adam_indices
        squares = gradient[indices] ** 2 + _ADAM_EPSILON
        self._mean_squares += np.float32(1 - _ADAM_BETA2) * (squares - self._mean_squares)
        # Adam's bias correction: both running means start from zero.
        step_size = learning_rate * (1 - _ADAM_BETA2**self.steps_done) ** 0.5 / (1 - _MOMENTUM**self.steps_done)
        self.weights[indices] -= np.float32(step_size) * self._momentum[indices] / np.sqrt(self._mean_squares)

    def _update_average(self) -> None:
        span = min(1 + self.steps_done / _STEPS_PER_AVERAGED_STEP, _MAX_AVERAGED_STEPS)
        self.averaged_weights += np.float32(1 / span) * (self.weights - self.averaged_weights)


@kernel
def _sum_and_clear(crop_gradients: np.ndarray) -> np.ndarray:
    total = np.full(crop_gradients.shape[1], _LEAST_GRADIENT, np.float32)
    for crop in range(len(crop_gradients)):
        for i in range(len(total)):
            total[i] += crop_gradients[crop, i]
            crop_gradients[crop, i] = 0
    return total


@kernel
def _update_momentum(momentum: np.ndarray, gradient: np.ndarray) -> None:
    for i in range(len(gradient)):
        momentum[i] += np.float32(1 - _MOMENTUM) * (gradient[i] - momentum[i])


@kernel
def _transpose_weights(layer_table: np.ndarray, weights: np.ndarray, transposed: np.ndarray) -> None:
    """Fill `Optimizer.transposed_weights`. `n` runs over a block's output channels, and `k` over its inputs."""
    for layer in range(1, len(layer_table)):  # The backward pass does not go through the first layer's weights.
        start, fan_in, input_channels, channels = layer_table[layer]
        for block in range(start, start + fan_in * channels, input_channels * channels):
            for n in range(channels):
                for k in range(input_channels):
                    transposed[np.uint64(block + n * input_channels + k)] = weights[np.uint64(block + k * channels + n)]


@kernel
def _muon_step(
    layer_table: np.ndarray, gradient: np.ndarray, momentum: np.ndarray, weights: np.ndarray, learning_rate: float
) -> None:
    """Shrink each layer's weights by the weight decay, and move them against its orthogonalised momentum."""
    for layer in range(len(layer_table)):
        start, fan_in, _, channels = layer_table[layer]
        update = np.empty(fan_in * channels, np.float32)
        for i in range(len(update)):  # Nesterov's momentum, which looks one step ahead.
            index = np.uint64(start + i)
            update[i] = np.float32(1 - _MOMENTUM) * gradient[index] + np.float32(_MOMENTUM) * momentum[index]
        update = orthogonalized(update, channels)
        for i in range(len(update)):
            index = np.uint64(start + i)
            weights[index] *= np.float32(1 - learning_rate * _MUON_WEIGHT_DECAY)
            weights[index] -= np.float32(learning_rate) * update[i]


@kernel
def orthogonalized(matrix: np.ndarray, width: int) -> np.ndarray:
    """Bring a matrix's singular values near 1, and keep its singular vectors.

    The matrix X is scaled to a Frobenius norm of 1. Each Newton-Schulz step then replaces it by X (a - b G + c G G),
    where G is the Gram matrix X.T X.

    Args:
        matrix: Flat float32, row by row, with a multiple of BLOCK_ROWS rows. It is overwritten.
        width: Its number of columns, a multiple of BLOCK_COLUMNS.

    Returns:
        The result, in the same layout.
    """
    rows = np.arange(0, len(matrix), width)
    columns = np.arange(width)
    square_rows = columns * width
    zero = Matrix(np.zeros(width, np.float32), np.zeros(len(rows) + width, np.int64))  # All rows are the same row.
    gram = Matrix(np.empty(width**2, np.float32), square_rows)
    polynomial = Matrix(np.empty(width**2, np.float32), square_rows)
    product = np.empty_like(matrix)
    for step in range(_NEWTON_SCHULZ_STEPS):
        multiply(ScatteredMatrix(matrix, columns, rows), Matrix(matrix, rows), zero, gram, width, NO_FLOOR)
        # The first step scales G and the polynomial, which are smaller than X, in place of X itself.
        squared_norm = _divide_by_trace(gram.values, width) if step == 0 else 1.0
        multiply(ScatteredMatrix(gram.values, square_rows, columns), gram, zero, polynomial, width, NO_FLOOR)
        _finish_polynomial(polynomial.values, gram.values, width, np.float32(squared_norm**-0.5))
        multiply(ScatteredMatrix(matrix, rows, columns), polynomial, zero, Matrix(product, rows), width, NO_FLOOR)
        matrix, product = product, matrix
    return matrix


@inline
def _divide_by_trace(square: np.ndarray, width: int) -> float:
    """Divide a flat square matrix by its trace, and return the trace."""
    trace = _LEAST_SQUARED_NORM
    for n in range(width):
        trace += square[n * width + n]
    for i in range(len(square)):
        square[i] /= trace
    return trace


@inline
def _finish_polynomial(polynomial: np.ndarray, gram: np.ndarray, width: int, scale: np.float32) -> None:
    """Turn `polynomial` from G G into scale * (a - b G + c G G)."""
    for i in range(len(polynomial)):
        polynomial[i] = scale * (_NEWTON_SCHULZ_C * polynomial[i] - _NEWTON_SCHULZ_B * gram[i])
    for n in range(width):
        polynomial[n * width + n] += scale * _NEWTON_SCHULZ_A
