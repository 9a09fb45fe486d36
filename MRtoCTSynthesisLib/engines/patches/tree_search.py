"""Finding similar patches among all of a dictionary's, approximately."""

import numpy as np
from scipy.spatial import KDTree

from ..forest.targets import principal_axes

_COMPONENTS = 10  # A kd-tree is quick in few dimensions only. The weights then judge the whole patches.
_SLACK = 5.0  # A neighbour may be this much farther, relatively, than the true one.
_LEAF_SIZE = 32  # Among this few patches the tree compares all, and splits no further.


class PatchTree:
    """A kd-tree on the leading principal components of some patches."""

    def __init__(self, patches: np.ndarray) -> None:
        """Index the rows of `patches`, which is (patches, voxels)."""
        _, axes = principal_axes(patches)
        self._axes = axes[:, :_COMPONENTS].astype(np.float32)
        self._tree = KDTree(self._project(patches), _LEAF_SIZE, balanced_tree=False)

    def nearest(self, patches: np.ndarray, count: int) -> np.ndarray:
        """For each row of `patches`, the row numbers of `count` indexed patches that are near to it."""
        _, rows = self._tree.query(self._project(patches), count, eps=_SLACK)
        return rows

    def _project(self, patches: np.ndarray) -> np.ndarray:
        return np.einsum("ni,ij->nj", patches.astype(np.float32), self._axes)
