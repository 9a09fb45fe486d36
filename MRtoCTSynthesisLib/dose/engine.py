"""The dose of photon beams from a generic machine. It is for comparing two CTs, not for planning.

A beam is split into directions. Each becomes a fan of rays (`fan`), which gets its fluence from the jaws and leaves
(`fluence`) and carries it through the densities (`transport`), by the beam model of its energy (`machine`).
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from ..core.beams import Beam, Leaves, Segment
from ..core.errors import UserError
from ..core.geometry import Grid
from ..core.parallel import parallel_map
from ..core.progress import Progress
from .fan import Fan
from .patient import DOSE_MM, Patient

_SCATTER_MARGIN_MM = 50.0  # How far beyond the openings the dose is calculated.
_PARTIAL_SUMS = 4  # Fixed, so that the rounding of the dose does not depend on the number of threads.

# Segments whose angles fall into the same steps share a fan: for the dose, and for the search for cut faces.
_DOSE_STEP_DEGREES = 3
_CUT_STEP_DEGREES = 10
_MOST_CUT = 0.02  # The share of a beam's fluence that may enter through a cut face.
_OPEN_FLUENCE = 0.05  # Of a fan's highest. Rays with less, such as the leakage through leaves, may cross a cut face.

# The calibration: one monitor unit gives 1 cGy at the peak of a 10 cm field, on a water tank at the isocentre.
_GRAY_AT_PEAK = 0.01
_CALIBRATION_FIELD_MM = 100
_TANK_VOXELS = (80, 40, 80)


class _Direction(NamedTuple):
    """The segments of a beam that share a fan, and the factor from its monitor units to dose."""

    beam: Beam
    segments: list[Segment]
    output: float


def calculate(patient: Patient, beams: Sequence[Beam], progress: Progress | None = None) -> list[sitk.Image]:
    """Calculate the dose of the same beams in each of a patient's density images.

    Args:
        patient: The densities.
        beams: With their monitor units. One gives 1 cGy at the peak of a 10 cm field.
        progress: Is told of each direction, and can cancel.

    Returns:
        For each density image, the dose in Gy on `patient.grid`.

    Raises:
        UserError: A beam enters where an image cuts through the body, or its isocentre is far from the patient.

    Example:
        >>> grid = Grid.centred((60, 40, 60), (2.5, 2.5, 2.5))
        >>> density = np.ones(grid.shape, np.float32)
        >>> density[:, :4] = 0  # Air above the water, whose surface is then at y = -40 mm.
        >>> [dose] = calculate(Patient.of([grid.image(density)]), [square_field(6, 100, isocentre=(0, -40, 0))])
        >>> round(float(sitk.GetArrayFromImage(dose).max()), 3)
        0.01
    """
    are_cut = parallel_map(lambda beam: enters_through_cut(patient, beam), beams)
    for beam, is_cut in zip(beams, are_cut, strict=True):
        if is_cut:
            raise UserError(
                f'Beam "{beam.name}" enters where the image cuts through the body, so its depth is unknown. '
                "Use images that show the skin on that side, or beams fitted to the target."
            )
    doses = _sum_of_beams(patient, beams, _calibrated_output, progress or Progress())
    return [patient.grid.image(dose) for dose in doses]


def enters_through_cut(patient: Patient, beam: Beam) -> bool:
    """Whether tissue that an image does not show would lie in the way of a notable part of a beam."""
    total_fluence = 0
    cut_fluence = 0
    for segments in _by_direction(beam, _CUT_STEP_DEGREES):
        fan = Fan(patient, beam, segments)
        is_open = fan.fluence > _OPEN_FLUENCE * fan.fluence.max()
        cut_fluence += fan.fluence[fan.cut_rays(patient) & is_open].sum()
        total_fluence += fan.fluence.sum()
    return bool(cut_fluence > _MOST_CUT * total_fluence)


def square_field(energy: int, side: float, isocentre: tuple[float, ...], gantry: float = 0) -> Beam:
    """Make an open, square beam of one monitor unit.

    Args:
        energy: In MV.
        side: In millimetres at the isocentre.
        isocentre: In millimetres (LPS).
        gantry: In degrees.
    """
    jaws = tuple(Leaves.jaws(along_x, -side / 2, side / 2) for along_x in (True, False))
    segment = Segment(monitor_units=1, gantry=gantry, collimator=0, couch=0, isocentre=isocentre, shields=jaws)
    return Beam(f"{side:g} mm square", energy, [segment])


def _sum_of_beams(
    patient: Patient, beams: Sequence[Beam], output_at: Callable[[int], float], progress: Progress
) -> np.ndarray:
    """(images, z, y, x). `output_at` gives an energy's factor from monitor units to dose."""
    directions = [
        _Direction(beam, segments, output_at(beam.energy))
        for beam in beams
        for segments in _by_direction(beam, _DOSE_STEP_DEGREES)
    ]

    def partial_sum(first: int) -> np.ndarray:
        doses = np.zeros((len(patient.densities), *patient.grid.shape), np.float32)
        for beam, segments, output in directions[first::_PARTIAL_SUMS]:
            fan = Fan(patient, beam, segments, _SCATTER_MARGIN_MM)
            fan.fluence *= output
            for density, dose in zip(patient.densities, doses, strict=True):
                fan.add_dose(density, beam.energy, patient, dose)
            progress.advance(1 / len(directions))
        return doses

    return np.sum(parallel_map(partial_sum, range(min(_PARTIAL_SUMS, len(directions)))), axis=0)


def _by_direction(beam: Beam, step_degrees: float) -> list[list[Segment]]:
    groups = defaultdict(list)
    for segment in beam.segments:
        steps = tuple(angle // step_degrees for angle in (segment.gantry, segment.collimator, segment.couch))
        groups[segment.isocentre, steps].append(segment)
    return list(groups.values())


@cache
def _calibrated_output(energy: int) -> float:
    """The factor that turns the engine's dose into Gy."""
    grid = Grid.centred(_TANK_VOXELS, [DOSE_MM] * 3)
    tank = Patient.of([grid.image(np.ones(grid.shape, np.float32))])
    surface = (0, -float(grid.extent[1]) / 2, 0)
    field = square_field(energy, _CALIBRATION_FIELD_MM, isocentre=surface)
    uncalibrated = _sum_of_beams(tank, [field], lambda _energy: 1, Progress())
    return _GRAY_AT_PEAK / float(uncalibrated.max())
