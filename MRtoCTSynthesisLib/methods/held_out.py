"""Where a training case is scored, for the estimate of the error on the card."""

import numpy as np

from ..core.geometry import voxels_of
from ..preprocessing.prepare import PreparedCase

_PLANE_COUNT = 5  # Scoring a few slices spares predicting every training case in full.


class ScoredPlanes:
    """The trusted voxels on a few slices of a case, which are spread evenly through its mask.

    Args:
        case: The training case.

    Attributes:
        planes: The indices of those slices.
        trusted: The case's mask on those slices, as booleans.
    """

    def __init__(self, case: PreparedCase) -> None:
        self.case = case
        trusted = voxels_of(case.mask) > 0
        trusted_planes = np.flatnonzero(trusted.any(axis=(1, 2)))
        middles_of_equal_parts = (2 * np.arange(_PLANE_COUNT) + 1) * len(trusted_planes) // (2 * _PLANE_COUNT)
        self.planes = trusted_planes[middles_of_equal_parts]
        self.trusted = trusted[self.planes]

    def region(self) -> np.ndarray:
        """Where to predict: the body on the scored slices, and on their neighbours, whose patches reach them too."""
        body = voxels_of(self.case.scan.region)
        with_neighbours = np.concatenate([self.planes - 1, self.planes, self.planes + 1])
        is_needed = np.isin(np.arange(len(body)), with_neighbours)
        return body * is_needed[:, None, None]

    def pick(self, volume: np.ndarray) -> np.ndarray:
        """A flat copy of a volume's values at the scored voxels."""
        return volume[self.planes][self.trusted]

    def truth(self) -> np.ndarray:
        """The target's values at the scored voxels."""
        return self.pick(voxels_of(self.case.target))

    def errors(self, predicted: np.ndarray) -> np.ndarray:
        """A predicted volume's absolute errors at the scored voxels, in HU for a CT."""
        return np.abs(self.pick(predicted) - self.truth())
