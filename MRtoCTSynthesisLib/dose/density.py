"""From CT numbers to electron density, relative to water."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.errors import UserError
from ..io.tables import read_table


@dataclass(frozen=True)
class DensityTable:
    """Linear between its points, and level beyond them. The default is a nominal curve, not any one scanner's."""

    hu: tuple[float, ...] = (-1000, -100, 0, 100, 1000, 3000)
    density: tuple[float, ...] = (0, 0.93, 1, 1.08, 1.56, 2.65)

    def __call__(self, hu: np.ndarray) -> np.ndarray:
        return np.interp(hu, self.hu, self.density).astype(np.float32)

    def __str__(self) -> str:
        return ", ".join(f"{hu:g} HU: {density:g}" for hu, density in zip(self.hu, self.density, strict=True))


def read_density_table(path: str | Path) -> DensityTable:
    points: dict[float, float] = {}
    for row in read_table(Path(path), ("hu", "density")):
        hu, density = row.number("hu"), row.number("density")
        if not 0 <= density <= 25 or points.setdefault(hu, density) != density:
            raise row.fault(f"{hu:g} HU needs one density, from 0 to 25 and relative to water, and has {density:g}.")
    table = DensityTable(*zip(*sorted(points.items()), strict=True))
    air, water = table(np.array([-1000, 0]))
    # This also catches 1.000 or 1,000 that was meant as a thousand.
    if air > 0.1 or not 0.9 < water < 1.1 or table.hu[-1] < 100 or (np.diff(table.density) < 0).any():
        raise UserError(
            f"{path} must rise from about 0 at -1000 HU, through about 1 at 0 HU, into bone. It reads as {table}. "
            "Write the numbers without thousands separators."
        )
    return table
