"""Photon beams, in the coordinates of IEC 61217."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from .origin import Origin

ENERGIES = (6, 10, 15)
# Rows: the couch's right, head end and up, in the patient's LPS.
COUCH_AXES = {
    "HFS": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "HFP": ((-1, 0, 0), (0, 0, 1), (0, 1, 0)),
    "FFS": ((-1, 0, 0), (0, 0, -1), (0, -1, 0)),
    "FFP": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
}


@dataclass(frozen=True)
class Leaves:
    """A multileaf collimator. A pair of jaws is one with a single, very wide leaf that lets nothing through."""

    along_x: bool  # The direction in which the leaves move.
    boundaries: np.ndarray
    positions: np.ndarray  # (2, leaves), millimetres at the isocentre

    @staticmethod
    def jaws(along_x: bool, low: float, high: float) -> "Leaves":
        return Leaves(along_x, np.array([-1e4, 1e4]), np.array([[low], [high]]))


@dataclass(frozen=True)
class Segment:
    """A share of a beam, delivered with everything standing still."""

    monitor_units: float
    gantry: float
    collimator: float
    couch: float
    isocentre: tuple[float, ...]
    shields: tuple[Leaves, ...]


@dataclass(frozen=True)
class Beam:
    name: str
    energy: int
    segments: list[Segment]
    position: str = "HFS"
    source_distance: float = 1000.0

    def axes(self, gantry: float, collimator: float, couch: float) -> np.ndarray:
        """Columns, in LPS: the collimator's x and y, and the way to the source."""
        turn = Rotation.from_euler("ZYZ", [-couch, gantry, collimator], degrees=True).as_matrix()
        return np.array(COUCH_AXES[self.position]).T @ turn

    def __str__(self) -> str:
        first, last = self.segments[0].gantry % 360, self.segments[-1].gantry % 360
        angles = f"{first:.0f}" if abs(first - last) < 1 else f"{first:.0f} to {last:.0f}"
        return f"{self.name}: {self.energy} MV, gantry {angles}"


@dataclass(frozen=True)
class Plan:
    """Monitor units are those of the whole course."""

    beams: list[Beam]
    prescription: float | None = None
    skipped: list[str] = field(default_factory=list)
    origin: Origin = field(default_factory=Origin)
