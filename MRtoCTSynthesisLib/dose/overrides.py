"""From CT numbers to the densities that the engine calculates on, with the user's overrides."""

from collections.abc import Mapping, Sequence

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import Grid, shrink, voxels_of
from ..core.structures import Structure, find_structure
from .density import DensityTable
from .patient import DOSE_MM
from .transport import UNKNOWN

_HIGHEST_DENSITY = 25  # Relative to water. No metal is denser.
_SURELY_UNKNOWN = 1e4 * UNKNOWN  # So far below zero that a blend with any tissue is unknown too, and a cut stays sharp.


def density_image(
    ct: sitk.Image,
    known: np.ndarray,
    table: DensityTable,
    structures: Sequence[Structure],
    overrides: Mapping[str, float],
) -> sitk.Image:
    """Densities relative to water, on voxels no finer than the engine needs.

    Args:
        ct: In HU.
        known: The voxels that have data. No beam may pass through the others.
        table: From HU to density.
        structures: Those that `overrides` may name.
        overrides: A density for all of a structure, by its name.

    Raises:
        UserError: An override names no structure, or is no possible density.
    """
    grid = Grid.of(ct)
    density = table(voxels_of(ct))
    for name, value in overrides.items():
        if not 0 <= value <= _HIGHEST_DENSITY:
            raise UserError(
                f'The density of "{name}" must be from 0 to {_HIGHEST_DENSITY}, relative to water, not {value:g}.'
            )
        inside = voxels_of(find_structure(structures, name).on(grid)) > 0
        density[inside] = value
    density[~known] = _SURELY_UNKNOWN
    return shrink(grid.image(density), DOSE_MM)
