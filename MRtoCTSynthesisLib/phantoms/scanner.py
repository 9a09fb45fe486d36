"""Painting tissues into a warped space, and imaging them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import SimpleITK as sitk

from ..core.geometry import AIR_HU, Grid

# T1-weighted signal and CT number. Bone and air are equally dark in the MR.
TISSUES = {
    "air": (0, AIR_HU),
    "bone": (0, 1200),
    "marrow": (620, 320),
    "fat": (1000, -100),
    "muscle": (380, 50),
    "fluid": (160, 8),
    "grey matter": (500, 40),
    "white matter": (700, 28),
    "gland": (450, 38),
}


@dataclass(frozen=True)
class Phantom:
    mr: sitk.Image
    ct: sitk.Image
    mask: sitk.Image
    structures: dict[str, sitk.Image] = field(default_factory=dict)


class Canvas:
    """Shapes are signed distances in millimetres, negative inside, in a space that each seed bends differently."""

    def __init__(self, extent: Sequence[float], spacing: Sequence[float], seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.grid = Grid.centred(np.rint(np.divide(extent, spacing)).astype(int), spacing)
        indices = np.indices(self.grid.shape, sparse=True)[::-1]
        self._axes = [
            (index * step + start).astype(np.float32)
            for index, step, start in zip(indices, self.grid.spacing, self.grid.origin, strict=True)
        ]
        self.x, self.y, self.z = (
            axis * self.rng.uniform(0.95, 1.08) + self.rng.uniform(-3, 3) + 2.5 * self.waves(160) for axis in self._axes
        )
        self._signal = np.zeros(self.grid.shape, np.float32)
        self._hu = np.full(self.grid.shape, AIR_HU, np.float32)

    def waves(self, length: float) -> np.ndarray:
        """A smooth random field between -1 and 1."""
        first, second = (
            [
                np.cos(axis * (self.rng.uniform(0.6, 1.4) * 2 * np.pi / length) + self.rng.uniform(0, 7))
                for axis in self._axes
            ]
            for _ in range(2)
        )
        return np.asarray((first[0] * first[1] * first[2] + second[0] * second[1] * second[2]) / 2)

    def ellipsoid(self, centre: Sequence[float], radii: Sequence[float], vary: float = 0.1) -> np.ndarray:
        scale = self.rng.uniform(1 - vary, 1 + vary, 3) * radii
        parts = [(axis - at) / r for axis, at, r in zip((self.x, self.y, self.z), centre, scale.tolist(), strict=True)]
        level = np.sqrt(sum(part * part for part in parts)) + 1e-6
        slope = np.sqrt(sum((part / r) ** 2 for part, r in zip(parts, scale.tolist(), strict=True))) + 1e-9
        return np.asarray((level - 1) * level / slope)

    def paint(self, tissue: str, distance: np.ndarray) -> None:
        share = np.clip(0.5 - distance / float(self.grid.spacing.mean()), 0, 1)
        signal, hu = TISSUES[tissue]
        self._signal += share * (signal - self._signal)
        self._hu += share * (hu - self._hu)

    def paint_bone(self, distance: np.ndarray, cortex: float) -> None:
        self.paint("bone", distance)
        self.paint("marrow", distance + cortex)

    def scan(self, skin: np.ndarray, structures: dict[str, np.ndarray]) -> Phantom:
        def noise(deviation: float) -> np.ndarray:
            return deviation * self.rng.standard_normal(self.grid.shape, np.float32)

        level = self.rng.uniform(12, 28)
        biased = self._signal * np.exp(self.rng.uniform(0.1, 0.25) * self.waves(450))
        mr = np.hypot(biased + noise(level), noise(level)) * self.rng.uniform(0.5, 2)
        ct = np.maximum(self._hu + noise(8), -1024)
        images = [self.grid.image(np.rint(values).astype(np.int16)) for values in (mr, ct)]
        masks = {name: self.grid.image(distance < 0) for name, distance in structures.items()}
        return Phantom(images[0], images[1], self.grid.image(skin < 4), masks)
