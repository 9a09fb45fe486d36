"""From CT numbers to electron density, relative to water."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.errors import UserError
from ..core.geometry import AIR_HU
from ..io.tables import read_table

# What a user's table must be like to be believed.
_HIGHEST_DENSITY = 25  # Above that of any metal.
_HIGHEST_AIR_DENSITY = 0.1
_WATER_DENSITIES = (0.9, 1.1)
_LEAST_LAST_HU = 100  # The table must reach into bone.


@dataclass(frozen=True)
class DensityTable:
    """A CT calibration curve: linear between its points, and level beyond them.

    The default is a nominal curve, not that of any one scanner.

    Attributes:
        hu: Rising CT numbers.
        density: The electron density at each, relative to water.

    Example:
        >>> DensityTable()(np.array([-1000, 0])).tolist()
        [0.0, 1.0]
    """

    hu: tuple[float, ...] = (-1000, -100, 0, 100, 1000, 3000)
    density: tuple[float, ...] = (0, 0.93, 1, 1.08, 1.56, 2.65)

    def __call__(self, hu: np.ndarray) -> np.ndarray:
        """The float32 densities of CT numbers."""
        return np.interp(hu, self.hu, self.density).astype(np.float32)

    def __str__(self) -> str:
        return ", ".join(f"{hu:g} HU: {density:g}" for hu, density in zip(self.hu, self.density, strict=True))


def read_density_table(path: str | Path) -> DensityTable:
    """Read a calibration curve.

    Args:
        path: A CSV file with the columns `hu` and `density`. Its rows may come in any order.

    Raises:
        UserError: A row is faulty, or the curve does not rise from air through water into bone.
    """
    density_at: dict[float, float] = {}
    for row in read_table(Path(path), ("hu", "density")):
        hu = row.number("hu")
        density = row.number("density")
        contradicts = hu in density_at and density_at[hu] != density
        if contradicts or not 0 <= density <= _HIGHEST_DENSITY:
            raise row.fault(
                f"{hu:g} HU needs one density, from 0 to {_HIGHEST_DENSITY} and relative to water, and has {density:g}."
            )
        density_at[hu] = density
    table = DensityTable(*zip(*sorted(density_at.items()), strict=True))
    if not _is_plausible(table):
        raise UserError(
            f"{path} must rise from about 0 at -1000 HU, through about 1 at 0 HU, into bone. It reads as {table}. "
            "Write the numbers without thousands separators."
        )
    return table


def _is_plausible(table: DensityTable) -> bool:
    """This also catches 1.000 or 1,000 that was meant as a thousand."""
    air, water = table(np.array([AIR_HU, 0]))
    least_water, most_water = _WATER_DENSITIES
    never_falls = (np.diff(table.density) >= 0).all()
    reaches_bone = table.hu[-1] >= _LEAST_LAST_HU
    return bool(air <= _HIGHEST_AIR_DENSITY and least_water < water < most_water and reaches_bone and never_falls)
