"""Feature values reduced to a few bins, once, so that splits can be found on histograms."""

import numpy as np

from ...core.jit import kernel
from ...core.parallel import parallel_map

BINS = 32  # At most 64: the search for a split marks the occupied bins of a feature in one 64-bit word.
_EDGE_SAMPLES = 8192  # The edges are estimated from about this many samples, to keep the sort short.


def bin_edges(blocks: list[np.ndarray]) -> np.ndarray:
    """Choose the edges between each feature's bins, from the quantiles of its values.

    Args:
        blocks: int16 arrays (samples, features), such as one for each case.

    Returns:
        int16 (BINS - 1, features). A value above edge k lies in a bin above k.
    """
    sample_count = sum(len(block) for block in blocks)
    step = max(1, sample_count // _EDGE_SAMPLES)
    subset = np.concatenate([block[::step] for block in blocks])
    values_by_feature = subset.T.copy()
    values_by_feature.sort(axis=1)
    # Closer at both ends than in the middle: bone is a few percent of the samples, and would share one bin.
    quantiles = (1 - np.cos(np.pi * np.arange(1, BINS) / BINS)) / 2
    ranks = (quantiles * len(subset)).astype(int)
    return np.ascontiguousarray(values_by_feature[:, ranks].T)


def to_bins(blocks: list[np.ndarray], edges: np.ndarray) -> np.ndarray:
    """Replace each feature value by the number of its bin.

    Args:
        blocks: int16 arrays (samples, features). The list is emptied, so that memory never holds both forms whole.
        edges: From `bin_edges`.

    Returns:
        uint8 (samples, features): the blocks, one below the other.

    Example:
        >>> values = np.arange(1000, dtype=np.int16).reshape(-1, 1)
        >>> to_bins([values], bin_edges([values]))[[0, 480, 999], 0].tolist()
        [0, 15, 31]
    """
    starts = np.cumsum([0, *map(len, blocks)])
    binned = np.empty((starts[-1], edges.shape[1]), np.uint8)
    waiting = dict(enumerate(blocks))
    blocks.clear()

    def bin_block(number: int) -> None:
        block = waiting.pop(number)
        _count_edges_below(block, edges, binned[starts[number] :])

    parallel_map(bin_block, range(len(waiting)))
    return binned


@kernel
def _count_edges_below(values: np.ndarray, edges: np.ndarray, binned: np.ndarray) -> None:
    """A value's bin is the number of edges below it. Counting them has no branch, and vectorises across features."""
    for sample in range(values.shape[0]):
        for feature in range(values.shape[1]):
            binned[sample, feature] = 0
        for edge in range(BINS - 1):
            for feature in range(values.shape[1]):
                binned[sample, feature] += np.uint8(values[sample, feature] > edges[edge, feature])
