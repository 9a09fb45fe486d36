"""Named regions of a patient: organs, targets, segments. Each is a mask or a stack of contours."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from .contours import fill
from .errors import UserError
from .geometry import Grid, resample
from .origin import Origin

Colour: TypeAlias = tuple[float, ...]  # Red, green and blue, from 0 to 1.

_SAME_AXES_TOLERANCE = 1e-4  # Of the direction cosines.
# The finest spacings at which contours are drawn into a grid of their own, which bound its size.
_FINEST_PIXEL_MM = 0.4
_FINEST_SLICE_MM = 0.2


@dataclass(frozen=True)
class MaskStructure:
    """A structure that is given as voxels.

    Attributes:
        name: What tables and messages call it.
        mask: 1 inside the structure and 0 outside, on any grid.
        colour: For drawing it, if it has one.
        origin: Whose it is, and what it was drawn on.
    """

    name: str
    mask: sitk.Image
    colour: Colour | None = None
    origin: Origin = field(default_factory=Origin)

    def on(self, grid: Grid, transform: sitk.Transform | None = None) -> sitk.Image:
        """The structure as a mask on a grid. A `transform` takes the grid's points to the structure's."""
        return resample(self.mask, grid, 0, transform, nearest=True)


@dataclass(frozen=True)
class ContourStructure:
    """A structure that is given as closed contours in parallel planes.

    Each plane's outlines stand for a slab, which reaches halfway to the neighbouring slices.

    Attributes:
        name: What tables and messages call it.
        axes: 3 x 3, whose columns are two directions in the planes and their normal, in LPS.
        heights: Of the planes along the normal, in millimetres, rising.
        slabs: (planes, 2) heights at which each slab starts and ends.
        outlines: For each plane its outlines, as (n, 2) millimetres along the first two axes. One in another is a hole.
        colour: For drawing it, if it has one.
        origin: Whose it is, and what it was drawn on.
    """

    name: str
    axes: np.ndarray
    heights: np.ndarray
    slabs: np.ndarray
    outlines: list[list[np.ndarray]]
    colour: Colour | None = None
    origin: Origin = field(default_factory=Origin)

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest corner of the box around the structure, in millimetres along its own axes."""
        points = np.concatenate([outline for plane in self.outlines for outline in plane])
        low = np.array([*points.min(axis=0), self.slabs[0, 0]])
        high = np.array([*points.max(axis=0), self.slabs[-1, 1]])
        return low, high

    def own_grid(self, step: float = 1.0) -> Grid:
        """A grid around the contours, with a slice for each of their planes if those are evenly spaced.

        Args:
            step: The size of a pixel within the planes, in millimetres.
        """
        low, high = self.bounds()
        thinnest_slab = np.diff(self.slabs).min()
        spacing = np.array([step, step, max(thinnest_slab, _FINEST_SLICE_MM)])
        size = np.rint((high - low) / spacing).astype(int) + 2  # With a voxel to spare on each side.
        centre = (low + high) / 2
        first_voxel = centre - (size - 1) * spacing / 2
        return Grid(size, spacing, self.axes @ first_voxel, self.axes)

    def on(self, grid: Grid, transform: sitk.Transform | None = None) -> sitk.Image:
        """The structure as a mask on a grid. A `transform` takes the grid's points to the structure's."""
        has_other_axes = np.abs(grid.direction - self.axes).max() > _SAME_AXES_TOLERANCE
        if transform is None and not has_other_axes:
            return self._filled(grid)
        # The slices would cut through the planes, so the contours are first filled on a finer grid of their own.
        pixel_mm = max(grid.spacing.min() / 2, _FINEST_PIXEL_MM)
        mask = self._filled(self.own_grid(pixel_mm))
        return resample(mask, grid, 0, transform, nearest=True)

    def _filled(self, grid: Grid) -> sitk.Image:
        """Fill each slice with the outlines of the slab that it lies in. The grid has the structure's axes."""
        first_voxel = grid.origin @ self.axes
        mask = np.zeros(grid.shape, bool)
        slice_heights = first_voxel[2] + grid.spacing[2] * np.arange(len(mask))
        slab_starts, slab_ends = self.slabs.T
        for z, height in enumerate(slice_heights):
            plane = np.searchsorted(slab_starts, height, "right") - 1
            if plane >= 0 and height < slab_ends[plane]:
                in_pixels = [(outline - first_voxel[:2]) / grid.spacing[:2] for outline in self.outlines[plane]]
                mask[z] = fill(in_pixels, mask.shape[1:])
        return grid.image(mask)


Structure: TypeAlias = MaskStructure | ContourStructure


def origins_of(structures: Iterable[Structure]) -> dict[str, Origin]:
    """The structures' origins, by what a message should call them."""
    origins: dict[str, Origin] = {}
    for structure in structures:
        name = f'structure "{structure.name}"'
        origins.setdefault(name, structure.origin)
        if origins[name] != structure.origin:  # Two structures may share a name.
            origins[f"{name} ({len(origins) + 1})"] = structure.origin
    return origins


def find_structure(structures: Sequence[Structure], name: str) -> Structure:
    """The one structure that has this name or, failing that, has it in another letter case.

    Raises:
        UserError: There is none, or there are several.
    """
    found = [structure for structure in structures if structure.name == name]
    if not found:
        found = [structure for structure in structures if structure.name.lower() == name.lower()]
    if len(found) != 1:
        names = ", ".join(structure.name for structure in structures) or "none"
        raise UserError(f'{len(found)} structures are called "{name}". There are: {names}.')
    return found[0]
