"""The description of a forest's features. Every feature is the difference of two reads from filtered volumes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

ZERO = 0  # The channel of zeros: a difference from it is an absolute value.
BOX, TRIANGLE = 0, 1
MAX_REACH = 128  # Voxels.

# Channel `parent` smoothed with `taps` weights, `steps` voxels apart, along z, y and x.
SMOOTHING = np.dtype([("parent", "<i4"), ("shape", "<i4"), ("taps", "<i4", 3), ("steps", "<i4", 3)])
# channels[0] at offsets[0] less channels[1] at offsets[1], in millimetres along z, y and x.
# The offsets of a steered feature turn about z with the local gradient.
PAIR = np.dtype([("channels", "<i4", 2), ("offsets", "<f4", (2, 3)), ("steered", "?")])
# The `count` lowest DCT coefficients of a cube of `size` voxels, `step` apart.
DCT = np.dtype([("channel", "<i4"), ("size", "<i4"), ("step", "<i4"), ("count", "<i4")])

DIRECTIONS = 32
_RING = [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)]


@dataclass(frozen=True)
class View:
    """A change of the patient that training imitates by moving the reads."""

    mirror: bool = False
    upside_down: bool = False
    zoom: float = 1.0
    gains: tuple[float, ...] = ()  # Factors on the first few sources.


MAX_ZOOM = 1.25


@dataclass(frozen=True)
class FeatureBank:
    """Channels are numbered: ZERO, the source volumes, then one for each smoothing. Features: pairs, then DCTs."""

    spacing: np.ndarray  # float64 millimetres along z, y and x
    sources: int
    smoothings: np.ndarray
    pairs: np.ndarray
    dcts: np.ndarray
    guide: int = ZERO  # The channel whose gradient steers; ZERO for none.

    @property
    def channel_count(self) -> int:
        return 1 + self.sources + len(self.smoothings)

    @property
    def dct_count(self) -> int:
        return int(self.dcts["count"].sum())

    def __len__(self) -> int:
        return len(self.pairs) + self.dct_count

    @property
    def directions(self) -> int:
        return 1 if self.guide == ZERO else DIRECTIONS

    @cached_property
    def reach(self) -> np.ndarray:
        """How many voxels from its centre a feature or filter reads, along z, y and x, in any view."""
        offsets = np.abs(self.pairs["offsets"].reshape(-1, 3)).astype(np.float64)
        if self.guide != ZERO:
            offsets[:, 1:] = np.hypot(offsets[:, 1], offsets[:, 2])[:, None]
            offsets *= MAX_ZOOM
        filters = self.smoothings["taps"].astype(np.int64) // 2 * self.smoothings["steps"]
        patches = np.repeat(self.dcts["size"].astype(np.int64) // 2 * self.dcts["step"], 3).reshape(-1, 3)
        return np.vstack([np.ceil(offsets / self.spacing), filters, patches, [2, 2, 2]]).max(axis=0).astype(np.int64)

    def voxel_offsets(self, view: View) -> np.ndarray:
        """(directions, pairs, 2, 3): where each pair reads, in whole voxels, for each direction of the gradient."""
        z, y, x = np.moveaxis(self.pairs["offsets"].astype(np.float64) * view.zoom, -1, 0)
        steered = self.pairs["steered"][:, None]
        angle = (2 * np.pi * np.arange(self.directions) / self.directions)[:, None, None] * steered
        if view.mirror:  # Left for right, which a steered feature sees as a mirror along the gradient.
            y, x = np.where(steered, -y, y), np.where(steered, x, -x)
        if view.upside_down:
            z = np.where(steered, -z, z)
        turned = np.broadcast_arrays(z, x * np.sin(angle) + y * np.cos(angle), x * np.cos(angle) - y * np.sin(angle))
        return np.rint(np.stack(turned, axis=-1) / self.spacing).astype(np.int64)

    def pair_gains(self, view: View) -> np.ndarray:
        """The factor on each pair. Its two reads derive from one source."""
        gains = [1.0, *view.gains, *[1.0] * (self.sources - len(view.gains))]
        for parent in self.smoothings["parent"]:
            gains.append(gains[parent])
        return np.array(gains, np.float32)[self.pairs["channels"][:, 0]]

    def patch_offsets(self, size: int, view: View) -> np.ndarray:
        """(directions, size ** 3, 3): an output patch's voxels. It turns in steps of 45 degrees, onto itself."""
        if size == 1:
            return np.zeros((self.directions, 1, 3), np.int64)
        turns = np.rint(np.arange(self.directions) * 8 / self.directions).astype(int)
        around = -1 if view.mirror else 1
        planes = (1, 0, -1) if view.upside_down else (-1, 0, 1)
        rings = [[(0, 0), *(_RING[(turn + around * place) % 8] for place in range(8))] for turn in turns]
        return np.array([[(z, y, x) for z in planes for y, x in ring] for ring in rings], np.int64)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: np.asarray(getattr(self, name)) for name in self.__dataclass_fields__}

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "FeatureBank":
        """Raises ValueError unless every read stays inside a Stack made for the bank."""
        spacing, smoothings, pairs, dcts = (arrays[name] for name in ("spacing", "smoothings", "pairs", "dcts"))
        if [spacing.dtype, smoothings.dtype, pairs.dtype, dcts.dtype] != [np.dtype(float), SMOOTHING, PAIR, DCT]:
            raise ValueError("the features' arrays have the wrong types")
        if spacing.shape != (3,) or (smoothings.ndim, pairs.ndim, dcts.ndim) != (1, 1, 1):
            raise ValueError("the features' arrays have the wrong shapes")
        bank = FeatureBank(spacing, int(arrays["sources"]), smoothings, pairs, dcts, int(arrays["guide"]))
        channels = np.concatenate([pairs["channels"].ravel(), dcts["channel"], smoothings["parent"], [bank.guide]])
        sizes = np.concatenate([smoothings["taps"].ravel(), dcts["size"]])
        steps = np.concatenate([smoothings["steps"].ravel(), dcts["step"], dcts["count"], [bank.sources]])
        if not (
            (spacing > 0.01).all() and (np.abs(pairs["offsets"]) < 1000).all()
            and channels.min() >= 0 and channels.max() < bank.channel_count <= 256
            and (smoothings["parent"] <= bank.sources + np.arange(len(smoothings))).all()
            and (sizes > 0).all() and (sizes % 2 == 1).all() and (sizes < 32).all() and (steps > 0).all()
            and (dcts["count"] <= dcts["size"] ** 3).all() and len(bank) < 2**16 and bank.reach.max() <= MAX_REACH
        ):  # fmt: skip
            raise ValueError("a feature reads outside its volumes")
        return bank
