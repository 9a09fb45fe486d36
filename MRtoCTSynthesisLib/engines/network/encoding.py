"""How voxels become the U-Net's input, and how its output becomes voxels.

The input has a channel for each slice of each image. The output is at half resolution, and each of its pixels holds
three predictions for each of its 2 x 2 voxels (a "pixel shuffle"): the target's value, a score for being bone, and the
log of a bound on the value's error. The input and the output are (rows, columns, channels), with a border of one pixel.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.jit import inline, kernel

BORDER = 1  # Pixels around the input and every layer's output, for the windows at the edge.

# The first of each prediction's four channels in the output. This order is part of the model file's format.
VALUE_CHANNEL = 0
BONE_CHANNEL = 4
BOUND_CHANNEL = 8


@dataclass(frozen=True)
class Encoding:
    """Which slices a U-Net sees, and in which units it works.

    Attributes:
        slice_offsets: The slices of each input image, counted from the slice that is predicted.
        input_unit: Intensities are divided by this.
        input_shift: And then this is subtracted.
        target_unit: The target's value, in HU for a CT, that an output of 1 stands for.
    """

    slice_offsets: tuple[int, ...]
    input_unit: float
    input_shift: float
    target_unit: float

    def fill_input(
        self,
        volumes: Sequence[np.ndarray],
        slices: tuple[int, ...],
        transform: np.ndarray,
        gains: Sequence[float] | np.ndarray,
        network_input: np.ndarray,
    ) -> None:
        """Sample the images into the network's input, border included. Beyond a volume, its edge is repeated.

        Args:
            volumes: The input images, each (z, y, x).
            slices: The index of the slice for each of `slice_offsets`.
            transform: Takes the input's pixels to a slice's voxels; see `voxel_at`.
            gains: A factor on each image's intensities.
            network_input: The array to fill.
        """
        for image, (volume, gain) in enumerate(zip(volumes, gains, strict=True)):
            _sample_image(volume, slices, transform, gain / self.input_unit, self.input_shift, image, network_input)

    def read_output(self, output: np.ndarray, top: int, left: int, values: np.ndarray, log_bounds: np.ndarray) -> None:
        """Copy the network's output into one slice, in the target's units. What falls outside the slice is dropped.

        Args:
            output: The output layer's activations.
            top: The slice's row on which the output starts. It may be negative.
            left: Likewise, the column.
            values: The float32 slice that receives the predicted values.
            log_bounds: The float32 slice that receives the natural log of the bounds on their errors.
        """
        _copy_output(output, top, left, self.target_unit, values, log_bounds)


@inline
def voxel_at(transform: np.ndarray, y: int, x: int) -> tuple[int, int]:
    """The row and column of the voxel nearest to the input's pixel (y, x), by a 2 x 3 affine `transform`."""
    row = transform[0, 0] * y + transform[0, 1] * x + transform[0, 2]
    column = transform[1, 0] * y + transform[1, 1] * x + transform[1, 2]
    return int(np.rint(row)), int(np.rint(column))


@inline
def covered_size(output: np.ndarray) -> tuple[int, int]:
    """The height and width, in voxels, that the output layer's activations stand for."""
    return 2 * (output.shape[0] - 2 * BORDER), 2 * (output.shape[1] - 2 * BORDER)


@inline
def output_index(y: int, x: int) -> tuple[np.uint64, np.uint64, np.uint64]:
    """The output's row and column for the input's pixel (y, x), and which of that pixel's four voxels it is."""
    # Here and in the other kernels, unsigned indices spare Numba its test for negative ones.
    row = np.uint64((y >> 1) + BORDER)
    column = np.uint64((x >> 1) + BORDER)
    quadrant = np.uint64(2 * (y & 1) + (x & 1))
    return row, column, quadrant


@kernel
def _sample_image(
    volume: np.ndarray,
    slices: tuple[int, ...],
    transform: np.ndarray,
    scale: float,
    shift: float,
    image: int,
    network_input: np.ndarray,
) -> None:
    """Fill the channels of input number `image` with its nearest voxels' intensity * scale - shift."""
    depth, height, width = volume.shape
    voxels = volume.ravel()
    slice_count = len(slices)  # A tuple's length is known to the compiler, which can then unroll the innermost loop.
    slice_starts = np.empty(slice_count, np.int64)
    for z in range(slice_count):
        slice_starts[z] = min(max(slices[z], 0), depth - 1) * height * width
    for y in range(network_input.shape[0]):
        for x in range(network_input.shape[1]):
            row, column = voxel_at(transform, y - BORDER, x - BORDER)
            in_slice = min(max(row, 0), height - 1) * width + min(max(column, 0), width - 1)
            for z in range(slice_count):
                intensity = np.float32(voxels[np.uint64(slice_starts[z] + in_slice)])
                channel = np.uint64(image * slice_count + z)
                network_input[y, x, channel] = intensity * np.float32(scale) - np.float32(shift)


@kernel
def _copy_output(
    output: np.ndarray, top: int, left: int, target_unit: float, values: np.ndarray, log_bounds: np.ndarray
) -> None:
    """The kernel of `Encoding.read_output`."""
    height, width = covered_size(output)
    unit = np.float32(target_unit)
    log_unit = np.float32(np.log(target_unit))
    for y in range(max(top, 0), min(top + height, values.shape[0])):
        for x in range(max(left, 0), min(left + width, values.shape[1])):
            row, column, quadrant = output_index(y - top, x - left)
            values[y, np.uint64(x)] = output[row, column, np.uint64(VALUE_CHANNEL) + quadrant] * unit
            log_bounds[y, np.uint64(x)] = output[row, column, np.uint64(BOUND_CHANNEL) + quadrant] + log_unit
