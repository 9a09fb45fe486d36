"""Feature values reduced to a few bins, once, so that splits are found on histograms."""

import numpy as np

from ...core.jit import kernel
from ...core.parallel import parallel_map

BINS = 32
_EDGE_SAMPLES = 8192


def bin_edges(blocks: list[np.ndarray]) -> np.ndarray:
    """int16 (BINS - 1, features): quantiles of the rows of `blocks`. A value above edge k lies in a bin above k."""
    step = max(1, sum(map(len, blocks)) // _EDGE_SAMPLES)
    columns = np.concatenate([block[::step] for block in blocks]).T.copy()
    columns.sort(axis=1)
    # Closer at both ends than in the middle: bone is a few percent of the samples, and would share one bin.
    levels = (1 - np.cos(np.pi * np.arange(1, BINS) / BINS)) / 2
    return np.ascontiguousarray(columns[:, (levels * columns.shape[1]).astype(int)].T)


def to_bins(blocks: list[np.ndarray], edges: np.ndarray) -> np.ndarray:
    """uint8 (samples, features). Empties `blocks` as it goes, so that memory never holds both forms whole."""
    starts = np.cumsum([0, *map(len, blocks)])
    binned = np.empty((starts[-1], edges.shape[1]), np.uint8)
    waiting = dict(enumerate(blocks))
    blocks.clear()
    parallel_map(lambda i: _count_edges_below(waiting.pop(i), edges, binned[starts[i] :]), range(len(waiting)))
    return binned


@kernel
def _count_edges_below(values: np.ndarray, edges: np.ndarray, binned: np.ndarray) -> None:
    for sample in range(values.shape[0]):
        for feature in range(values.shape[1]):
            binned[sample, feature] = 0
        for edge in range(BINS - 1):
            for feature in range(values.shape[1]):
                binned[sample, feature] += np.uint8(values[sample, feature] > edges[edge, feature])
