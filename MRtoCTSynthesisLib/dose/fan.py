"""The rays of a beam from one direction, and their way through the patient."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk

from ..core.beams import Beam, Segment
from ..core.errors import UserError
from ..core.geometry import Grid, apply, voxels_of
from . import transport
from .fluence import fluence_of, open_bounds
from .machine import BEAM_MODELS
from .patient import DOSE_MM, Patient

_NARROW_MARGIN_MM = 2 * DOSE_MM  # Around the openings: enough for their penumbra, but not for scatter.
_DEPTH_MARGIN_MM = 3 * DOSE_MM  # Before and behind the patient's outline.
# The whole patient must lie between these distances from the source, in units of the isocentre's distance.
_NEAREST = 0.2
_FARTHEST = 2
_CUT_DENSITY = 0.3  # An image whose edge is denser than this, relative to water, cuts through tissue there.


class Fan:
    """The rays of those segments of a beam that share a direction.

    Args:
        patient: Sets the depths that the rays span.
        beam: The beam that the segments belong to.
        segments: They share an isocentre. Their angles are averaged, weighted by monitor units.
        margin: How far the rays reach beyond the openings, in millimetres at the isocentre.

    Attributes:
        to_patient: 4 x 4, from the collimator's coordinates, which have the isocentre at zero and z to the source.
        rays: Where the rays are sampled.
        fluence: (y, x) float32: the monitor units along each ray.

    Raises:
        UserError: The isocentre is far from the patient.
    """

    def __init__(
        self, patient: Patient, beam: Beam, segments: Sequence[Segment], margin: float = _NARROW_MARGIN_MM
    ) -> None:
        self.to_patient = _collimator_to_patient(beam, segments)
        x_bounds, y_bounds = open_bounds(segments).T
        self.rays = transport.Rays(
            x=_ray_positions(x_bounds, margin),
            y=_ray_positions(y_bounds, margin),
            distances=_plane_distances(patient, beam, self.to_patient),
            source_distance=float(beam.source_distance),
            step=DOSE_MM,
        )
        self.fluence = fluence_of(segments, self.rays.x, self.rays.y).astype(np.float32)

    def trace(self, density: sitk.Image) -> np.ndarray:
        """Sample a density image along the rays, as (planes, y, x). See `transport.UNKNOWN` for points outside it."""
        traced = np.empty((len(self.rays.distances), *self.fluence.shape), np.float32)
        to_index = Grid.of(density).to_index @ self.to_patient
        transport.trace_density(voxels_of(density), to_index, self.rays, traced)
        return traced

    def cut_rays(self, patient: Patient) -> np.ndarray:
        """(y, x): the rays that enter any of the images straight into tissue, so that their depth is unknown."""
        is_cut = np.zeros(self.fluence.shape, bool)
        for density in patient.densities:
            traced = self.trace(density)
            first_inside = (traced >= 0).argmax(axis=0)
            at_entry = _in_planes(traced, first_inside)
            before_entry = _in_planes(traced, np.maximum(first_inside - 1, 0))
            edge_is_tissue = before_entry < transport.UNKNOWN - _CUT_DENSITY
            is_cut |= edge_is_tissue & (at_entry > _CUT_DENSITY)
        return is_cut

    def add_dose(self, density: sitk.Image, energy: int, patient: Patient, dose: np.ndarray) -> None:
        """Calculate the fan's dose in one density image.

        Args:
            density: One of the patient's images.
            energy: In MV.
            patient: Gives the dose grid, and the voxels that get a dose.
            dose: float32, on that grid. The dose is added to it, in the unit of `fluence`.
        """
        traced = self.trace(density)
        along_rays = np.zeros_like(traced)
        transport.deposit(traced, self.fluence, self._path_lengths(), self.rays, BEAM_MODELS[energy], along_rays)
        to_collimator = np.linalg.inv(patient.grid.to_index @ self.to_patient)
        transport.add_to_grid(along_rays, self.rays, to_collimator, patient.body, dose)

    def _path_lengths(self) -> np.ndarray:
        """(y, x): the millimetres from one plane to the next, which are more along a slanting ray."""
        off_axis_squared = self.rays.x**2 + self.rays.y[:, None] ** 2
        return (DOSE_MM * np.sqrt(1 + off_axis_squared / self.rays.source_distance**2)).astype(np.float32)


def _collimator_to_patient(beam: Beam, segments: Sequence[Segment]) -> np.ndarray:
    angles = [(segment.gantry, segment.collimator, segment.couch) for segment in segments]
    weights = [segment.monitor_units for segment in segments]
    matrix = np.eye(4)
    matrix[:3, :3] = beam.axes(*np.average(angles, axis=0, weights=weights))
    matrix[:3, 3] = segments[0].isocentre
    return matrix


def _ray_positions(bounds: np.ndarray, margin: float) -> np.ndarray:
    """The centres of the pixels that cover an interval and its margin. The beam's axis lies between two of them."""
    low, high = bounds / DOSE_MM
    margin_pixels = margin / DOSE_MM
    return DOSE_MM * (np.arange(np.floor(low - margin_pixels), np.ceil(high + margin_pixels)) + 0.5)


def _plane_distances(patient: Patient, beam: Beam, to_patient: np.ndarray) -> np.ndarray:
    """The distances from the source of planes that span the patient."""
    towards_source = apply(np.linalg.inv(to_patient), patient.outline)[:, 2]
    from_source = beam.source_distance - towards_source
    nearest = from_source.min()
    farthest = from_source.max()
    if nearest < _NEAREST * beam.source_distance or farthest > _FARTHEST * beam.source_distance:
        raise UserError(f'The isocentre of beam "{beam.name}" is far from the patient. Is the plan for these images?')
    return np.arange(nearest - _DEPTH_MARGIN_MM, farthest + _DEPTH_MARGIN_MM, DOSE_MM)


def _in_planes(traced: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """(y, x): each ray's value in a plane of its own."""
    return np.take_along_axis(traced, planes[None], axis=0)[0]
