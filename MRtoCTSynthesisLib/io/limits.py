"""How large an image may be. Checked on its header, before any memory is taken."""

import math
from collections.abc import Sequence

from ..core.errors import UserError

MAX_VOXELS = 2**30  # 4 GB as float32.
MAX_EXTENT_MM = 3000  # Longer than any patient, so a longer image has a wrong spacing.


def check_size(name: str, size: Sequence[int], spacing: Sequence[float]) -> None:
    """Refuse an image that is too large to be a scan.

    Args:
        name: What an error calls the image.
        size: The number of voxels along each axis.
        spacing: The distance between voxels along each axis, in millimetres.

    Raises:
        UserError: The image has too many voxels, or is too long or has no length along an axis.
    """
    if math.prod(size) > MAX_VOXELS:
        raise UserError(f"{name} has {size_text(size)} voxels, past the limit of {MAX_VOXELS:,}. Crop or resample it.")
    for count, step in zip(size[:3], spacing, strict=False):
        extent = count * step
        if not 0 < extent <= MAX_EXTENT_MM:
            raise UserError(f"{name} is {extent:.0f} mm long, and the limit is {MAX_EXTENT_MM}. Correct its spacing.")


def size_text(size: Sequence[int]) -> str:
    """An image's size as a message gives it, such as "512 x 512 x 90"."""
    return " x ".join(map(str, size))
