"""Running a forest over a volume."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.parallel import parallel_map, parallel_ranges
from ...core.progress import Progress
from ..overlap import add_patches, average_patches
from . import ensemble
from .bands import DctBands
from .centres import list_centres
from .features import FeatureBank, View
from .lanes import PATCH_LANES
from .stack import BAND_ROWS, Stack
from .traversal import find_leaves
from .trees import Forest

FIRST_TREES = 4  # The trees whose agreement can spare the others. See `Merging.agreement`.
_BATCH = 16384  # The most centres that are predicted at a time. It bounds the memory for their leaves and patches.
_SLAB_PLANES = 2  # The planes of one job. A patch reaches one plane further, so next-but-one slabs never overlap.


@dataclass(frozen=True)
class Merging:
    """How the trees' patches become a volume.

    Attributes:
        patch_size: The edge of the patches in the leaves, 1 or 3 voxels.
        stride: The distance between the patches' centres along z, y and x, 1 or 2 voxels. Overlaps are averaged.
        median: Whether to take the median over the trees, and not their mean.
        agreement: Where the FIRST_TREES agree more closely than this, in the target's unit, the other trees are not
            asked. With 0 they always are.
        with_spread: Whether the trees' disagreement is wanted too.
    """

    patch_size: int
    stride: Sequence[int]
    median: bool
    agreement: int = 0
    with_spread: bool = False


def predict_volume(
    forest: Forest,
    bank: FeatureBank,
    stack: Stack,
    region: np.ndarray,
    outside: int,
    merging: Merging,
    progress: Progress,
) -> list[np.ndarray]:
    """Predict the target image of one patient.

    Args:
        forest: The trees.
        bank: The features that they were trained on.
        stack: The patient's volumes, with all sources set.
        region: uint8, of the stack's shape. Not zero where a prediction is wanted.
        outside: The value of all other voxels.
        merging: How the trees' patches are combined.
        progress: Advances with each slab of planes.

    Returns:
        The int16 prediction and, if `merging.with_spread`, the trees' mean absolute difference from it.

    Example:
        A tree of one split, which predicts 1000 where the source is above 5:

        >>> from MRtoCTSynthesisLib.engines.forest.builder import CENTRE, BankBuilder
        >>> from MRtoCTSynthesisLib.engines.forest.trees import NODE
        >>> builder = BankBuilder(spacing=np.ones(3), sources=1)
        >>> builder.pair(1, CENTRE)
        >>> bank = builder.bank()
        >>> nodes = np.array([(0, 5, 1), (0, 0, ~0), (0, 0, ~1)], NODE)
        >>> leaves = np.zeros((2, PATCH_LANES), np.int16)
        >>> leaves[1, 0] = 1000
        >>> forest = Forest(nodes, np.zeros(1, np.uint32), leaves, np.ones(2, np.int32))
        >>> stack = Stack([bank], (1, 1, 4))
        >>> stack.set_source(0, np.array([[[2, 9, 5, 9]]]))
        >>> region = np.array([[[1, 1, 1, 0]]], np.uint8)
        >>> merging = Merging(patch_size=1, stride=(1, 1, 1), median=True)
        >>> predict_volume(forest, bank, stack, region, -1000, merging, Progress())[0].tolist()
        [[[0, 1000, 0, -1000]]]
    """
    prediction = _Prediction(forest, bank, stack, region, merging)
    slab_starts = range(0, len(region) + 1, _SLAB_PLANES)
    # Patches of neighbouring slabs overlap, so the even slabs run together, and then the odd ones.
    parallel_map(prediction.add_slab, slab_starts[0::2], progress.part(0.5))
    parallel_map(prediction.add_slab, slab_starts[1::2], progress.part(0.5))
    return prediction.volumes(outside)


class _Centres(NamedTuple):
    """Voxels that patches are centred on: their positions in the stack, and the gradient's direction at each."""

    positions: np.ndarray
    directions: np.ndarray

    def where(self, chosen: np.ndarray) -> "_Centres":
        return _Centres(self.positions[chosen], self.directions[chosen])


