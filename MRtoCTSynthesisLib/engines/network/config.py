"""Every choice that a U-Net's prediction depends on.

The defaults here shape new models only. A model file holds its own configuration, so changing them cannot change a
saved model.
"""

from dataclasses import dataclass

from .architecture import Architecture, LayerSpec
from .encoding import Encoding

DEFAULT_LAYERS = (
    # The encoder: down to a half, a quarter and an eighth of the image's resolution.
    LayerSpec(level=1, window=4, channels=32),
    LayerSpec(level=1, window=3, channels=32),
    LayerSpec(level=2, window=2, channels=32),
    LayerSpec(level=2, window=3, channels=32),
    LayerSpec(level=3, window=2, channels=64),
    LayerSpec(level=3, window=3, channels=64),
    LayerSpec(level=3, window=3, channels=64),
    # The decoder: each step up adds the encoder's last output at that level.
    LayerSpec(level=2, window=1, channels=32, relu=False, skip=3),
    LayerSpec(level=2, window=3, channels=32),
    LayerSpec(level=1, window=1, channels=32, relu=False, skip=1),
    LayerSpec(level=1, window=3, channels=32),
    # The output layer. Each of its pixels holds the predictions for 2 x 2 voxels.
    LayerSpec(level=1, window=1, channels=32, relu=False),
)

# Prepared MRs have their bright tissue at 1000, so the network's inputs run from about -1 to 1.5.
DEFAULT_INPUT_UNIT = 400.0
DEFAULT_INPUT_SHIFT = 1.0
DEFAULT_TARGET_UNIT = 500.0  # For a CT, air is then -2 and water 0.
DEFAULT_REACH_MM = 5.0  # From the predicted slice to the outermost slices that the network sees.
DEFAULT_SLAB_SLICES = 12
DEFAULT_MARGIN = 2


@dataclass(frozen=True)
class UNetConfig:
    """All of a U-Net but its weights.

    Attributes:
        architecture: The layers.
        encoding: Which slices go in, and the units of the input and the output.
        slab_slices: How many neighbouring slices are cropped to one box around the body at prediction.
        margin: The least number of voxels between the body and that box's edge. The box belongs here because the
            hidden layers see zeros beyond it, and its corner decides which voxels share a pixel of a coarser level.
    """

    architecture: Architecture
    encoding: Encoding
    slab_slices: int
    margin: int


def default_config(image_count: int, slice_spacing: float) -> UNetConfig:
    """The configuration of a new U-Net.

    Args:
        image_count: The number of input images (MR contrasts).
        slice_spacing: The distance between slices, in mm.

    Example:
        >>> config = default_config(image_count=1, slice_spacing=1.0)
        >>> config.encoding.slice_offsets
        (-5, -1, 0, 1, 5)
        >>> len(config.architecture.layers)
        12
    """
    reach = max(2, round(DEFAULT_REACH_MM / slice_spacing))  # At least 2, so that the five slices differ.
    slice_offsets = (-reach, -1, 0, 1, reach)
    return UNetConfig(
        architecture=Architecture(DEFAULT_LAYERS, input_channels=image_count * len(slice_offsets)),
        encoding=Encoding(slice_offsets, DEFAULT_INPUT_UNIT, DEFAULT_INPUT_SHIFT, DEFAULT_TARGET_UNIT),
        slab_slices=DEFAULT_SLAB_SLICES,
        margin=DEFAULT_MARGIN,
    )
