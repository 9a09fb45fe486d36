"""The dose of photon beams from a generic machine. It is for comparing two CTs, not for planning."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.beams import Beam, Leaves, Segment
from ..core.errors import UserError
from ..core.geometry import Grid, apply, resample, voxels_of
from ..core.parallel import parallel_map
from ..core.progress import Progress
from . import transport
from .fluence import fluence_of, open_bounds

DOSE_MM = 2.5
_SCATTER_MM = 50.0  # How far beyond the openings the fan reaches.
_TISSUE = 0.3
_MOST_CUT = 0.02  # The share of a beam's fluence that may enter through a cut face.
_SUMS = 4  # Fixed, so that the dose does not depend on the number of threads.
# Attenuation and hardening per millimetre. Then the weight and the forward and sideways range, in millimetres of water,
# of the electrons and of near and far scatter. Set to give the usual depth doses of a 10 cm field.
_MACHINES = {
    6: (0.00433, 0.00027, ((0.72, 3.2, 1.6), (0.05, 10, 9), (0.27, 36, 60))),
    10: (0.00349, 0.00040, ((0.76, 5.6, 2.1), (0.06, 18, 10), (0.22, 55, 60))),
    15: (0.00295, 0.00015, ((0.80, 7.6, 2.5), (0.06, 22, 11), (0.17, 65, 60))),
}


@dataclass(frozen=True)
class Patient:
    """One or more density images on one grid. The dose is calculated where any of them has tissue."""

    densities: Sequence[sitk.Image]  # transport.UNKNOWN where an image has no data
    grid: Grid
    body: np.ndarray
    outline: np.ndarray  # Points whose hull holds the body.

    @staticmethod
    def of(densities: Sequence[sitk.Image]) -> "Patient":
        whole = Grid.of(densities[0]).covering([DOSE_MM] * 3)
        tissue = np.any([voxels_of(resample(image, whole, None)) > 0.05 for image in densities], axis=0)
        if not tissue.any():
            raise UserError("The CT holds nothing but air. Check the images and the density table.")
        body = ndimage.maximum_filter(tissue, 3)
        (box,) = ndimage.find_objects(body.view(np.uint8))
        first, body = np.array([part.start for part in box[::-1]]), np.ascontiguousarray(body[box])
        grid = Grid(np.array(body.shape[::-1]), whole.spacing, whole.points(first), whole.direction)
        edge = np.argwhere(body & ~ndimage.minimum_filter(body, 3, mode="constant"))
        return Patient(densities, grid, body, grid.points(edge[:: 1 + len(edge) // 4000, ::-1]))


class Fan:
    """The rays of those segments of a beam that share a direction."""

    def __init__(self, patient: Patient, beam: Beam, segments: Sequence[Segment], margin: float = 2 * DOSE_MM) -> None:
        self.source, weights = beam.source_distance, [segment.monitor_units for segment in segments]
        angles = np.average([(one.gantry, one.collimator, one.couch) for one in segments], axis=0, weights=weights)
        self.to_patient = np.eye(4)
        self.to_patient[:3, :3], self.to_patient[:3, 3] = beam.axes(*angles), segments[0].isocentre
        along = self.source - apply(np.linalg.inv(self.to_patient), patient.outline)[:, 2]
        if along.min() < 0.2 * self.source or along.max() > 2 * self.source:
            raise UserError(
                f'The isocentre of beam "{beam.name}" is far from the patient. Is the plan for these images?'
            )
        self.distances = np.arange(along.min() - 3 * DOSE_MM, along.max() + 3 * DOSE_MM, DOSE_MM)
        low, high = open_bounds(segments) / DOSE_MM
        reach = margin / DOSE_MM
        self.x, self.y = (
            DOSE_MM * (np.arange(np.floor(a - reach), np.ceil(b + reach)) + 0.5) for a, b in zip(low, high, strict=True)
        )
        self.fluence = fluence_of(segments, self.x, self.y).astype(np.float32)

    def trace(self, density: sitk.Image) -> np.ndarray:
        fan = np.empty((len(self.distances), len(self.y), len(self.x)), np.float32)
        to_index = Grid.of(density).to_index @ self.to_patient
        transport.trace_density(voxels_of(density), to_index, self.distances, self.y, self.x, self.source, fan)
        return fan

    def cut_rays(self, patient: Patient) -> np.ndarray:
        """(y, x): the rays that come out of the unknown straight into tissue, in any of the images."""
        is_cut = np.zeros(self.fluence.shape, bool)
        for fan in map(self.trace, patient.densities):
            first = (fan >= 0).argmax(axis=0)[None]
            before, entry = (np.take_along_axis(fan, at, axis=0)[0] for at in (np.maximum(first - 1, 0), first))
            is_cut |= (before < transport.UNKNOWN - _TISSUE) & (entry > _TISSUE)
        return is_cut

    def add_dose(self, fan: np.ndarray, energy: int, patient: Patient, dose: np.ndarray) -> None:
        attenuation, hardening, carriers = _MACHINES[energy]
        paths = (DOSE_MM * np.sqrt(1 + (self.x**2 + self.y[:, None] ** 2) / self.source**2)).astype(np.float32)
        along_rays = np.zeros_like(fan)
        transport.deposit(
            fan, self.fluence, paths, self.distances, self.source, DOSE_MM, attenuation, hardening,
            np.array(carriers, float), along_rays,
        )  # fmt: skip
        to_beam = np.linalg.inv(patient.grid.to_index @ self.to_patient)
        first = np.array([self.x[0], self.y[0], self.distances[0]])
        transport.add_to_grid(along_rays, to_beam, self.source, first, DOSE_MM, patient.body, dose)


def enters_through_cut(patient: Patient, beam: Beam) -> bool:
    """Tissue that the image does not show would lie in its way."""
    fans = [Fan(patient, beam, segments) for segments in _by_direction(beam, 10)]
    cut = sum(fan.fluence[fan.cut_rays(patient) & (fan.fluence > 0.05 * fan.fluence.max())].sum() for fan in fans)
    return bool(cut > _MOST_CUT * sum(fan.fluence.sum() for fan in fans))


def calculate(patient: Patient, beams: Sequence[Beam], progress: Progress | None = None) -> list[sitk.Image]:
    """For each density image, Gy from a machine that gives 1 cGy a monitor unit at the peak of a 10 cm field."""
    for beam, is_cut in zip(beams, parallel_map(lambda beam: enters_through_cut(patient, beam), beams), strict=True):
        if is_cut:
            raise UserError(
                f'Beam "{beam.name}" enters where the image cuts through the body, so its depth is unknown. '
                "Use images that show the skin on that side, or beams fitted to the target."
            )
    return [patient.grid.image(dose) for dose in _sum_of_beams(patient, beams, _gray_per_unit, progress or Progress())]


def _sum_of_beams(
    patient: Patient, beams: Sequence[Beam], output: Callable[[int], float], progress: Progress
) -> np.ndarray:
    jobs = [(beam, segments, output(beam.energy)) for beam in beams for segments in _by_direction(beam, 3)]

    def add_up(part: int) -> np.ndarray:
        doses = np.zeros((len(patient.densities), *patient.grid.shape), np.float32)
        for beam, segments, scale in jobs[part::_SUMS]:
            fan = Fan(patient, beam, segments, _SCATTER_MM)
            fan.fluence *= scale
            for density, dose in zip(patient.densities, doses, strict=True):
                fan.add_dose(fan.trace(density), beam.energy, patient, dose)
            progress.advance(1 / len(jobs))
        return doses

    return np.sum(parallel_map(add_up, range(min(_SUMS, len(jobs)))), axis=0)


def _by_direction(beam: Beam, degrees: float) -> list[list[Segment]]:
    groups = defaultdict(list)
    for one in beam.segments:
        groups[one.isocentre, *(angle // degrees for angle in (one.gantry, one.collimator, one.couch))].append(one)
    return list(groups.values())


def square_field(energy: int, side: float, isocentre: tuple[float, ...], gantry: float = 0) -> Beam:
    jaws = tuple(Leaves.jaws(along_x, -side / 2, side / 2) for along_x in (True, False))
    return Beam(f"{side:g} mm square", energy, [Segment(1, gantry, 0, 0, isocentre, jaws)])


@cache
def _gray_per_unit(energy: int) -> float:
    """With the surface of a water tank at the isocentre."""
    grid = Grid.centred((80, 40, 80), [DOSE_MM] * 3)
    tank = Patient.of([grid.image(np.ones(grid.shape, np.float32))])
    return 0.01 / float(_sum_of_beams(tank, [square_field(energy, 100, (0, -50, 0))], lambda _: 1, Progress()).max())
