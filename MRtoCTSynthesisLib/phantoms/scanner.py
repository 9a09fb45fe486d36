"""Painting tissues into a warped space, and imaging them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from ..core.geometry import AIR_HU, Grid


class Tissue(NamedTuple):
    """How a tissue looks.

    Attributes:
        signal: In a T1-weighted MR, with fat at 1000.
        hu: In a CT.
    """

    signal: int
    hu: int


# Bone and air are equally dark in the MR.
TISSUES = {
    "air": Tissue(0, AIR_HU),
    "bone": Tissue(0, 1200),
    "marrow": Tissue(620, 320),
    "fat": Tissue(1000, -100),
    "muscle": Tissue(380, 50),
    "fluid": Tissue(160, 8),
    "grey matter": Tissue(500, 40),
    "white matter": Tissue(700, 28),
    "gland": Tissue(450, 38),
}

# How patients differ. A pair of numbers is the range of a uniform draw.
_AXIS_SCALE = (0.95, 1.08)
_AXIS_SHIFT_MM = (-3, 3)
_WARP_MM = 2.5
_WARP_WAVELENGTH_MM = 160
_FREQUENCY_FACTOR = (0.6, 1.4)
_PHASE_RADIANS = (0, 7)

# How scans differ.
_MR_NOISE = (12, 28)  # The standard deviation, on the scale of Tissue.signal.
_MR_GAIN = (0.5, 2)
_BIAS_AMPLITUDE = (0.1, 0.25)  # In log intensity.
_BIAS_WAVELENGTH_MM = 450
_CT_NOISE_HU = 8
_LOWEST_HU = -1024
_MASK_MARGIN_MM = 4


@dataclass(frozen=True)
class Phantom:
    """A generated patient. All images share one grid.

    Attributes:
        mr: A T1-weighted MR with noise and a bias field, as int16.
        ct: The CT in HU, as int16.
        mask: The body and a few millimetres around it.
        structures: A mask of each organ, by name.
    """

    mr: sitk.Image
    ct: sitk.Image
    mask: sitk.Image
    structures: dict[str, sitk.Image] = field(default_factory=dict)


class Canvas:
    """A volume of air to paint tissues into, in a space that each seed bends differently.

    A shape is an array of signed distances to its surface in mm, negative inside. So `shape + 3` is the shape
    shrunk by 3 mm, `np.minimum` joins two shapes, and `np.maximum` keeps what they share.

    Args:
        extent: The size along x, y and z, in mm.
        spacing: The voxel size along x, y and z, in mm.
        seed: The same seed, with the same calls in the same order, gives the same patient.

    Attributes:
        grid: The grid of all arrays, centred on (0, 0, 0).
        rng: The source of all randomness.
    """

    def __init__(self, extent: Sequence[float], spacing: Sequence[float], seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.grid = Grid.centred(np.rint(np.divide(extent, spacing)).astype(int), spacing)
        indices = np.indices(self.grid.shape, sparse=True)[::-1]
        # The x, y and z coordinate of each voxel, in mm.
        self._axes = [
            (index * step + start).astype(np.float32)
            for index, step, start in zip(indices, self.grid.spacing, self.grid.origin, strict=True)
        ]
        self._warped_axes = [self._warped(axis) for axis in self._axes]
        self._signal = np.zeros(self.grid.shape, np.float32)
        self._hu = np.full(self.grid.shape, AIR_HU, np.float32)

    def waves(self, wavelength: float) -> np.ndarray:
        """A smooth random field between -1 and 1, which repeats after about `wavelength` mm."""
        first = self._standing_wave(wavelength)
        second = self._standing_wave(wavelength)
        return (first + second) / 2

    def ellipsoid(self, centre: Sequence[float], radii: Sequence[float], vary: float = 0.1) -> np.ndarray:
        """The shape of an ellipsoid.

        Args:
            centre: x, y and z, in mm.
            radii: Along x, y and z, in mm.
            vary: Each radius changes at random by up to this fraction.
        """
        own_radii = (self.rng.uniform(1 - vary, 1 + vary, 3) * radii).tolist()
        offsets = [
            (axis - middle) / radius for axis, middle, radius in zip(self._warped_axes, centre, own_radii, strict=True)
        ]
        # `level` is 1 on the surface. Its excess over the length of its gradient, slope / level, is about the distance.
        level = np.sqrt(sum(offset * offset for offset in offsets)) + 1e-6
        slope = np.sqrt(sum((offset / radius) ** 2 for offset, radius in zip(offsets, own_radii, strict=True))) + 1e-9
        return np.asarray((level - 1) * level / slope)

    def paint(self, tissue: str, shape: np.ndarray) -> None:
        """Fill a shape with one of TISSUES, over what was there. Voxels on its surface get a mixture."""
        share = np.clip(0.5 - shape / float(self.grid.spacing.mean()), 0, 1)
        signal, hu = TISSUES[tissue]
        self._signal += share * (signal - self._signal)
        self._hu += share * (hu - self._hu)

    def paint_bone(self, shape: np.ndarray, cortex_mm: float) -> None:
        """Fill a shape with marrow inside a shell of bone."""
        self.paint("bone", shape)
        self.paint("marrow", shape + cortex_mm)

    def scan(self, skin: np.ndarray, structures: dict[str, np.ndarray]) -> Phantom:
        """Image what has been painted.

        Args:
            skin: The shape of the body.
            structures: The shape of each organ, by name.
        """
        mr = self._as_image(self._mr_signal())
        ct = self._as_image(np.maximum(self._hu + self._noise(_CT_NOISE_HU), _LOWEST_HU))
        masks = {name: self.grid.image(shape < 0) for name, shape in structures.items()}
        return Phantom(mr, ct, self.grid.image(skin < _MASK_MARGIN_MM), masks)

    def _warped(self, axis: np.ndarray) -> np.ndarray:
        scale = self.rng.uniform(*_AXIS_SCALE)
        shift = self.rng.uniform(*_AXIS_SHIFT_MM)
        return axis * scale + shift + _WARP_MM * self.waves(_WARP_WAVELENGTH_MM)

    def _standing_wave(self, wavelength: float) -> np.ndarray:
        cosines = []
        for axis in self._axes:
            radians_per_mm = self.rng.uniform(*_FREQUENCY_FACTOR) * 2 * np.pi / wavelength
            phase = self.rng.uniform(*_PHASE_RADIANS)
            cosines.append(np.cos(axis * radians_per_mm + phase))
        along_x, along_y, along_z = cosines
        return np.asarray(along_x * along_y * along_z)

    def _mr_signal(self) -> np.ndarray:
        """The magnitude of a complex signal with noise in both parts, so that the noise is Rician."""
        noise_level = self.rng.uniform(*_MR_NOISE)
        bias_amplitude = self.rng.uniform(*_BIAS_AMPLITUDE)
        biased = self._signal * np.exp(bias_amplitude * self.waves(_BIAS_WAVELENGTH_MM))
        real = biased + self._noise(noise_level)
        imaginary = self._noise(noise_level)
        gain = self.rng.uniform(*_MR_GAIN)
        return np.hypot(real, imaginary) * gain

    def _noise(self, deviation: float) -> np.ndarray:
        return deviation * self.rng.standard_normal(self.grid.shape, np.float32)

    def _as_image(self, values: np.ndarray) -> sitk.Image:
        return self.grid.image(np.rint(values).astype(np.int16))
