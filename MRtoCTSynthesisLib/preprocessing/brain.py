"""Finding the brain in an MR, with or without the skull."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.errors import UserError
from ..core.geometry import Grid, resample, shrink, voxels_of
from .body import fill_slices, tissue_mask

_CELL_MM = 2.2  # The search runs on blocks of voxels that are at most this wide.
_CORE_MM = 28.0  # Deeper than any scalp and skull: what lies this far below the skin is the head's core.
_SCALP_MM = 8.0  # Nothing this close to the skin of a whole head is brain.
_FAT_MM = 0.7 * _CORE_MM  # Down to this depth, what is bright is taken for fat or a rim of CSF.
_BRIDGE_MM = 6.0  # Half the width of what may join the brain to the scalp.
_LARGEST_BRAIN_CC = 2200  # A larger body is a whole head.

# Intensities, relative to the median of the core.
_BACKGROUND = 0.25  # Darker is air.
_DARK = 0.6  # Darker is not taken for brain, and may be skull.
_BRIGHT = 1.4  # Brighter is not taken for brain near the surface.

# The skull is looked for in overlapping layers under the surface.
_LAYER_DEPTHS_MM = range(0, 21, 2)
_LAYER_THICKNESS_MM = 3
_LAYER_PERCENTILE = 25  # A layer is judged by its darker part.
_SCALP_OVER_SKULL = 1.25  # A layer above the skull is more than this many times as bright.


def find_brain(image: sitk.Image) -> np.ndarray:
    """Find the brain in an MR of the head.

    In a skull-stripped scan it is all of the tissue. In a whole head it is what resembles the head's core and is joined
    to it by more than a thin bridge.

    Args:
        image: The MR, in axial order.

    Returns:
        A boolean array of the image's shape.

    Raises:
        UserError: If the body in the image is too thin to be a head, or has no signal at its core.
    """
    tissue = tissue_mask(image)
    coarse = shrink(sitk.Cast(image, sitk.sitkFloat32), _CELL_MM)
    grid = Grid.of(coarse)
    values = voxels_of(coarse)
    below_skin = _depth(voxels_of(resample(tissue, grid, nearest=True)), grid)
    core = values[below_skin > _CORE_MM]
    core_level = np.median(core) if core.size else 0
    if core_level <= 0:
        raise UserError("No brain was found in the MR. This step is for scans of the head.")
    if _is_skull_stripped(values, core_level, below_skin, grid):
        return voxels_of(tissue) > 0
    brain = _brain_in_head(values, core_level, below_skin, grid)
    return voxels_of(resample(grid.image(brain), Grid.of(image), None, nearest=True)) > 0


def _depth(mask: np.ndarray, grid: Grid) -> np.ndarray:
    """Millimetres from each voxel of the mask to the nearest voxel outside it."""
    return ndimage.distance_transform_edt(mask, grid.spacing[::-1])


def _is_skull_stripped(values: np.ndarray, core_level: float, below_skin: np.ndarray, grid: Grid) -> bool:
    """Whether the body is small enough to be a brain, and has no dark layer under a brighter one."""
    if np.count_nonzero(below_skin) * grid.voxel_cc >= _LARGEST_BRAIN_CC:
        return False
    # The layers need an outline that follows the surface more closely than the body's mask does.
    with_signal = (values > _BACKGROUND * core_level) & (below_skin > 0)
    outline = fill_slices(ndimage.grey_closing(with_signal, (1, 5, 5)))
    levels = _layer_levels(values / core_level, _depth(outline, grid))
    brightest_above = np.maximum.accumulate(levels)
    is_skull = (levels < _DARK) & (_SCALP_OVER_SKULL * levels < brightest_above)
    return not is_skull.any()


def _layer_levels(values: np.ndarray, below_surface: np.ndarray) -> np.ndarray:
    """The intensity of each layer, from the surface inwards."""
    levels = []
    for top in _LAYER_DEPTHS_MM:
        layer = values[(below_surface > top) & (below_surface <= top + _LAYER_THICKNESS_MM)]
        if layer.size:
            levels.append(np.percentile(layer, _LAYER_PERCENTILE))
    return np.array(levels)


def _brain_in_head(values: np.ndarray, core_level: float, below_skin: np.ndarray, grid: Grid) -> np.ndarray:
    # Leaving out the scalp's fat, or a rim of bright CSF, helps to part the brain from the scalp.
    not_fat = (values < _BRIGHT * core_level) | (below_skin > _FAT_MM)
    like_brain = (values > _DARK * core_level) & not_fat & (below_skin > _SCALP_MM)
    in_core = below_skin > _CORE_MM
    eroded = _depth(like_brain | in_core, grid) > _BRIDGE_MM
    pieces, _ = ndimage.label(eroded)
    piece_sizes = np.bincount(pieces.ravel(), minlength=2)[1:]
    largest_piece = pieces == 1 + np.argmax(piece_sizes)
    # Growing it back too far and then shrinking it closes the sulci.
    dilated = _depth(~largest_piece, grid) < 2 * _BRIDGE_MM
    return fill_slices(_depth(dilated, grid) > _BRIDGE_MM + 1)
