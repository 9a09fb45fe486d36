"""Running a U-Net over a volume, slice by slice."""

from collections.abc import Callable, Sequence

import numpy as np

from ...core.parallel import parallel_map
from ...core.progress import Progress
from .config import UNetConfig
from .passes import forward
from .unet import UNet
from .workspace import Workspace, round_up

SliceReceiver = Callable[[int, np.ndarray, np.ndarray], None]


def predict_slices(
    unet: UNet, volumes: Sequence[np.ndarray], region: np.ndarray, receive: SliceReceiver, progress: Progress
) -> None:
    """Predict every slice that touches a region. Slices are handed over one by one, so no float32 volume is needed.

    Args:
        unet: The trained network.
        volumes: The prepared input images, each (z, y, x), at the spacing that the network was trained on.
        region: Not zero where a prediction is wanted.
        receive: Is called, from several threads, with a slice's index, its predicted values, and the natural log of
            the bounds on their errors. Both float32 arrays are in the target's units, are valid only inside the
            region, and are reused after the call.
        progress: Advances with every slab of slices.
    """

    def predict_slab(first_slice: int) -> None:
        _predict_slab(unet, volumes, region, first_slice, receive)

    parallel_map(predict_slab, range(0, len(region), unet.config.slab_slices), progress)


def _predict_slab(
    unet: UNet, volumes: Sequence[np.ndarray], region: np.ndarray, first_slice: int, receive: SliceReceiver
) -> None:
    """Predict a few neighbouring slices, which share one box around the region and so one workspace."""
    config = unet.config
    slab = region[first_slice : first_slice + config.slab_slices]
    footprint = slab.max(axis=0)
    if not footprint.any():
        return
    top, height = _box_along_axis(footprint.any(axis=1), config)
    left, width = _box_along_axis(footprint.any(axis=0), config)
    box_to_slice = np.array([[1.0, 0, top], [0, 1, left]])
    gains = [1.0] * len(volumes)
    workspace = Workspace(config.architecture, height, width)
    values, log_bounds = np.zeros((2, *footprint.shape), np.float32)

    wanted_slices = first_slice + np.flatnonzero(slab.any(axis=(1, 2)))
    for z in wanted_slices.tolist():
        input_slices = tuple(z + offset for offset in config.encoding.slice_offsets)
        config.encoding.fill_input(volumes, input_slices, box_to_slice, gains, workspace.input)
        forward(workspace.tables, unet.weights, workspace.activations)
        config.encoding.read_output(workspace.output, top, left, values, log_bounds)
        receive(z, values, log_bounds)


def _box_along_axis(wanted: np.ndarray, config: UNetConfig) -> tuple[int, int]:
    """The start and length of a box that is centred on what is wanted, has a margin, and suits the network."""
    indices = np.flatnonzero(wanted)
    start = int(indices[0])
    stop = int(indices[-1]) + 1
    length = round_up(stop - start + 2 * config.margin, config.architecture.size_multiple)
    return (start + stop - length) // 2, length
