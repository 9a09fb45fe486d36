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


@dataclass(frozen=True)
class MaskStructure:
    name: str
    mask: sitk.Image
    colour: Colour | None = None
    origin: Origin = field(default_factory=Origin)

    @property
    def frame_of_reference(self) -> str:
        return self.origin.frame_of_reference

    def on(self, grid: Grid, transform: sitk.Transform | None = None) -> sitk.Image:
        return resample(self.mask, grid, 0, transform, nearest=True)


@dataclass(frozen=True)
class ContourStructure:
    """Each plane's outlines stand for a slab, which reaches halfway to the neighbouring slices."""

    name: str
    axes: np.ndarray  # Columns: two directions in the planes, and their normal.
    heights: np.ndarray  # Of the planes along the normal, rising.
    slabs: np.ndarray  # (planes, 2): where each slab starts and ends.
    outlines: list[list[np.ndarray]]  # For each plane, (n, 2) millimetres along the first two axes.
    colour: Colour | None = None
    origin: Origin = field(default_factory=Origin)

    @property
    def frame_of_reference(self) -> str:
        return self.origin.frame_of_reference

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest corner, along the structure's own axes."""
        points = np.concatenate([outline for plane in self.outlines for outline in plane])
        return np.array([*points.min(axis=0), self.slabs[0, 0]]), np.array([*points.max(axis=0), self.slabs[-1, 1]])

    def own_grid(self, step: float = 1.0) -> Grid:
        """Around the contours, with a slice for each of their planes if those are evenly spaced."""
        low, high = self.bounds()
        spacing = np.array([step, step, max(np.diff(self.slabs).min(), 0.2)])
        size = np.rint((high - low) / spacing).astype(int) + 2
        return Grid(size, spacing, self.axes @ ((low + high) / 2 - (size - 1) * spacing / 2), self.axes)

    def on(self, grid: Grid, transform: sitk.Transform | None = None) -> sitk.Image:
        if transform is not None or np.abs(grid.direction - self.axes).max() > 1e-4:
            return resample(self.on(self.own_grid(max(grid.spacing.min() / 2, 0.4))), grid, 0, transform, nearest=True)
        origin, mask = grid.origin @ self.axes, np.zeros(grid.shape, bool)
        for z, height in enumerate(origin[2] + grid.spacing[2] * np.arange(len(mask))):
            plane = np.searchsorted(self.slabs[:, 0], height, "right") - 1
            if plane >= 0 and height < self.slabs[plane, 1]:
                mask[z] = fill(
                    [(outline - origin[:2]) / grid.spacing[:2] for outline in self.outlines[plane]], mask.shape[1:]
                )
        return grid.image(mask)


Structure: TypeAlias = MaskStructure | ContourStructure


def origins_of(structures: Iterable[Structure]) -> dict[str, Origin]:
    """The structures' origins, by what a message should call them."""
    origins: dict[str, Origin] = {}
    for structure in structures:
        name = f'structure "{structure.name}"'
        if origins.setdefault(name, structure.origin) != structure.origin:  # Two structures may share a name.
            origins[f"{name} ({len(origins) + 1})"] = structure.origin
    return origins


def find_structure(structures: Sequence[Structure], name: str) -> Structure:
    """The one structure that has this name or, failing that, has it in another letter case.

    Raises:
        UserError: There is none, or there are several.
    """
    found = [one for one in structures if one.name == name]
    if not found:
        found = [one for one in structures if one.name.lower() == name.lower()]
    if len(found) != 1:
        names = ", ".join(one.name for one in structures) or "none"
        raise UserError(f'{len(found)} structures are called "{name}". There are: {names}.')
    return found[0]
