"""A trained forest: its arrays, how they are learned, and how they are checked when loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.parallel import parallel_map
from ...core.progress import Progress
from .ensemble import summarize_leaves
from .grower import Limits, grow_tree
from .lanes import PATCH_LANES

# A sample goes to `child`, or to the next node if its feature is above the threshold. A negative child is ~leaf.
NODE = np.dtype([("feature", "<u2"), ("threshold", "<i2"), ("child", "<i4")])


@dataclass(frozen=True)
class Forest:
    nodes: np.ndarray  # NODE, all trees end to end
    roots: np.ndarray  # uint32
    leaves: np.ndarray  # int16 (leaves, PATCH_LANES)
    leaf_sizes: np.ndarray  # int32: the "mean" ensemble weighs every training sample alike

    def only(self, trees: np.ndarray) -> "Forest":
        return Forest(self.nodes, self.roots[trees], self.leaves, self.leaf_sizes)

    def arrays(self) -> dict[str, np.ndarray]:
        return dict(vars(self))

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], feature_count: int) -> "Forest":
        """Raises ValueError unless every path ends in a leaf that exists: the kernels follow indices unchecked."""
        nodes, roots, leaves, sizes = (arrays[name] for name in ("nodes", "roots", "leaves", "leaf_sizes"))
        if nodes.dtype != NODE or [array.dtype.str for array in (roots, leaves, sizes)] != ["<u4", "<i2", "<i4"]:
            raise ValueError("a forest's arrays have the wrong types")
        if (nodes.ndim, roots.ndim, sizes.ndim) != (1, 1, 1) or leaves.shape != (len(sizes), PATCH_LANES):
            raise ValueError("a forest's arrays have the wrong shapes")
        child = nodes["child"]
        leads_on = (child > np.arange(len(nodes), dtype=np.int32)) & (child < len(nodes) - 1)
        if not (
            len(roots) > 0 and roots.max() < len(nodes)
            and np.where(child < 0, ~child < len(leaves), leads_on).all()
            and nodes["feature"].max() < feature_count and sizes.min() > 0
        ):  # fmt: skip
            raise ValueError("a tree points outside its arrays")
        return Forest(*map(np.ascontiguousarray, (nodes, roots, leaves, sizes)))


@dataclass(frozen=True)
class TrainingSet:
    binned: np.ndarray
    edges: np.ndarray
    targets: np.ndarray
    patches: np.ndarray


def train_forest(
    data: TrainingSet,
    samples_of_trees: Sequence[np.ndarray],
    limits: Limits,
    leaf_medians: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> Forest:
    def train_tree(job: tuple[np.ndarray, np.random.Generator]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        tree = grow_tree(data.binned, data.targets, job[0], limits, job[1])
        nodes = np.empty(len(tree.child), NODE)
        nodes["feature"], nodes["child"] = tree.feature, tree.child
        nodes["threshold"] = data.edges[tree.bin, tree.feature]
        sizes = np.diff(tree.leaf_starts).astype(np.int32)
        leaves = np.empty((len(sizes), PATCH_LANES), np.int16)
        rows = np.empty((sizes.max(), PATCH_LANES), np.int16)
        summarize_leaves(data.patches, tree.samples, tree.leaf_starts, leaf_medians, rows, leaves)
        return nodes, leaves, sizes

    jobs = zip(samples_of_trees, rng.spawn(len(samples_of_trees)), strict=True)
    nodes, leaves, sizes = zip(*parallel_map(train_tree, jobs, progress), strict=True)
    roots, first_leaves = (np.cumsum([0, *map(len, parts[:-1])]) for parts in (nodes, leaves))
    for tree_nodes, root, first_leaf in zip(nodes, roots, first_leaves, strict=True):
        tree_nodes["child"] += np.where(tree_nodes["child"] < 0, -first_leaf, root)
    return Forest(np.concatenate(nodes), roots.astype(np.uint32), np.concatenate(leaves), np.concatenate(sizes))