class _Prediction:
    """The running sums of the patches that a forest predicts for one patient."""

    def __init__(self, forest: Forest, bank: FeatureBank, stack: Stack, region: np.ndarray, merging: Merging) -> None:
        self.forest = forest
        self.bank = bank
        self.stack = stack
        self.region = region
        self.merging = merging
        self.stride = np.array(merging.stride, np.int64)
        self.plane_count, self.row_count, _ = region.shape + self.stride - 1  # A centre may lie beyond the image.
        self.pair_table = stack.offset_table(bank, View())
        self.bands = DctBands(bank, stack, self.pair_table) if bank.dct_count else None
        self.patch_offsets = (bank.patch_offsets(merging.patch_size, View()) @ stack.strides).astype(np.uint32)
        self.leaf_values = forest.leaves[:, 0].copy() if merging.patch_size == 1 else None
        self.patch_sums = np.zeros(stack.channel_size, np.int32)
        self.spread_sums = np.zeros(stack.channel_size, np.int32) if merging.with_spread else None

    def add_slab(self, first_plane: int) -> None:
        """Add the patches that are centred in one slab of planes."""
        stop = min(first_plane + _SLAB_PLANES, self.plane_count)
        for z in range(first_plane, stop, self.stride[0]):
            if self.bands is None:
                self._add_plane(z)
            else:
                self._add_plane_in_bands(z, self.bands)

    def volumes(self, outside: int) -> list[np.ndarray]:
        """Return the prediction and any spread, once all slabs have been added."""
        volumes = [self._average(self.patch_sums, outside)]
        if self.spread_sums is not None:
            volumes.append(self._average(self.spread_sums, outside=0))
        return volumes

    def _add_plane(self, z: int) -> None:
        positions = list_centres(self.stack, self.region, self.stride, z, range(self.row_count))
        for start in range(0, len(positions), _BATCH):
            self._add_batch(positions[start : start + _BATCH], self.pair_table)

    def _add_plane_in_bands(self, z: int, bands: DctBands) -> None:
        with bands.reserved() as band:
            for first_row in range(0, self.row_count, BAND_ROWS):
                rows = range(first_row, min(first_row + BAND_ROWS, self.row_count))
                positions = list_centres(self.stack, self.region, self.stride, z, rows)
                if len(positions):
                    self._add_batch(positions, bands.fill(band, positions))

    def _add_batch(self, positions: np.ndarray, table: np.ndarray) -> None:
        centres = _Centres(positions, self.stack.directions(self.bank, positions))
        roots = self.forest.roots
        if self.merging.agreement and len(roots) > FIRST_TREES:
            self._add_with_early_stopping(centres, table)
        else:
            self._add_leaves(self._find_leaves(roots, centres, table), centres)

    def _add_with_early_stopping(self, centres: _Centres, table: np.ndarray) -> None:
        """Ask the first trees about every centre, and the other trees only where those disagree."""
        roots = self.forest.roots
        found_first = self._find_leaves(roots[:FIRST_TREES], centres, table)
        gaps = np.empty(len(centres.positions), np.uint32)
        ensemble.widest_gap(self.forest.leaves, found_first, gaps)
        agreed = gaps < self.merging.agreement
        self._add_leaves(found_first.compress(agreed, axis=1), centres.where(agreed))

        disputed = centres.where(~agreed)
        found_later = self._find_leaves(roots[FIRST_TREES:], disputed, table)
        found = np.concatenate([found_first.compress(~agreed, axis=1), found_later])
        self._add_leaves(found, disputed)

    def _find_leaves(self, roots: np.ndarray, centres: _Centres, table: np.ndarray) -> np.ndarray:
        return find_leaves(self.stack.values, table, self.forest.nodes, roots, centres.positions, centres.directions)

    def _add_leaves(self, found: np.ndarray, centres: _Centres) -> None:
        """Merge the leaves `found[tree, centre]` into one patch for each centre, and add it to the sums."""
        patches = self._merge_trees(found)
        add_patches(patches, centres.positions, centres.directions, self.patch_offsets, self.patch_sums)
        if self.spread_sums is not None:
            spread = np.empty_like(patches)
            ensemble.disagreement(self.forest.leaves, found, patches, spread)
            add_patches(spread, centres.positions, centres.directions, self.patch_offsets, self.spread_sums)

    def _merge_trees(self, found: np.ndarray) -> np.ndarray:
        forest = self.forest
        tree_count, centre_count = found.shape
        patches = np.empty((centre_count, PATCH_LANES), np.int16)
        if self.merging.median:
            scratch = np.empty((tree_count * ensemble.MERGE_WIDTH, PATCH_LANES), np.int16)
            ensemble.merge_by_median(forest.leaves, found, scratch, patches)
        elif self.leaf_values is not None:
            ensemble.merge_voxels_by_mean(self.leaf_values, forest.leaf_sizes, found, patches)
        else:
            ensemble.merge_by_mean(forest.leaves, forest.leaf_sizes, found, patches)
        return patches

    def _average(self, sums: np.ndarray, outside: int) -> np.ndarray:
        pad = self.stack.pad
        planes = sums.reshape(self.stack.padded_shape)[pad[0] :]
        volume = np.empty(self.region.shape, np.int16)

        def average_planes(start: int, stop: int) -> None:
            average_patches(planes[start:stop], pad, self.region[start:stop], outside, volume[start:stop])

        parallel_ranges(average_planes, len(volume))
        return volume
