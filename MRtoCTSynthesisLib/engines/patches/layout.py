"""Volumes as one flat array, in which a patch is a position and a list of offsets."""

from collections.abc import Sequence

import numpy as np

PATCH_WIDTH = 3
PATCH_VOXELS = PATCH_WIDTH**3
_PATCH_RADIUS = PATCH_WIDTH // 2


class Layout:
    """Where each voxel lies once volumes of one shape are padded, flattened and put end to end.

    The padding repeats the edge voxels, so a kernel can read any patch without checking the bounds.

    Attributes:
        padding: Voxels added on either side, along z, y and x.
        shape: The shape of one padded volume.
        size: The number of voxels in one padded volume.
        strides: How far apart neighbours along z, y and x lie in the flat array.

    Example:
        >>> volume = np.arange(64).reshape(4, 4, 4)
        >>> layout = Layout(volume.shape)
        >>> position = layout.positions(np.array([1, 1, 1]))
        >>> patch = layout.pack([volume])[position + layout.patch_offsets()]
        >>> np.array_equal(patch, volume[:3, :3, :3].ravel())
        True
    """

    def __init__(self, volume_shape: Sequence[int], reach: Sequence[int] | np.ndarray = (0, 0, 0)) -> None:
        """Lay out volumes of one shape.

        Args:
            volume_shape: Voxels along z, y and x, before padding.
            reach: How many voxels outside the volume a patch may be centred, along z, y and x.
        """
        self.padding = np.add(reach, _PATCH_RADIUS)
        self.shape = tuple(np.array(volume_shape) + 2 * self.padding)
        self.size = int(np.prod(self.shape))
        self.strides = np.array([self.shape[1] * self.shape[2], self.shape[2], 1])

    def pack(self, volumes: Sequence[np.ndarray]) -> np.ndarray:
        """Pad the volumes and join them into one flat array."""
        return np.concatenate([np.pad(volume, self.padding[:, None], "edge").ravel() for volume in volumes])

    def positions(self, voxels: np.ndarray) -> np.ndarray:
        """Where (..., 3) indices along z, y and x lie in the first packed volume."""
        return (voxels + self.padding) @ self.strides

    def box_offsets(self, radii: Sequence[int] | np.ndarray) -> np.ndarray:
        """The offsets, in memory order, of all voxels up to `radii` from a position along z, y and x."""
        widths = 2 * np.array(radii) + 1
        from_corner = np.indices(widths).reshape(3, -1).T
        return (from_corner - radii) @ self.strides

    def patch_offsets(self, volume_count: int = 1) -> np.ndarray:
        """The offsets of a patch that runs through this many packed volumes: 27 for each."""
        volume_starts = self.size * np.arange(volume_count)
        return (volume_starts[:, None] + self.box_offsets([_PATCH_RADIUS] * 3)).ravel()
