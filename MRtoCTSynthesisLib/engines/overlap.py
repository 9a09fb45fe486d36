"""Averaging predicted patches where they overlap. The forest and the patch methods share it."""

import numpy as np

from ..core.jit import kernel

# One int32 holds both the total of the patches over a voxel and, in its low bits, their number, which is at most 27.
_COUNT_BITS = 5
_TOTAL_FACTOR = 2**_COUNT_BITS
_COUNT_MASK = _TOTAL_FACTOR - 1


@kernel
def add_patches(
    patches: np.ndarray, positions: np.ndarray, directions: np.ndarray, offsets: np.ndarray, sums: np.ndarray
) -> None:
    """Add patches to the running sums of a volume, for `average_patches`.

    Args:
        patches: int16 (patches, lanes).
        positions: uint32: the index of each patch's centre in `sums`.
        directions: uint32: each patch's row of `offsets`.
        offsets: uint32 (directions, voxels of a patch): the way from the centre to each voxel, modulo 2 ** 32.
        sums: A flat, padded int32 volume that starts as zeros. Each element packs a total and a count.
    """
    for patch in range(len(patches)):
        position = positions[patch]
        direction = directions[patch]
        for lane in range(offsets.shape[1]):
            sums[np.uint32(position + offsets[direction, lane])] += patches[patch, lane] * _TOTAL_FACTOR + 1


@kernel
def average_patches(sums: np.ndarray, pad: np.ndarray, region: np.ndarray, outside: int, out: np.ndarray) -> None:
    """Take the mean of the patches that `add_patches` laid over each voxel.

    Args:
        sums: The sums in 3-D. They start at the region's first plane, but still have their padding along y and x.
        pad: The width of the padding along z, y and x, in voxels.
        region: Not zero where a mean is wanted.
        outside: The value of all other voxels.
        out: Receives the int16 result. It has the shape of `region`.
    """
    for z in range(out.shape[0]):
        for y in range(out.shape[1]):
            for x in range(out.shape[2]):
                packed = sums[z, pad[1] + y, np.uint64(pad[2] + x)]
                total = packed >> _COUNT_BITS
                count = max(packed & _COUNT_MASK, 1)
                mean = np.rint(np.float32(total) / np.float32(count))
                out[z, y, x] = np.int32(mean) if region[z, y, x] else outside
