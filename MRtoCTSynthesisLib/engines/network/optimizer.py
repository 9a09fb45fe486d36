"""Muon for the filters, which learns in about a third of Adam's steps here, and Adam for the rest."""

import numpy as np

from ...core.jit import aligned_zeros, kernel
from .layers import layers_for
from .product import NO_FLOOR, multiply

_MUON_RATE, _ADAM_RATE, _DECAY = 0.01, 0.002, 0.01
_AVERAGED_STEPS = 100


class Optimizer:
    def __init__(self, weights: np.ndarray, images: int) -> None:
        self.weights, self.layers, self.count = weights, layers_for(images), 0
        self.momentum, self.turned = aligned_zeros(len(weights)), aligned_zeros(len(weights))
        self.average = weights.copy()  # Of the latest steps. Mid-way it is far better than any one of them.
        biases = [np.arange(layer.stop - layer.width, layer.stop) for layer in self.layers[:-1]]
        self._rest = np.concatenate([*biases, np.arange(self.layers[-1].start, len(weights))])
        self._squares = np.zeros(len(self._rest), np.float32)
        self._spans = np.array([(layer.start, layer.fan_in, layer.inputs, layer.width) for layer in self.layers])
        _turn(self._spans, weights, self.turned)

    def step(self, gradients: np.ndarray, pace: float) -> None:
        """`gradients` has a row for each sample, and is emptied. `pace` is from 0 to 1."""
        self.count += 1
        gradient = _gather(gradients, self.momentum)
        _muon(self._spans[:-1], gradient, self.momentum, self.weights, _MUON_RATE * pace)
        self._squares += np.float32(0.01) * (gradient[self._rest] ** 2 + np.float32(1e-12) - self._squares)
        rate = _ADAM_RATE * pace * (1 - 0.99**self.count) ** 0.5 / (1 - 0.9**self.count)
        self.weights[self._rest] -= np.float32(rate) * self.momentum[self._rest] / np.sqrt(self._squares)
        self.average += np.float32(1 / min(1 + self.count / 5, _AVERAGED_STEPS)) * (self.weights - self.average)
        _turn(self._spans, self.weights, self.turned)


@kernel
def _gather(gradients: np.ndarray, momentum: np.ndarray) -> np.ndarray:
    total = np.full(len(momentum), 1e-15, np.float32)  # Not zero, lest a dead filter's momentum turn denormal.
    for row in range(len(gradients)):
        for i in range(len(total)):
            total[i] += gradients[row, i]
            gradients[row, i] = 0
    for i in range(len(total)):
        momentum[i] += np.float32(0.1) * (total[i] - momentum[i])
    return total


@kernel
def _turn(spans: np.ndarray, weights: np.ndarray, turned: np.ndarray) -> None:
    for at in range(1, len(spans)):
        start, fan_in, inputs, width = spans[at]
        for tap in range(start, start + fan_in * width, inputs * width):
            for n in range(width):
                for k in range(inputs):
                    turned[np.uint64(tap + n * inputs + k)] = weights[np.uint64(tap + k * width + n)]


@kernel
def _muon(spans: np.ndarray, gradient: np.ndarray, momentum: np.ndarray, weights: np.ndarray, rate: float) -> None:
    for at in range(len(spans)):
        start, fan_in, _, width = spans[at]
        update = np.empty(fan_in * width, np.float32)
        for i in range(len(update)):
            update[i] = (
                np.float32(0.1) * gradient[np.uint64(start + i)] + np.float32(0.9) * momentum[np.uint64(start + i)]
            )
        update = orthogonalized(update, width)
        for i in range(len(update)):
            weights[np.uint64(start + i)] *= np.float32(1 - rate * _DECAY)
            weights[np.uint64(start + i)] -= np.float32(rate) * update[i]


@kernel
def orthogonalized(x: np.ndarray, width: int) -> np.ndarray:
    """The flat matrix with its singular values brought near 1, by four Newton-Schulz steps. `x` is overwritten."""
    rows, columns, nowhere = np.arange(0, len(x), width), np.arange(width), np.zeros(len(x) // width + width, np.int64)
    square_rows, zeros = columns * width, np.zeros(width, np.float32)
    gram, factor, other = np.empty(width**2, np.float32), np.empty(width**2, np.float32), np.empty_like(x)
    for iteration in range(4):
        multiply(x, columns, rows, x, rows, zeros, nowhere, gram, square_rows, width, NO_FLOOR)
        norm = 1.0
        if iteration == 0:
            norm = 1e-20
            for n in range(width):
                norm += gram[n * width + n]
            for i in range(len(gram)):
                gram[i] /= norm
        multiply(gram, square_rows, columns, gram, square_rows, zeros, nowhere, factor, square_rows, width, NO_FLOOR)
        scale = np.float32(norm**-0.5)
        for i in range(len(factor)):
            factor[i] = scale * (np.float32(2.0315) * factor[i] - np.float32(4.775) * gram[i])
        for n in range(width):
            factor[n * width + n] += scale * np.float32(3.4445)
        multiply(x, rows, columns, factor, square_rows, zeros, nowhere, other, rows, width, NO_FLOOR)
        x, other = other, x
    return x
