"""Where the patient is, from the MR alone."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.geometry import Grid, in_axial_order, resample, shrink, voxels_of

CELL_MM = 4.2  # The outline is found on cells this wide: they average the noise away, and are few.
_BRIDGED_MM = 8  # Half the widest gap that is closed: dark bone at the edge of the image is still body.

# The level that tells tissue from background.
_MOST_SAMPLES = 100_000  # Percentiles are taken from at most this many cells.
_PEAK_PERCENTILE = 99.5
_SURELY_TISSUE = 0.1  # As a fraction of that peak.
_BRIGHT_PERCENTILE = 95  # Of the cells that are surely tissue.
_NOISE_PERCENTILE = 2
_ABOVE_NOISE = 3  # Tissue is this many times as bright as the noise.
# The level's range, as fractions of bright tissue. In an image without air the darkest cells are tissue, so the
# noise may raise the level only so far.
_LOWEST_LEVEL = 0.07
_HIGHEST_LEVEL = 0.15

# A part of a mask is a speck only if it is small by both measures.
_SPECK_CC = 20
_SPECK_RATIO = 20  # How many times smaller than the largest part it is.


def find_body(scans: Sequence[sitk.Image]) -> sitk.Image:
    """Find the body, with the bone and air that it encloses.

    Args:
        scans: MR images in axial order, on one grid. What any of them shows is tissue.

    Returns:
        A mask on cells of about CELL_MM. It is empty if the scans show nothing.
    """
    cells = [shrink(scan, CELL_MM) for scan in scans]
    grid = Grid.of(cells[0])
    tissue = np.any([_above_noise(voxels_of(image)) for image in cells], axis=0)
    tissue = without_specks(tissue, grid)
    window = window_in_slice(np.rint(_BRIDGED_MM / grid.spacing))
    dilated = ndimage.maximum_filter(tissue, window, mode="nearest")
    closed = ndimage.minimum_filter(dilated, window, mode="nearest")
    return grid.image(fill_slices(closed))


def tissue_mask(image: sitk.Image) -> sitk.Image:
    """The body on an MR's own grid, without what the MR has masked out with zeros or NaN."""
    axial = in_axial_order(image)
    grid = Grid.of(axial)
    voxels = np.nan_to_num(voxels_of(axial))
    coarse_body = find_body([grid.image(voxels)])
    body = voxels_of(resample(coarse_body, grid, outside=None, nearest=True)) > 0
    not_masked_out = fill_slices(voxels != 0)
    return resample(grid.image(body & not_masked_out), Grid.of(image), nearest=True)


def _above_noise(cells: np.ndarray) -> np.ndarray:
    positive = cells > 0
    signal = cells[positive]
    if not signal.size:
        return np.zeros(cells.shape, bool)
    stride = 1 + signal.size // _MOST_SAMPLES
    signal = signal[::stride]
    peak = np.percentile(signal, _PEAK_PERCENTILE)
    bright = np.percentile(signal[signal > _SURELY_TISSUE * peak], _BRIGHT_PERCENTILE)
    smoothed = ndimage.uniform_filter(cells, (1, 3, 3), np.float32)
    noise = np.percentile(smoothed[positive][::stride], _NOISE_PERCENTILE)
    level = np.clip(_ABOVE_NOISE * noise, _LOWEST_LEVEL * bright, _HIGHEST_LEVEL * bright)
    return np.asarray(cells > level)


def window_in_slice(radii: np.ndarray) -> np.ndarray:
    """The z, y, x size of a filter that reaches x, y, z `radii` whole voxels, but never into another slice."""
    window = 2 * radii[::-1].astype(int) + 1
    window[0] = 1
    return window


def without_specks(mask: np.ndarray, grid: Grid) -> np.ndarray:
    """Drop a mask's small parts, such as markers and ghosts, but keep a second leg or an arm."""
    labels, _ = ndimage.label(mask)
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0  # The background.
    least_size = min(sizes.max() / _SPECK_RATIO, _SPECK_CC / grid.voxel_cc)
    is_kept = sizes >= max(1, least_size)
    return np.asarray(is_kept[labels])


def fill_slices(mask: np.ndarray) -> np.ndarray:
    """Fill whatever each slice of a boolean z, y, x mask encloses."""
    neighbours_in_slice = np.zeros((3, 3, 3), bool)
    neighbours_in_slice[1] = ndimage.generate_binary_structure(2, 1)
    labels, count = ndimage.label(~mask, neighbours_in_slice)
    enclosed = np.ones(count + 1, bool)
    for edge in (labels[:, 0], labels[:, -1], labels[:, :, 0], labels[:, :, -1]):
        enclosed[edge] = False
    return np.asarray(mask | enclosed[labels])


def with_margin(body: sitk.Image, grid: Grid) -> sitk.Image:
    """The body and one cell around it, which takes in the skin's partial volume.

    Args:
        body: A mask on coarse cells.
        grid: The grid that was shrunk to make those cells.

    Returns:
        A mask on `grid`.
    """
    mask = ndimage.maximum_filter(voxels_of(body), 3)
    voxels_per_cell = np.rint(np.array(body.GetSpacing()) / grid.spacing).astype(int)[::-1]
    for axis in (2, 1, 0):
        cell_of_voxel = np.arange(grid.shape[axis]) // voxels_per_cell[axis]
        last_cell = mask.shape[axis] - 1  # It also serves the voxels that were too few for a cell of their own.
        mask = mask.take(np.minimum(cell_of_voxel, last_cell), axis)
    return grid.image(mask)
