"""Running a forest over a volume."""

import queue
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.jit import kernel
from ...core.parallel import parallel_map, parallel_ranges
from ...core.progress import Progress
from . import traversal
from .features import FeatureBank, View
from .filters import dct_basis, dct_coefficients, lowest_frequencies
from .lanes import PATCH_LANES
from .stack import BAND_ROWS, Stack
from .trees import Forest

_TILE = 32
_CHUNK = 16384
FIRST_TREES = 4


@dataclass(frozen=True)
class Merging:
    """How the trees' patches become a volume."""

    patch_size: int
    stride: Sequence[int]  # Patches are centred on every 1 or 2 voxels along z, y and x, and averaged.
    median: bool
    agreement: int = 0  # Where the first trees agree more closely than this, the others are not asked.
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
    """The int16 prediction inside the uint8 `region`, and if asked the trees' disagreement."""
    run = _Run(forest, bank, stack, region, merging)
    # Patches of neighbouring slabs overlap, so the even slabs run together, and then the odd ones.
    for parity in (0, 1):
        parallel_map(run.predict_slab, range(2 * parity, len(region) + 1, 4), progress.part(0.5))
    return [run.average(sums, value) for sums, value in zip(run.sums, (outside, 0), strict=False)]


class _Run:
    def __init__(self, forest: Forest, bank: FeatureBank, stack: Stack, region: np.ndarray, merging: Merging) -> None:
        self.forest, self.bank, self.stack, self.region, self.merging = forest, bank, stack, region, merging
        self.stride = np.array(merging.stride, np.int64)
        self.table = stack.offset_table(bank, View())
        self.patch_offsets = (bank.patch_offsets(merging.patch_size, View()) @ stack.strides).astype(np.uint32)
        self.sums = [np.zeros(stack.channel_size, np.int32) for _ in range(1 + merging.with_spread)]
        self.single_values = forest.leaves[:, 0].copy() if merging.patch_size == 1 else None
        self.dcts = [(dct, dct_basis(dct["size"]), lowest_frequencies(dct["size"], dct["count"])) for dct in bank.dcts]
        self.free_bands: queue.SimpleQueue[int] = queue.SimpleQueue()
        for band in range(stack.band_count):
            self.free_bands.put(band)

    def predict_slab(self, first_plane: int) -> None:
        for z in range(first_plane, min(first_plane + 2, len(self.region) + self.stride[0] - 1), self.stride[0]):
            for positions, table in self._batches(z):
                self._predict(positions, table)

    def _centres(self, z: int, first_row: int, last_row: int) -> np.ndarray:
        room = np.empty((last_row - first_row) * (self.region.shape[2] + 1), np.uint32)
        origin = int(self.stack.pad @ self.stack.strides)
        return room[: _list_centres(self.region, z, first_row, last_row, self.stride, self.stack.strides, origin, room)]

    def _batches(self, z: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The centres in plane z, with the offset table that serves them."""
        rows = self.region.shape[1] + self.stride[1] - 1
        if not self.dcts:
            centres = self._centres(z, 0, rows)
            yield from ((centres[start : start + _CHUNK], self.table) for start in range(0, len(centres), _CHUNK))
            return
        band = self.free_bands.get()
        try:
            for row in range(0, rows, BAND_ROWS):
                centres = self._centres(z, row, min(row + BAND_ROWS, rows))
                if len(centres):
                    yield centres, self._fill_band(band, int(centres.min()), int(centres.max()) + 1)
        finally:
            self.free_bands.put(band)

    def _fill_band(self, band: int, start: int, stop: int) -> np.ndarray:
        """Compute the DCT features of positions start..stop behind the channels, and return a table that finds them."""
        stack, count = self.stack, self.bank.dct_count
        first = stack.bands_start + band * count * stack.band_size
        out = stack.values[first:][: count * stack.band_size].reshape(count, -1)
        for dct, basis, frequencies in self.dcts:
            steps = stack.strides * int(dct["step"])
            work = np.empty((3, stop - start + len(basis) * steps[1:].sum()), np.float32)
            corner = start - len(basis) // 2 * steps.sum()
            source = stack.channel(dct["channel"]).ravel()
            dct_coefficients(source, corner, steps, stop - start, basis, frequencies, work, out)
            out = out[len(frequencies) :]
        reads = np.zeros((len(self.table), count, 2), np.uint32)
        reads[:, :, 0] = first - start + np.arange(count) * stack.band_size
        return np.concatenate([self.table, reads], axis=1)

    def _predict(self, positions: np.ndarray, table: np.ndarray) -> None:
        roots, directions = self.forest.roots, self.stack.directions(self.bank, positions)
        if not self.merging.agreement or len(roots) <= FIRST_TREES:
            self._merge(self._find_leaves(roots, table, positions, directions), positions, directions)
            return
        found, gaps = self._find_leaves(roots[:FIRST_TREES], table, positions, directions), np.empty_like(positions)
        traversal.widest_gap(self.forest.leaves, found, gaps)
        settled = gaps < self.merging.agreement
        self._merge(found.compress(settled, axis=1), positions[settled], directions[settled])
        positions, directions = positions[~settled], directions[~settled]
        rest = self._find_leaves(roots[FIRST_TREES:], table, positions, directions)
        self._merge(np.concatenate([found.compress(~settled, axis=1), rest]), positions, directions)

    def _find_leaves(
        self, roots: np.ndarray, table: np.ndarray, positions: np.ndarray, directions: np.ndarray
    ) -> np.ndarray:
        found, walking = np.empty((len(roots), len(positions)), np.uint32), np.empty((4, traversal.BLOCK), np.uint32)
        traversal.find_leaves(self.stack.values, table, self.forest.nodes, roots, positions, directions, walking, found)
        return found

    def _merge(self, found: np.ndarray, positions: np.ndarray, directions: np.ndarray) -> None:
        forest, trees = self.forest, len(found)
        patches = np.empty((len(self.sums), len(positions), PATCH_LANES), np.int16)
        if self.merging.median:
            rows = np.empty((trees * traversal.MERGE_WIDTH, PATCH_LANES), np.int16)
            traversal.merge_by_median(forest.leaves, found, rows, patches[0])
        elif self.single_values is not None:
            traversal.merge_voxels_by_mean(self.single_values, forest.leaf_sizes, found, patches[0])
        else:
            traversal.merge_by_mean(forest.leaves, forest.leaf_sizes, found, patches[0])
        if len(patches) > 1:
            traversal.disagreement(forest.leaves, found, patches[0], patches[1])
        for values, sums in zip(patches, self.sums, strict=True):
            traversal.add_patches(values, positions, directions, self.patch_offsets, sums)

    def average(self, sums: np.ndarray, outside: int) -> np.ndarray:
        pad, out = self.stack.pad, np.empty(self.region.shape, np.int16)
        planes = sums.reshape(self.stack.padded_shape)[pad[0] :]
        parallel_ranges(
            lambda a, b: traversal.average_patches(planes[a:b], pad, self.region[a:b], outside, out[a:b]), len(out)
        )
        return out


@kernel
def _list_centres(
    region: np.ndarray, z: int, first_row: int, last_row: int, stride: np.ndarray, strides: np.ndarray, origin: int,
    out: np.ndarray,
) -> int:  # fmt: skip
    """Centres of plane z, tile by tile. One stands for its own voxel and, at stride 2, for those just before it."""
    depth, height, width = region.shape
    planes = (max(z + 1 - stride[0], 0), min(z, depth - 1))
    columns, count = width + stride[2] - 1, 0
    for top in range(first_row, last_row, _TILE):
        for left in range(0, columns, _TILE):
            for y in range(top, min(top + _TILE, last_row), stride[1]):
                above, row = max(y + 1 - stride[1], 0), min(y, height - 1)
                for x in range(left, min(left + _TILE, columns), stride[2]):
                    before, column = max(x + 1 - stride[2], 0), min(x, width - 1)
                    needed = 0
                    for plane in planes:
                        needed |= region[plane, above, before] | region[plane, above, column]
                        needed |= region[plane, row, before] | region[plane, row, column]
                    out[count] = origin + z * strides[0] + y * strides[1] + x
                    count += needed != 0
    return count
