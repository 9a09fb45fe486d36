"""Two images at one resolution, ready for mutual information."""

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.geometry import Grid, apply, in_axial_order, shrink, voxels_of
from ..preprocessing.body import CELL_MM, find_body
from ..preprocessing.couch import coarse_ct_body
from ..preprocessing.hounsfield import looks_like_ct
from .similarity import BINS, mutual_information

FINEST_MM = 1.0
_MOST_VOXELS = 2e7
# Most bins go to fat and muscle, where an MR has its detail.
_CT_BINS = ((-400, -150, 100, 300, 1000), (0, 7, 22, 27, BINS - 1))
_BONE_BIN = 26


@dataclass(frozen=True)
class Level:
    """Samples of the fixed image, and the moving volume. A matrix (4 x 4) takes fixed points to moving ones."""

    points: np.ndarray
    fixed_bins: np.ndarray
    moving: np.ndarray
    grid: Grid

    def overlapping(self, matrix: np.ndarray) -> "Level":
        """Only the samples that fall inside the moving image. Fixing them for a whole fit keeps its cost smooth."""
        indices = self.grid.indices(apply(matrix, self.points))
        inside = ((indices > -0.5) & (indices < self.grid.size - 0.5)).all(axis=1)
        return replace(self, points=self.points[inside], fixed_bins=self.fixed_bins[inside])

    def information(self, matrix: np.ndarray, points: np.ndarray | None = None) -> tuple[float, np.ndarray, np.ndarray]:
        """Mutual information, its slope along the matrix's first three rows, and along each point's moving index."""
        points = self.points if points is None else points
        by_point, by_matrix, to_index = np.empty_like(points), np.zeros((3, 4)), self.grid.to_index
        value = mutual_information(
            self.moving, points, self.fixed_bins, (to_index @ matrix)[:3], np.empty(len(points)), by_point, by_matrix
        )
        return value, to_index[:3, :3].T @ by_matrix, by_point


class Pair:
    def __init__(self, fixed: sitk.Image, moving: sitk.Image) -> None:
        fixed, moving = (_finest(image) for image in (fixed, moving))
        self.moving_is_ct = looks_like_ct(moving)
        self.fixed_grid = Grid.of(fixed)
        self._fixed, self._moving = _in_bins(fixed), _in_bins(moving)
        self._points = _sample_body(fixed)

    def __len__(self) -> int:
        return len(self._points)

    def level(self, spacing: float, samples: int) -> Level:
        fixed, moving = (
            shrink(image, np.minimum(spacing, Grid.of(image).extent / 4)) for image in (self._fixed, self._moving)
        )
        points = self._points[:samples]
        indices = Grid.of(fixed).indices(points)[:, ::-1]
        order = np.lexsort(indices.astype(int).T[::-1])  # In memory order, for the cache.
        blur = 0.0 if spacing <= FINEST_MM else 0.6
        values = ndimage.map_coordinates(_blurred(fixed, blur), indices[order].T, order=1, mode="nearest")
        return Level(points[order], np.rint(values).astype(np.uint8), _blurred(moving, blur), Grid.of(moving))

    def moving_bone(self, points: np.ndarray) -> np.ndarray:
        """Whether each moving point is in bone. Never, unless the moving image is a CT."""
        indices = Grid.of(self._moving).indices(points)[:, ::-1].T
        return (ndimage.map_coordinates(voxels_of(self._moving), indices, order=0) > _BONE_BIN) & self.moving_is_ct


def _finest(image: sitk.Image) -> sitk.Image:
    image = in_axial_order(image)
    spacing = FINEST_MM if image.GetNumberOfPixels() < _MOST_VOXELS else 2 * FINEST_MM
    image = shrink(image, np.minimum(spacing, Grid.of(image).extent / 4))
    voxels = voxels_of(image).astype(np.float32)
    finite = np.isfinite(voxels)
    return Grid.of(image).image(
        voxels if finite.all() else np.where(finite, voxels, -1000 * looks_like_ct(image)).astype("f4")
    )


def _blurred(image: sitk.Image, voxels: float) -> np.ndarray:
    return ndimage.gaussian_filter(voxels_of(image), voxels, mode="nearest", truncate=2)


def _in_bins(image: sitk.Image) -> sitk.Image:
    voxels = voxels_of(image)
    if looks_like_ct(image):
        return Grid.of(image).image(np.interp(voxels, *_CT_BINS).astype(np.float32))
    some = voxels[::2, ::2, ::2]
    low = float(some.min())
    high = float(np.percentile(some[some >= some.mean()], 99))
    return Grid.of(image).image(((voxels - low) * ((BINS - 1) / max(high - low, 1e-20))).clip(0, BINS - 1))


def _sample_body(fixed: sitk.Image, count: int = 120_000) -> np.ndarray:
    """Points in the body and the air just around it, off the voxels' lattice, in random order."""
    is_ct, coarse = looks_like_ct(fixed), voxels_of(shrink(fixed, CELL_MM))
    body = coarse_ct_body(fixed) if is_ct else find_body([fixed])
    near = ndimage.maximum_filter(
        voxels_of(body), 2 * np.ceil(CELL_MM * 1.5 / np.array(body.GetSpacing()[::-1])).astype(int) + 1
    )
    if not is_ct:  # Exact zeros are padding, and their edge is not the skin.
        near &= coarse != 0
    cells, rng = np.argwhere(near)[:, ::-1], np.random.default_rng(0)
    if not len(cells):
        return np.empty((0, 3))
    # Edges say where things are; the inside of a muscle does not.
    contrast = ndimage.morphological_gradient(coarse, 3)[near > 0].astype(float)
    weights = 0.3 + np.minimum(contrast / max(np.percentile(contrast, 80), 1e-20), 1)
    chosen = cells[rng.choice(len(cells), count, p=weights / weights.sum())]
    return Grid.of(body).points(chosen + rng.uniform(-0.5, 0.5, (count, 3)))
