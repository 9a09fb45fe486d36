"""Where a training case is scored, for the estimate of the error on the card."""

import numpy as np

from ..core.geometry import voxels_of
from ..preprocessing.prepare import PreparedCase

_PLANES = 5


class ScoredPlanes:
    """A few planes, evenly spread."""

    def __init__(self, case: PreparedCase) -> None:
        self.case, trusted = case, voxels_of(case.mask) > 0
        planes = np.flatnonzero(trusted.any(axis=(1, 2)))
        self.planes = planes[(2 * np.arange(_PLANES) + 1) * len(planes) // (2 * _PLANES)]
        self.trusted = trusted[self.planes]

    def region(self) -> np.ndarray:
        """Where to predict. Patches from the planes on either side reach the scored ones too."""
        region = voxels_of(self.case.scan.region)
        return region * np.isin(np.arange(len(region)), self.planes + np.array([[-1], [0], [1]]))[:, None, None]

    def errors(self, predicted: np.ndarray) -> np.ndarray:
        return np.abs(predicted[self.planes] - voxels_of(self.case.target)[self.planes])[self.trusted]
