"""Two images at one level of a resolution pyramid, ready for mutual information."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.geometry import AIR_HU, Grid, apply, in_axial_order, shrink, voxels_of
from ..preprocessing.body import CELL_MM, find_body
from ..preprocessing.couch import coarse_ct_body
from ..preprocessing.hounsfield import looks_like_ct
from .pyramid import shrink_for_level
from .similarity import BINS, mutual_information

FINEST_MM = 1.0
_MOST_VOXELS = 2e7  # A larger image starts at twice the finest spacing.
_BLUR_VOXELS = 0.6  # The sigma of the Gaussian on every level but the finest.

# A CT's bins are linear between these knots. Most go to fat and muscle, where an MR has its detail.
_KNOT_HU = (-400, -150, 100, 300, 1000)
_KNOT_BINS = (0, 7, 22, 27, BINS - 1)
_BONE_BIN = 26  # 260 HU.
_MR_TOP_PERCENTILE = 99  # Of the voxels above the mean. It goes to the last bin.

_SAMPLES = 120_000  # The most that a level can ask for.
_AROUND_BODY_CELLS = 1.5  # Samples reach at least this far into the air, so that they take in the skin's edge.
_EDGE_PERCENTILE = 80  # A cell with this much contrast is a full edge, and weighs 1 more than a flat cell.
_FLAT_WEIGHT = 0.3


class Resolution(NamedTuple):
    """How finely a level of the pyramid looks.

    Attributes:
        spacing_mm: Voxels are averaged into blocks of up to this width.
        samples: The number of points at which the images are compared.
    """

    spacing_mm: float
    samples: int


class Information(NamedTuple):
    """Mutual information with its gradients.

    Attributes:
        value: In nats.
        matrix_gradient: 3 x 4, with respect to the first three rows of the matrix.
        point_gradients: (n, 3), with respect to each sample's x, y, z index in the moving volume.
    """

    value: float
    matrix_gradient: np.ndarray
    point_gradients: np.ndarray


@dataclass(frozen=True)
class Level:
    """Samples of the fixed image, and the moving volume. A `matrix` is 4 x 4, and takes fixed points to moving ones.

    Attributes:
        points: (n, 3) positions of the samples, in mm.
        fixed_bins: (n,) the fixed image's bin at each.
        moving: The z, y, x moving volume, in units of bins.
        grid: The grid of `moving`.
    """

    points: np.ndarray
    fixed_bins: np.ndarray
    moving: np.ndarray
    grid: Grid

    def overlapping(self, matrix: np.ndarray) -> "Level":
        """Only the samples that fall inside the moving image. Fixing them for a whole fit keeps its cost smooth."""
        indices = self.grid.indices(apply(matrix, self.points))
        inside = ((indices > -0.5) & (indices < self.grid.size - 0.5)).all(axis=1)
        return replace(self, points=self.points[inside], fixed_bins=self.fixed_bins[inside])

    def information(self, matrix: np.ndarray, points: np.ndarray | None = None) -> Information:
        """The mutual information under `matrix`. `points` are the samples' positions after a deformation, if any."""
        if points is None:
            points = self.points
        moving_to_index = self.grid.to_index
        fixed_to_index = (moving_to_index @ matrix)[:3]
        moving_values = np.empty(len(points))
        point_gradients = np.empty_like(points)
        index_gradient = np.zeros((3, 4))
        value = mutual_information(
            self.moving, points, self.fixed_bins, fixed_to_index, moving_values, point_gradients, index_gradient
        )
        return Information(value, moving_to_index[:3, :3].T @ index_gradient, point_gradients)


