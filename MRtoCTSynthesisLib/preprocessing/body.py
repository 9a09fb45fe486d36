"""Where the patient is, from the MR alone."""

from collections.abc import Sequence

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.geometry import Grid, in_axial_order, resample, shrink, voxels_of

CELL_MM = 4.2  # The outline is found on cells this wide: they average the noise away, and are few.
_BRIDGED_MM = 8  # Half the widest gap that is closed: dark bone at the edge of the image is still body.


def find_body(scans: Sequence[sitk.Image]) -> sitk.Image:
    """A coarse mask of the body, with the bone and air that it encloses. Empty if the scans show nothing."""
    cells = [shrink(scan, CELL_MM) for scan in scans]
    grid = Grid.of(cells[0])
    tissue = without_specks(np.any([_above_noise(voxels_of(image)) for image in cells], axis=0), grid)
    window = 2 * np.rint(_BRIDGED_MM / grid.spacing[::-1]).astype(int) + 1
    window[0] = 1
    grown = ndimage.maximum_filter(tissue, window, mode="nearest")
    return grid.image(fill_slices(ndimage.minimum_filter(grown, window, mode="nearest")))


def tissue_mask(image: sitk.Image) -> sitk.Image:
    """The body on the image's own grid, without what the image has masked out."""
    axial = in_axial_order(image)
    grid, voxels = Grid.of(axial), np.nan_to_num(voxels_of(axial))
    body = voxels_of(resample(find_body([grid.image(voxels)]), grid, None, nearest=True)) > 0
    return resample(grid.image(body & fill_slices(voxels != 0)), Grid.of(image), nearest=True)


def _above_noise(values: np.ndarray) -> np.ndarray:
    signal = values[values > 0]
    if not signal.size:
        return np.zeros(values.shape, bool)
    some = slice(None, None, 1 + signal.size // 100_000)
    signal = signal[some]
    bright = np.percentile(signal[signal > 0.1 * np.percentile(signal, 99.5)], 95)
    noise = np.percentile(ndimage.uniform_filter(values, (1, 3, 3), np.float32)[values > 0][some], 2)
    # In an image without air the darkest cells are tissue, so the noise may raise the level only so far.
    return np.asarray(values > np.clip(3 * noise, 0.07 * bright, 0.15 * bright))


def without_specks(mask: np.ndarray, grid: Grid) -> np.ndarray:
    """Drop markers and ghosts; keep a second leg or an arm."""
    labels, _ = ndimage.label(mask)
    sizes = np.bincount(labels.ravel())
    sizes[0] = 0
    return np.asarray((sizes >= max(1, min(sizes.max() / 20, 20 / grid.voxel_cc)))[labels])


def fill_slices(mask: np.ndarray) -> np.ndarray:
    """Fill whatever each slice encloses."""
    in_plane = np.zeros((3, 3, 3), bool)
    in_plane[1] = ndimage.generate_binary_structure(2, 1)
    labels, count = ndimage.label(~mask, in_plane)
    enclosed = np.ones(count + 1, bool)
    for edge in (labels[:, 0], labels[:, -1], labels[:, :, 0], labels[:, :, -1]):
        enclosed[edge] = False
    return np.asarray(mask | enclosed[labels])


def with_margin(body: sitk.Image, grid: Grid) -> sitk.Image:
    """The body and one cell around it, and so the skin's partial volume, on the grid that the cells came from."""
    cells = ndimage.maximum_filter(voxels_of(body), 3)
    widths = np.rint(np.array(body.GetSpacing()) / grid.spacing).astype(int)
    for axis in (2, 1, 0):
        nearest = np.minimum(np.arange(grid.shape[axis]) // widths[2 - axis], cells.shape[axis] - 1)
        cells = cells.take(nearest, axis)
    return grid.image(cells)
