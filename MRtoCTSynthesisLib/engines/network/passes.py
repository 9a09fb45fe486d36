"""Values forward through the layers, and slopes back."""

import numpy as np

from ...core.jit import kernel
from .layers import Tables
from .product import NO_FLOOR, multiply

_PIECE = 128  # Pixels whose values and slopes stay in the first-level cache together.


@kernel
def forward(tables: Tables, weights: np.ndarray, values: np.ndarray) -> None:
    for at in range(len(tables.sizes)):
        pixels, fan_in, _, width, rectified, skipping = tables.sizes[at]
        multiply(
            values, tables.windows[at, :pixels], tables.steps[at, :fan_in], weights, tables.filters[at],
            values if skipping else weights, tables.addends[at], values, tables.results[at],
            width, np.float32(0) if rectified else NO_FLOOR,
        )  # fmt: skip


@kernel
def backward(tables: Tables, turned: np.ndarray, values: np.ndarray, slopes: np.ndarray, gradient: np.ndarray) -> None:
    """Adds to `gradient`. `slopes` is zero but for the last result's. `turned` has each tap's weights transposed.

    Every level's count of pixels must be a multiple of ROWS, or the padding of the tables would count twice.
    """
    channels = np.arange(tables.sizes[:, 3].max())
    for at in range(len(tables.sizes) - 1, -1, -1):
        pixels, fan_in, inputs, width, rectified, skipping = tables.sizes[at]
        windows, steps, results = tables.windows[at, :pixels], tables.steps[at, :fan_in], tables.results[at, :pixels]
        filters, addends = tables.filters[at], slopes if skipping else gradient
        for pixel in range(pixels):
            here, there = results[pixel], tables.addends[at, pixel]
            if rectified:
                for n in range(width):
                    slopes[np.uint64(here + n)] *= np.float32(values[np.uint64(here + n)] > 0)
            for n in range(width):
                addends[np.uint64(there + n)] += slopes[np.uint64(here + n)]
        for first in range(0, pixels, _PIECE):
            piece = slice(first, first + _PIECE)
            multiply(
                values,
                steps,
                windows[piece],
                slopes,
                results[piece],
                gradient,
                filters,
                gradient,
                filters,
                width,
                NO_FLOOR,
            )
        if at:
            rows = filters[0] + channels * inputs
            for first in range(0, pixels, _PIECE):
                piece = slice(first, first + _PIECE)
                for tap in range(0, fan_in, inputs):
                    into = slopes[steps[tap] :]
                    multiply(
                        slopes, results[piece], channels[:width], turned[tap * width :], rows,
                        into, windows[piece], into, windows[piece], inputs, NO_FLOOR,
                    )  # fmt: skip
