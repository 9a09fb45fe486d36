"""A trained U-Net, and its arrays in a model file."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...core.jit import aligned_zeros
from ...io.model_file import stored_float, stored_integer
from .architecture import Architecture, LayerSpec
from .config import UNetConfig
from .encoding import Encoding

# What a model file may hold. These are far wider than any useful choice, and are there to notice damage.
_UNIT_RANGE = (1e-3, 1e6)
_SHIFT_RANGE = (-1e3, 1e3)
_SLAB_RANGE = (1, 4096)
_MARGIN_RANGE = (0, 256)
_MAX_SLICES = 64
_MAX_SLICE_OFFSET = 4096


@dataclass(frozen=True)
class UNet:
    """All that a prediction needs. `inference.predict_slices` runs it.

    Attributes:
        config: The layers, the slices and the units.
        weights: The flat float32 array of every layer's weights and biases.
    """

    config: UNetConfig
    weights: np.ndarray

    def arrays(self) -> dict[str, np.ndarray]:
        """Its entries in a model file. `unet/layers` has a row for each layer, with the fields of a LayerSpec."""
        config = self.config
        return {
            "unet/layers": np.array([layer.spec for layer in config.architecture.layers], np.int64),
            "unet/slice_offsets": np.array(config.encoding.slice_offsets, np.int64),
            "unet/input_unit": np.array(config.encoding.input_unit),
            "unet/input_shift": np.array(config.encoding.input_shift),
            "unet/target_unit": np.array(config.encoding.target_unit),
            "unet/slab_slices": np.array(config.slab_slices),
            "unet/margin": np.array(config.margin),
            "unet/weights": self.weights,
        }

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], image_count: int) -> "UNet":
        """Restore a U-Net from a model file's arrays alone. No default of this package is used.

        Args:
            arrays: The file's arrays, by name.
            image_count: The number of input images that the model takes.

        Raises:
            KeyError: If an array is missing.
            ValueError: If an array is not valid, or they do not fit one another.
        """
        encoding = Encoding(
            slice_offsets=_read_slice_offsets(arrays["unet/slice_offsets"]),
            input_unit=stored_float(arrays, "unet/input_unit", _UNIT_RANGE),
            input_shift=stored_float(arrays, "unet/input_shift", _SHIFT_RANGE),
            target_unit=stored_float(arrays, "unet/target_unit", _UNIT_RANGE),
        )
        architecture = Architecture(_read_layers(arrays["unet/layers"]), image_count * len(encoding.slice_offsets))
        config = UNetConfig(
            architecture,
            encoding,
            slab_slices=stored_integer(arrays, "unet/slab_slices", _SLAB_RANGE),
            margin=stored_integer(arrays, "unet/margin", _MARGIN_RANGE),
        )
        return UNet(config, _read_weights(arrays["unet/weights"], architecture))


def _read_slice_offsets(stored: np.ndarray) -> tuple[int, ...]:
    if stored.dtype != np.int64 or stored.ndim != 1 or not 1 <= len(stored) <= _MAX_SLICES:
        raise ValueError("its U-Net's slices are not valid")
    offsets = tuple(stored.tolist())
    if max(map(abs, offsets)) > _MAX_SLICE_OFFSET:
        raise ValueError("its U-Net's slices are too far apart")
    return offsets


def _read_layers(stored: np.ndarray) -> list[LayerSpec]:
    if stored.dtype != np.int64 or stored.shape[1:] != (len(LayerSpec._fields),):
        raise ValueError("its U-Net's layers are not valid")
    specs = []
    for level, window, channels, relu, skip in stored.tolist():
        if relu not in (0, 1):
            raise ValueError("its U-Net has an unknown activation function")
        specs.append(LayerSpec(level, window, channels, bool(relu), skip))
    return specs


def _read_weights(stored: np.ndarray, architecture: Architecture) -> np.ndarray:
    if stored.dtype != np.float32 or stored.shape != (architecture.weight_count,) or not np.isfinite(stored).all():
        raise ValueError("its U-Net's weights are not valid")
    weights = aligned_zeros(len(stored))
    weights[:] = stored
    return weights
