"""Bringing the contents of an older model file up to the present format, in memory.

Only the method `forest` has changed:

    format 1  trees alone
    format 2  adds the U-Net's weights, and the widening of its error bound
    format 3  adds the U-Net's layers and units, and the other numbers that format 2 left to the program

The numbers here are those that files of formats 1 and 2 were trained with. Never change them, and never replace them
with the defaults for new models, even where the two are equal.
"""

from typing import Any

import numpy as np

# Level, window, channels, ReLU, and the layer that a skip connection comes from.
_FORMAT_2_LAYERS = (
    (1, 4, 32, 1, -1),
    (1, 3, 32, 1, -1),
    (2, 2, 32, 1, -1),
    (2, 3, 32, 1, -1),
    (3, 2, 64, 1, -1),
    (3, 3, 64, 1, -1),
    (3, 3, 64, 1, -1),
    (2, 1, 32, 0, 3),
    (2, 3, 32, 1, -1),
    (1, 1, 32, 0, 1),
    (1, 3, 32, 1, -1),
    (1, 1, 32, 0, -1),
)
_FORMAT_2_REACH_MM = 5.0
_FORMAT_2_UNET_NUMBERS = {
    "unet/input_unit": 400.0,
    "unet/input_shift": 1.0,
    "unet/target_unit": 500.0,
    "unet/slab_slices": 12,
    "unet/margin": 2,
    "blend/max_value": 8000,
    "blend/max_log_bound": 8.0,
    "blend/unsure_bound": 80.0,
    "blend/tree_weight": 0.35,
    "blend/max_difference": 200,
    "blend/disagreement_weight": 0.3,
}
_FORMAT_2_CHAIN_NUMBERS = {"chain/coordinate_units_per_mm": 4.0, "chain/thick_mm": 2.0}  # And format 1's.


def upgraded_card(card: dict[str, Any], version: int) -> dict[str, Any]:
    """The card of a file that was saved in format `version`, as the present format has it."""
    if version == 1 and card["method"] == "forest":
        return card | {"settings": card["settings"] | {"filter_steps": 0}}
    return card


def upgraded_arrays(arrays: dict[str, np.ndarray], card: dict[str, Any], version: int) -> dict[str, np.ndarray]:
    """The arrays of an older file, as the present format has them.

    Args:
        arrays: As they were saved.
        card: The file's upgraded card.
        version: The format that it was saved in.

    Raises:
        KeyError: If the file lacks something that its own format had.
    """
    if version >= 3 or card["method"] != "forest":
        return arrays
    upgraded = arrays | _as_arrays(_FORMAT_2_CHAIN_NUMBERS)
    if card["settings"]["filter_steps"] == 0:
        return upgraded
    slice_spacing = card["recipe"]["spacing"][2]
    reach = max(2, round(_FORMAT_2_REACH_MM / slice_spacing))
    upgraded["unet/slice_offsets"] = np.array([-reach, -1, 0, 1, reach], np.int64)
    upgraded["unet/layers"] = np.array(_FORMAT_2_LAYERS, np.int64)
    upgraded["unet/weights"] = upgraded.pop("filters")
    upgraded["blend/widening"] = upgraded.pop("widening")
    return upgraded | _as_arrays(_FORMAT_2_UNET_NUMBERS)


def _as_arrays(numbers: dict[str, float]) -> dict[str, np.ndarray]:
    return {name: np.array(number) for name, number in numbers.items()}