class Pair:
    """A fixed and a moving image, from which the levels are made. Its length is the number of samples.

    Attributes:
        fixed_grid: The fixed image's grid at the finest level.
        moving_is_ct: Whether the moving image is in HU.
    """

    def __init__(self, fixed: sitk.Image, moving: sitk.Image) -> None:
        fixed = _at_finest_level(fixed)
        moving = _at_finest_level(moving)
        self.moving_is_ct = looks_like_ct(moving)
        self.fixed_grid = Grid.of(fixed)
        self._fixed = _in_bins(fixed)
        self._moving = _in_bins(moving)
        self._points = _sample_body(fixed)

    def __len__(self) -> int:
        return len(self._points)

    def level(self, resolution: Resolution) -> Level:
        """Both images shrunk and blurred to a resolution, with the fixed one read at the samples."""
        fixed = shrink_for_level(self._fixed, resolution.spacing_mm)
        moving = shrink_for_level(self._moving, resolution.spacing_mm)
        points = self._points[: resolution.samples]
        indices = Grid.of(fixed).indices(points)[:, ::-1]
        order = np.lexsort(indices.astype(int).T[::-1])  # In memory order, for the cache.
        blur = 0.0 if resolution.spacing_mm <= FINEST_MM else _BLUR_VOXELS
        values = ndimage.map_coordinates(_blurred(fixed, blur), indices[order].T, order=1, mode="nearest")
        return Level(points[order], np.rint(values).astype(np.uint8), _blurred(moving, blur), Grid.of(moving))

    def moving_bone(self, points: np.ndarray) -> np.ndarray:
        """Whether each of (n, 3) points of the moving image is in bone. None is, unless that image is a CT."""
        if not self.moving_is_ct:
            return np.zeros(len(points), bool)
        indices = Grid.of(self._moving).indices(points)[:, ::-1].T
        return ndimage.map_coordinates(voxels_of(self._moving), indices, order=0) > _BONE_BIN


def _at_finest_level(image: sitk.Image) -> sitk.Image:
    """float32 in axial order, with the background in the place of values that are not finite."""
    spacing = FINEST_MM if image.GetNumberOfPixels() < _MOST_VOXELS else 2 * FINEST_MM
    image = shrink_for_level(in_axial_order(image), spacing)
    voxels = voxels_of(image).astype(np.float32)
    finite = np.isfinite(voxels)
    if not finite.all():
        voxels[~finite] = AIR_HU if looks_like_ct(image) else 0
    return Grid.of(image).image(voxels)


def _blurred(image: sitk.Image, sigma_voxels: float) -> np.ndarray:
    return ndimage.gaussian_filter(voxels_of(image), sigma_voxels, mode="nearest", truncate=2)


def _in_bins(image: sitk.Image) -> sitk.Image:
    """The image with its values scaled to run from 0 to BINS - 1. They are not rounded."""
    voxels = voxels_of(image)
    if looks_like_ct(image):
        return Grid.of(image).image(np.interp(voxels, _KNOT_HU, _KNOT_BINS).astype(np.float32))
    subset = voxels[::2, ::2, ::2]
    low = float(subset.min())
    high = float(np.percentile(subset[subset >= subset.mean()], _MR_TOP_PERCENTILE))
    bins_per_unit = (BINS - 1) / max(high - low, 1e-20)
    return Grid.of(image).image(((voxels - low) * bins_per_unit).clip(0, BINS - 1))


def _sample_body(fixed: sitk.Image) -> np.ndarray:
    """(n, 3) points in the body and the air just around it, between the voxels' centres, in random order."""
    is_ct = looks_like_ct(fixed)
    cell_values = voxels_of(shrink(fixed, CELL_MM))
    body = coarse_ct_body(fixed) if is_ct else find_body([fixed])
    radii = np.ceil(CELL_MM * _AROUND_BODY_CELLS / np.array(body.GetSpacing()[::-1])).astype(int)
    near_body = ndimage.maximum_filter(voxels_of(body), 2 * radii + 1)
    if not is_ct:  # Exact zeros are padding, and their edge is not the skin.
        near_body &= cell_values != 0
    cells = np.argwhere(near_body)[:, ::-1]
    if not len(cells):
        return np.empty((0, 3))

    # Edges say where things are; the inside of a muscle does not.
    contrast = ndimage.morphological_gradient(cell_values, 3)[near_body > 0].astype(float)
    full_edge = max(np.percentile(contrast, _EDGE_PERCENTILE), 1e-20)
    weights = _FLAT_WEIGHT + np.minimum(contrast / full_edge, 1)
    rng = np.random.default_rng(0)
    chosen = cells[rng.choice(len(cells), _SAMPLES, p=weights / weights.sum())]
    within_cell = rng.uniform(-0.5, 0.5, (_SAMPLES, 3))
    return Grid.of(body).points(chosen + within_cell)
