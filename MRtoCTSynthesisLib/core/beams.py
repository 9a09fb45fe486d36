"""Photon beams, in the coordinates of IEC 61217."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from .origin import Origin

ENERGIES = (6, 10, 15)  # The nominal energies that the dose engine models, in MV.
USUAL_SOURCE_DISTANCE_MM = 1000.0  # From the source to the isocentre.
# For each patient position (head or feet first, supine or prone): the couch's right, head end and up, in LPS.
COUCH_AXES = {
    "HFS": ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "HFP": ((-1, 0, 0), (0, 0, 1), (0, 1, 0)),
    "FFS": ((-1, 0, 0), (0, 0, -1), (0, -1, 0)),
    "FFP": ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
}
_JAW_HALF_WIDTH_MM = 1e4  # Far wider than any field.
_SMALLEST_ARC_DEGREES = 1  # A gantry that ends nearer to where it began is described by one angle.


@dataclass(frozen=True)
class Leaves:
    """A multileaf collimator. A pair of jaws is one with a single, very wide leaf that lets nothing through.

    Attributes:
        along_x: Whether the leaves move along the collimator's x axis, and not along its y axis.
        boundaries: (leaves + 1,) edges of the leaves across their movement, in millimetres at the isocentre.
        positions: (2, leaves) tips of the leaves in the low bank and the high one, in millimetres at the isocentre.
    """

    along_x: bool
    boundaries: np.ndarray
    positions: np.ndarray

    @staticmethod
    def jaws(along_x: bool, low: float, high: float) -> "Leaves":
        """A pair of jaws that is open from `low` to `high`, in millimetres at the isocentre."""
        boundaries = np.array([-_JAW_HALF_WIDTH_MM, _JAW_HALF_WIDTH_MM])
        return Leaves(along_x, boundaries, np.array([[low], [high]]))


@dataclass(frozen=True)
class Segment:
    """A share of a beam, delivered with everything standing still.

    Attributes:
        monitor_units: Of this segment alone.
        gantry: The gantry angle, in degrees.
        collimator: The collimator angle, in degrees.
        couch: The couch angle, in degrees.
        isocentre: In the patient's LPS coordinates, in millimetres.
        shields: The jaws and multileaf collimators that shape the field.
    """

    monitor_units: float
    gantry: float
    collimator: float
    couch: float
    isocentre: tuple[float, ...]
    shields: tuple[Leaves, ...]


@dataclass(frozen=True)
class Beam:
    """A static field, a modulated one or an arc.

    Attributes:
        name: What reports call it.
        energy: In MV, one of `ENERGIES`.
        segments: In the order of delivery.
        position: How the patient lies, a key of `COUCH_AXES`.
        source_distance: From the source to the isocentre, in millimetres.
    """

    name: str
    energy: int
    segments: list[Segment]
    position: str = "HFS"
    source_distance: float = USUAL_SOURCE_DISTANCE_MM

    def axes(self, gantry: float, collimator: float, couch: float) -> np.ndarray:
        """The beam's axes at these angles, which are in degrees.

        Returns:
            3 x 3, whose columns are directions in LPS: the collimator's x and y, and towards the source.
        """
        collimator_to_couch = Rotation.from_euler("ZYZ", [-couch, gantry, collimator], degrees=True).as_matrix()
        couch_to_patient = np.array(COUCH_AXES[self.position]).T
        return couch_to_patient @ collimator_to_couch

    def __str__(self) -> str:
        first = self.segments[0].gantry % 360
        last = self.segments[-1].gantry % 360
        angles = f"{first:.0f}" if abs(first - last) < _SMALLEST_ARC_DEGREES else f"{first:.0f} to {last:.0f}"
        return f"{self.name}: {self.energy} MV, gantry {angles}"


@dataclass(frozen=True)
class Plan:
    """The beams of a treatment.

    Attributes:
        beams: With the monitor units of the whole course, not of one fraction.
        prescription: The dose to the target in Gy, if it is known.
        skipped: The names of the beams that were left out for having no monitor units.
        origin: Whose plan it is, and in which frame of reference.
    """

    beams: list[Beam]
    prescription: float | None = None
    skipped: list[str] = field(default_factory=list)
    origin: Origin = field(default_factory=Origin)
