"""How large an image may be. Checked on its header, before any memory is taken."""

import math
from collections.abc import Sequence

from ..core.errors import UserError

MAX_VOXELS = 2**30
MAX_EXTENT_MM = 3000


def check_size(name: str, size: Sequence[int], spacing: Sequence[float]) -> None:
    if math.prod(size) > MAX_VOXELS:
        shape = " x ".join(map(str, size))
        raise UserError(f"{name} has {shape} voxels, past the limit of {MAX_VOXELS:,}. Crop or resample it.")
    for count, step in zip(size[:3], spacing, strict=False):
        if not 0 < count * step <= MAX_EXTENT_MM:
            raise UserError(
                f"{name} is {count * step:.0f} mm long, and the limit is {MAX_EXTENT_MM}. Correct its spacing."
            )
