"""The training loop: draw a batch of crops, find the gradient of their loss, and update the weights."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...core.jit import aligned_zeros
from ...core.parallel import parallel_ranges
from ...core.progress import Progress
from .config import UNetConfig
from .crops import CROP_SIZE, Crop, CropSampler, TrainingCase
from .loss import loss_gradient
from .optimizer import Optimizer
from .passes import backward, forward
from .unet import UNet
from .workspace import Workspace

BATCH_SIZE = 8  # Crops in each step.
_WARM_UP_STEPS = 50
_DECAY_SLOPE = 1.3  # The learning rate falls over the last 1 / 1.3 of the steps, that is 77% of them.


def learning_rate_factor(step: int, total_steps: int) -> float:
    """The share of the peak learning rate at a step: a linear warm-up, a plateau, and a linear decay to zero."""
    warm_up = (step + 1) / _WARM_UP_STEPS
    decay = _DECAY_SLOPE * (1 - step / total_steps)
    return min(warm_up, 1, decay)


class UNetTrainer:
    """Trains a new U-Net. The same `rng` gives the same weights on any number of threads.

    Args:
        config: The network to train.
        cases: The training patients.
        spacing: Their voxels' size along x, y and z, in mm.
        bone_threshold: The target's value above which a voxel is bone, or `loss.NO_BONE` if the target is no CT.
        total_steps: The length of the whole training, which sets the learning rate's schedule.
        rng: The source of the initial weights and of the crops.

    Example:
        >>> from MRtoCTSynthesisLib.engines.network.config import default_config
        >>> mr = np.full((4, 64, 64), 500, np.int16)
        >>> case = TrainingCase([mr], target=mr - 460, trusted=np.ones(mr.shape, np.uint8))
        >>> config = default_config(image_count=1, slice_spacing=3.0)
        >>> trainer = UNetTrainer(config, [case], (1, 1, 3), 250, total_steps=2, rng=np.random.default_rng(0))
        >>> trainer.train([0], until_step=2, progress=Progress())
        >>> trainer.unet().weights.dtype
        dtype('float32')
    """

    def __init__(
        self,
        config: UNetConfig,
        cases: Sequence[TrainingCase],
        spacing: Sequence[float],
        bone_threshold: float,
        total_steps: int,
        rng: np.random.Generator,
    ) -> None:
        architecture = config.architecture
        self._config = config
        self._bone_threshold = float(bone_threshold)
        self._total_steps = total_steps
        self._sampler = CropSampler(cases, spacing, config.encoding.slice_offsets, rng)
        self._optimizer = Optimizer(architecture, architecture.initial_weights(rng))
        # There are at most as many threads as crops, and each works in the memory of its first crop.
        self._workspaces = [Workspace(architecture, CROP_SIZE, CROP_SIZE) for _ in range(BATCH_SIZE)]
        self._activation_gradients = [aligned_zeros(len(workspace.activations)) for workspace in self._workspaces]
        # Each crop has its own row, so that the order of their sum does not depend on the threads.
        self._crop_gradients = aligned_zeros(BATCH_SIZE * architecture.weight_count).reshape(BATCH_SIZE, -1)

    def train(self, case_indices: Sequence[int] | np.ndarray, until_step: int, progress: Progress) -> None:
        """Go on training from where the last call stopped.

        Args:
            case_indices: The cases to draw crops from.
            until_step: The number of steps that will have been done in all, at most `total_steps`.
            progress: Advances with every step.
        """
        steps = range(self._optimizer.steps_done, until_step)
        for step in steps:
            crops = self._sampler.draw(case_indices, BATCH_SIZE)
            parallel_ranges(partial(self._find_gradients, crops), BATCH_SIZE)
            self._optimizer.step(self._crop_gradients, learning_rate_factor(step, self._total_steps))
            progress.advance(1 / len(steps))

    def unet(self) -> UNet:
        """The network with the latest weights. Further training changes it."""
        return UNet(self._config, self._optimizer.weights)

    def averaged_unet(self) -> UNet:
        """The network with the weights' moving average, which is the better one until the learning rate has decayed."""
        return UNet(self._config, self._optimizer.averaged_weights)

    def _find_gradients(self, crops: Sequence[Crop], start: int, stop: int) -> None:
        """One thread's share of a batch: fill the rows from `start` to `stop` of the crops' gradients."""
        encoding = self._config.encoding
        optimizer = self._optimizer
        workspace = self._workspaces[start]
        activation_gradients = self._activation_gradients[start]
        output_gradient = workspace.output_in(activation_gradients)
        for crop, gradient in zip(crops[start:stop], self._crop_gradients[start:stop], strict=True):
            encoding.fill_input(crop.case.inputs, crop.input_slices, crop.transform, crop.gains, workspace.input)
            forward(workspace.tables, optimizer.weights, workspace.activations)
            activation_gradients[:] = 0
            loss_gradient(
                workspace.output,
                crop.case.target[crop.target_slice],
                crop.case.trusted[crop.target_slice],
                crop.transform,
                encoding.target_unit,
                self._bone_threshold,
                output_gradient,
            )
            backward(
                workspace.tables, optimizer.transposed_weights, workspace.activations, activation_gradients, gradient
            )
