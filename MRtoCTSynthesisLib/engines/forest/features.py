"""The description of a forest's features.

A feature is the difference of two reads from filtered volumes (a pair), or a coefficient of the discrete cosine
transform (DCT) of the cube around a voxel. The volumes are called channels. They are numbered: ZERO, then the source
volumes, then one for each smoothing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

ZERO = 0  # The channel of zeros: subtracting it leaves the value itself.

# The shapes of a smoothing filter.
BOX = 0
TRIANGLE = 1

# Channel `parent` smoothed with `taps` weights, `steps` voxels apart, along z, y and x.
SMOOTHING = np.dtype([("parent", "<i4"), ("shape", "<i4"), ("taps", "<i4", 3), ("steps", "<i4", 3)])
# channels[0] at offsets[0] minus channels[1] at offsets[1], in millimetres along z, y and x.
# The offsets of a steered feature turn about z with the local gradient.
PAIR = np.dtype([("channels", "<i4", 2), ("offsets", "<f4", (2, 3)), ("steered", "?")])
# The `count` lowest DCT coefficients of a cube of `size` voxels, `step` apart.
DCT = np.dtype([("channel", "<i4"), ("size", "<i4"), ("step", "<i4"), ("count", "<i4")])

DIRECTIONS = 32  # The gradient's direction is rounded to one of this many.
GRADIENT_REACH = 2  # The gradient is the difference of the voxels this far to either side.
MAX_ZOOM = 1.25  # The largest zoom of a view. Volumes are padded for it.

# A voxel's eight neighbours in its plane as (y, x), 45 degrees apart.
_RING = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]

# What a model file may ask for. The bounds keep a damaged file from overflowing an index or exhausting the memory.
MAX_REACH = 128  # Voxels.
_MIN_SPACING_MM = 0.01
_MAX_OFFSET_MM = 1000
_MAX_CHANNELS = 256
_MAX_FILTER_SIZE = 31  # The taps of a smoothing, or the edge of a DCT's cube.
_MAX_FEATURES = 2**16 - 1  # A node of a tree stores its feature in 16 bits.


@dataclass(frozen=True)
class View:
    """A data augmentation. Training imitates a changed patient by moving the reads, and resamples nothing.

    Attributes:
        mirror: Swap left and right.
        upside_down: Reverse z, for steered features and the target patch.
        zoom: A factor on all offsets, at most MAX_ZOOM.
        gains: Factors on the values of the first few sources. The other sources are left as they are.
    """

    mirror: bool = False
    upside_down: bool = False
    zoom: float = 1.0
    gains: tuple[float, ...] = ()


@dataclass(frozen=True)
class FeatureBank:
    """All the features of one forest. They are numbered: the pairs, then the coefficients of each DCT.

    Attributes:
        spacing: The voxels' size along z, y and x, in mm, as float64.
        sources: How many source volumes there are.
        smoothings: Rows of SMOOTHING, one for each channel after the sources.
        pairs: Rows of PAIR.
        dcts: Rows of DCT.
        guide: The channel whose gradient turns the steered features, or ZERO for none.
    """

    spacing: np.ndarray
    sources: int
    smoothings: np.ndarray
    pairs: np.ndarray
    dcts: np.ndarray
    guide: int = ZERO

    @property
    def channel_count(self) -> int:
        """The number of channels, ZERO included."""
        return 1 + self.sources + len(self.smoothings)

    @property
    def dct_count(self) -> int:
        """The number of features that are DCT coefficients."""
        return int(self.dcts["count"].sum())

    def __len__(self) -> int:
        """The number of features."""
        return len(self.pairs) + self.dct_count

    @property
    def directions(self) -> int:
        """The number of directions that the features can be turned to."""
        return 1 if self.guide == ZERO else DIRECTIONS

    @cached_property
    def reach(self) -> np.ndarray:
        """How many voxels from its centre a feature or filter reads, along z, y and x, in any view."""
        offsets_mm = np.abs(self.pairs["offsets"].reshape(-1, 3)).astype(np.float64)
        if self.guide != ZERO:  # An offset may be turned onto either axis of the plane.
            offsets_mm[:, 1:] = np.hypot(offsets_mm[:, 1], offsets_mm[:, 2])[:, None]
            offsets_mm *= MAX_ZOOM
        of_pairs = np.ceil(offsets_mm / self.spacing)
        of_smoothings = self.smoothings["taps"].astype(np.int64) // 2 * self.smoothings["steps"]
        dct_radii = self.dcts["size"].astype(np.int64) // 2 * self.dcts["step"]
        of_dcts = np.repeat(dct_radii, 3).reshape(-1, 3)
        of_gradient = np.full(3, GRADIENT_REACH)
        return np.vstack([of_pairs, of_smoothings, of_dcts, of_gradient]).max(axis=0).astype(np.int64)

    def voxel_offsets(self, view: View) -> np.ndarray:
        """Return (directions, pairs, 2, 3): where each pair reads, in whole voxels, for each gradient direction."""
        z, y, x = np.moveaxis(self.pairs["offsets"].astype(np.float64) * view.zoom, -1, 0)
        steered = self.pairs["steered"][:, None]
        if view.mirror:  # Left for right, which a steered feature sees as a mirror along the gradient.
            y = np.where(steered, -y, y)
            x = np.where(steered, x, -x)
        if view.upside_down:
            z = np.where(steered, -z, z)
        gradient_angles = 2 * np.pi * np.arange(self.directions) / self.directions
        angles = np.where(steered, gradient_angles[:, None, None], 0.0)
        turned_y = x * np.sin(angles) + y * np.cos(angles)
        turned_x = x * np.cos(angles) - y * np.sin(angles)
        offsets_mm = np.stack(np.broadcast_arrays(z, turned_y, turned_x), axis=-1)
        return np.rint(offsets_mm / self.spacing).astype(np.int64)

    def pair_gains(self, view: View) -> np.ndarray:
        """Return the view's factor on each pair, as float32. Both reads of a pair derive from one source."""
        channel_gains = np.ones(self.channel_count, np.float32)
        channel_gains[1 : 1 + len(view.gains)] = view.gains
        for channel, parent in enumerate(self.smoothings["parent"], 1 + self.sources):
            channel_gains[channel] = channel_gains[parent]
        return channel_gains[self.pairs["channels"][:, 0]]

    def patch_offsets(self, size: int, view: View) -> np.ndarray:
        """List the voxels of a target patch. The patch turns with the gradient in steps of 45 degrees, onto itself.

        Args:
            size: The patch's edge, 1 or 3 voxels.
            view: How the patient is seen.

        Returns:
            (directions, size ** 3, 3): offsets in voxels along z, y and x.
        """
        if size == 1:
            return np.zeros((self.directions, 1, 3), np.int64)
        turns = np.rint(np.arange(self.directions) * len(_RING) / self.directions).astype(int)
        return np.array([_turned_patch(turn, view) for turn in turns], np.int64)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the bank as named arrays, for a model file."""
        return {field.name: np.asarray(getattr(self, field.name)) for field in fields(self)}

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "FeatureBank":
        """Rebuild a bank from what `arrays` returned, and check it, because the kernels check no index.

        Raises:
            ValueError: If an array is malformed, or a read could fall outside a Stack made for the bank.
        """
        spacing = arrays["spacing"]
        tables = [arrays[name] for name in ("smoothings", "pairs", "dcts")]
        if spacing.dtype != np.float64 or [table.dtype for table in tables] != [SMOOTHING, PAIR, DCT]:
            raise ValueError("the features' arrays have the wrong types")
        if spacing.shape != (3,) or any(table.ndim != 1 for table in tables):
            raise ValueError("the features' arrays have the wrong shapes")
        smoothings, pairs, dcts = tables
        bank = FeatureBank(spacing, int(arrays["sources"]), smoothings, pairs, dcts, int(arrays["guide"]))
        if not (_channels_exist(bank) and _sizes_are_valid(bank) and _reach_is_bounded(bank)):
            raise ValueError("a feature reads outside its volumes")
        return bank


def _turned_patch(turn: int, view: View) -> list[tuple[int, int, int]]:
    """The offsets of a 3 x 3 x 3 patch: plane by plane, the middle voxel and then the ring from place `turn` on."""
    sense = -1 if view.mirror else 1
    planes = (1, 0, -1) if view.upside_down else (-1, 0, 1)
    ring = [_RING[(turn + sense * place) % len(_RING)] for place in range(len(_RING))]
    return [(z, y, x) for z in planes for y, x in [(0, 0), *ring]]


def _channels_exist(bank: FeatureBank) -> bool:
    """Whether every channel that is read exists, and each smoothing comes after the channel that it smooths."""
    if bank.sources < 1 or bank.channel_count > _MAX_CHANNELS:
        return False
    parents = bank.smoothings["parent"]
    used = np.concatenate([bank.pairs["channels"].ravel(), bank.dcts["channel"], parents, [bank.guide]])
    if used.min() < 0 or used.max() >= bank.channel_count:
        return False
    smoothed_channels = np.arange(1 + bank.sources, bank.channel_count)
    return bool((parents < smoothed_channels).all())


def _sizes_are_valid(bank: FeatureBank) -> bool:
    """Whether every filter and cube has a middle voxel and moves forwards, and the numbers of features are possible."""
    sizes = np.concatenate([bank.smoothings["taps"].ravel(), bank.dcts["size"]])
    steps = np.concatenate([bank.smoothings["steps"].ravel(), bank.dcts["step"]])
    counts = bank.dcts["count"]
    valid_sizes = (sizes > 0) & (sizes <= _MAX_FILTER_SIZE) & (sizes % 2 == 1)
    valid_counts = (counts > 0) & (counts <= bank.dcts["size"] ** 3)
    return bool(valid_sizes.all() and (steps > 0).all() and valid_counts.all() and len(bank) <= _MAX_FEATURES)


def _reach_is_bounded(bank: FeatureBank) -> bool:
    """Whether no read lies beyond MAX_REACH. A NaN fails the first two tests, before the reach is computed from it."""
    if not (bank.spacing > _MIN_SPACING_MM).all():
        return False
    if not (np.abs(bank.pairs["offsets"]) < _MAX_OFFSET_MM).all():
        return False
    return bool(bank.reach.max() <= MAX_REACH)
