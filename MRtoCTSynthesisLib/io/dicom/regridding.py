"""Resampling slices that do not lie on a regular grid.

A tilted gantry shifts each slice within its plane, and uneven spacing moves it along the normal.
"""

import numpy as np
from scipy import ndimage

from ...core.geometry import AIR_HU, Grid
from ...core.parallel import parallel_map
from ..limits import check_size
from .files import Series

_GAP_PERCENTILE = 25  # The new slice spacing is near this percentile of the gaps, which keeps thin slices' detail.
_FINEST_SPACING_MM = 0.5
# So that rounding errors in the positions neither add a row of pixels nor blur a slice that is not shifted.
_SHIFT_TOLERANCE_PIXELS = 0.01
_SHIFT_DECIMALS = 3


def on_regular_grid(series: Series, planes: np.ndarray, corners: np.ndarray, grid: Grid) -> tuple[np.ndarray, Grid]:
    """Interpolate slices linearly onto a regular grid that holds them all.

    Args:
        series: That the slices belong to. Outside them a CT is filled with air, and an MR with zero.
        planes: (slices, rows, columns), from the lowest up.
        corners: (slices, 3) continuous indices in `grid` of each slice's first pixel.
        grid: The grid that the slices would fill if they were regular.

    Returns:
        The voxels as float32, and their grid.

    Raises:
        UserError: The grid would be too large.
    """
    heights = corners[:, 2] * grid.spacing[2]  # Millimetres above the first slice.
    shifts = corners[:, :2]  # Pixels along x and y.
    lowest_shift = np.floor(shifts.min(axis=0) + _SHIFT_TOLERANCE_PIXELS)
    highest_shift = np.ceil(shifts.max(axis=0) - _SHIFT_TOLERANCE_PIXELS)
    regular = _enclosing_grid(grid, heights, lowest_shift, highest_shift)
    check_size(str(series), regular.size.tolist(), regular.spacing.tolist())
    outside = AIR_HU if series.modality == "CT" else 0

    def shifted_slice(index: int) -> np.ndarray:
        offset = (lowest_shift - shifts[index])[::-1].round(_SHIFT_DECIMALS)  # Arrays run y, x.
        return ndimage.affine_transform(
            planes[index],
            matrix=[1, 1],
            offset=offset,
            output_shape=regular.shape[1:],
            output=np.float32,
            order=1,
            mode="grid-constant",
            cval=outside,
        )

    def plane_at(height: float) -> np.ndarray:
        index = float(np.interp(height, heights, np.arange(len(heights))))
        below = min(int(index), len(heights) - 2)
        weight_above = index - below
        return (1 - weight_above) * shifted_slice(below) + weight_above * shifted_slice(below + 1)

    new_heights = np.linspace(0, heights[-1], regular.size[2])
    return np.stack(parallel_map(plane_at, new_heights)), regular


def _enclosing_grid(grid: Grid, heights: np.ndarray, lowest_shift: np.ndarray, highest_shift: np.ndarray) -> Grid:
    """Wide enough for every shifted slice, and evenly spaced from the first slice to the last."""
    depth = heights[-1]
    wanted_spacing = max(np.percentile(np.diff(heights), _GAP_PERCENTILE), _FINEST_SPACING_MM)
    slice_count = max(round(depth / wanted_spacing) + 1, 2)
    plane_size = grid.size[:2] + highest_shift - lowest_shift
    return Grid(
        size=np.array([*plane_size, slice_count], int),
        spacing=np.array([*grid.spacing[:2], depth / (slice_count - 1)]),
        origin=grid.points(np.array([*lowest_shift, 0])),
        direction=grid.direction,
    )
