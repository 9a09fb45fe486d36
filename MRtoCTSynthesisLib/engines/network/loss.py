"""The training loss. Only its gradient is ever needed, so its value is not calculated.

The loss is a sum over the trusted voxels of three terms:

- the absolute error of the predicted value;
- the cross-entropy of a classification into bone and not bone, a side task that prediction does not use;
- the pinball (quantile) loss of the log of the error bound, which is least when it covers COVERAGE of the errors.
"""

import numpy as np

from ...core.jit import inline, kernel
from .encoding import BONE_CHANNEL, BOUND_CHANNEL, VALUE_CHANNEL, covered_size, output_index, voxel_at

COVERAGE = 0.9  # The share of errors that the bound is trained to cover.
NO_BONE = np.inf  # As a threshold for bone, this switches the side task off.

# Factors on the gradients of the second and third terms. That of the absolute error is 1.
_BONE_WEIGHT = 1.2
_BOUND_WEIGHT = 0.3

# The log-odds of bone are SCALE * output - OFFSET, so an untrained network, whose output is 0, expects 5% of bone.
_BONE_LOGIT_SCALE = np.float32(4)
_BONE_LOGIT_OFFSET = np.float32(3)
_MAX_EXPONENT = np.float32(20)  # Keeps exp() from overflowing.
_LEAST_ERROR = 0.01  # In the output's units. Where the prediction is exact, the log of the bound would fall forever.


@kernel
def loss_gradient(
    output: np.ndarray,
    target: np.ndarray,
    trusted: np.ndarray,
    transform: np.ndarray,
    target_unit: float,
    bone_threshold: float,
    gradient: np.ndarray,
) -> None:
    """Write the gradient of one crop's loss with respect to the network's output.

    Args:
        output: The output layer's activations.
        target: The true slice.
        trusted: Not zero at the voxels of that slice that count.
        transform: Takes the crop's pixels to the slice's voxels.
        target_unit: The target's value that an output of 1 stands for.
        bone_threshold: The target's value above which a voxel is bone, or NO_BONE.
        gradient: Shaped like `output`. Entries of voxels that do not count are left as they are.
    """
    height, width = covered_size(output)
    for y in range(height):
        for x in range(width):
            j, i = voxel_at(transform, y, x)
            if not (0 <= j < target.shape[0] and 0 <= i < target.shape[1] and trusted[j, i]):
                continue
            truth = target[j, i]
            row, column, quadrant = output_index(y, x)

            channel = np.uint64(VALUE_CHANNEL) + quadrant
            error = output[row, column, channel] - np.float32(truth / target_unit)
            gradient[row, column, channel] = np.float32(error > 0) - np.float32(error < 0)  # The error's sign.

            if bone_threshold < NO_BONE:
                channel = np.uint64(BONE_CHANNEL) + quadrant
                is_bone = truth > bone_threshold
                gradient[row, column, channel] = _BONE_WEIGHT * (_bone_chance(output[row, column, channel]) - is_bone)

            channel = np.uint64(BOUND_CHANNEL) + quadrant
            is_covered = np.exp(output[row, column, channel]) > max(abs(error), _LEAST_ERROR)
            gradient[row, column, channel] = _BOUND_WEIGHT * (is_covered - COVERAGE)


@inline
def _bone_chance(score: np.float32) -> float:
    odds_against = np.exp(min(_BONE_LOGIT_OFFSET - _BONE_LOGIT_SCALE * score, _MAX_EXPONENT))
    return 1 / (1 + odds_against)
