"""A trained forest: its arrays, how they are learned, and how they are checked when loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.parallel import parallel_map
from ...core.progress import Progress
from .ensemble import summarize_leaves
from .grower import GrownTree, Limits, grow_tree
from .lanes import PATCH_LANES

# A sample goes on to node `child`, or to node `child + 1` if its feature is above the threshold.
# A negative child marks a leaf, whose number is ~child, that is -child - 1.
NODE = np.dtype([("feature", "<u2"), ("threshold", "<i2"), ("child", "<i4")])

_ARRAY_TYPES = {"nodes": NODE, "roots": np.dtype("<u4"), "leaves": np.dtype("<i2"), "leaf_sizes": np.dtype("<i4")}


@dataclass(frozen=True)
class Forest:
    """Regression trees whose leaves hold patches of the target image.

    Attributes:
        nodes: Rows of NODE, all trees end to end. Children come after their parents.
        roots: uint32: the first node of each tree.
        leaves: int16 (leaves, PATCH_LANES): the patch that each leaf predicts.
        leaf_sizes: int32: the number of training samples in each leaf, which is its weight in a mean over trees.
    """

    nodes: np.ndarray
    roots: np.ndarray
    leaves: np.ndarray
    leaf_sizes: np.ndarray

    def only(self, trees: np.ndarray) -> "Forest":
        """Return a forest of the trees that a mask or an array of indices selects. It shares this one's nodes."""
        return Forest(self.nodes, self.roots[trees], self.leaves, self.leaf_sizes)

    def arrays(self) -> dict[str, np.ndarray]:
        """Return the forest as named arrays, for a model file."""
        return dict(vars(self))

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], feature_count: int) -> "Forest":
        """Rebuild a forest from what `arrays` returned, and check it, because the kernels check no index.

        Args:
            arrays: The named arrays.
            feature_count: The number of features in the forest's bank.

        Raises:
            ValueError: If an array is malformed, or a path does not end in a leaf that exists.
        """
        nodes, roots, leaves, leaf_sizes = (arrays[name] for name in _ARRAY_TYPES)
        if any(arrays[name].dtype != dtype for name, dtype in _ARRAY_TYPES.items()):
            raise ValueError("a forest's arrays have the wrong types")
        are_flat = nodes.ndim == roots.ndim == leaf_sizes.ndim == 1
        if not are_flat or leaves.shape != (len(leaf_sizes), PATCH_LANES):
            raise ValueError("a forest's arrays have the wrong shapes")
        forest = Forest(*map(np.ascontiguousarray, (nodes, roots, leaves, leaf_sizes)))
        if not _paths_end_in_leaves(forest) or nodes["feature"].max() >= feature_count or leaf_sizes.min() <= 0:
            raise ValueError("a tree points outside its arrays")
        return forest


def _paths_end_in_leaves(forest: Forest) -> bool:
    """Whether all roots, children and leaves exist. No path can loop if children come after their parents."""
    node_count = len(forest.nodes)
    if len(forest.roots) == 0 or forest.roots.max() >= node_count:
        return False
    child = forest.nodes["child"]
    leaf_exists = ~child < len(forest.leaves)
    children_follow = (child > np.arange(node_count, dtype=np.int32)) & (child < node_count - 1)
    return bool(np.where(child < 0, leaf_exists, children_follow).all())


@dataclass(frozen=True)
class TrainingSet:
    """The samples of all cases.

    Attributes:
        binned: uint8 (samples, features), from `to_bins`.
        edges: The edges of those bins, from `bin_edges`.
        targets: float32 (samples, TARGET_LANES): what splits are judged on, from `split_targets`.
        patches: int16 (samples, PATCH_LANES): what the leaves are made from.
    """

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
    """Grow trees in parallel. The result does not depend on the number of threads.

    Args:
        data: All samples.
        samples_of_trees: For each tree, the numbers of the samples that it sees.
        limits: How each tree is grown.
        leaf_medians: Whether a leaf stores the median of its patches, and not their mean.
        rng: Each tree gets a generator of its own from this one.
        progress: Advances with each tree.

    Returns:
        A forest of one tree for each entry of `samples_of_trees`.
    """
    tree_count = len(samples_of_trees)
    generators = rng.spawn(tree_count)

    def train_tree(number: int) -> Forest:
        tree = grow_tree(data.binned, data.targets, samples_of_trees[number], limits, generators[number])
        return _forest_of_one(tree, data, leaf_medians)

    return _join(parallel_map(train_tree, range(tree_count), progress))


def _forest_of_one(tree: GrownTree, data: TrainingSet, leaf_medians: bool) -> Forest:
    """Turn a tree's bins into thresholds, and the samples of each leaf into a patch."""
    nodes = np.empty(len(tree.child), NODE)
    nodes["feature"] = tree.feature
    nodes["threshold"] = data.edges[tree.bin, tree.feature]
    nodes["child"] = tree.child
    leaf_sizes = np.diff(tree.leaf_starts).astype(np.int32)
    leaves = np.empty((len(leaf_sizes), PATCH_LANES), np.int16)
    scratch = np.empty((leaf_sizes.max(), PATCH_LANES), np.int16)
    summarize_leaves(data.patches, tree.samples, tree.leaf_starts, leaf_medians, scratch, leaves)
    return Forest(nodes, np.zeros(1, np.uint32), leaves, leaf_sizes)


def _join(trees: list[Forest]) -> Forest:
    """Put forests of one tree each end to end. Their nodes and leaves are renumbered in place."""
    roots = []
    first_node = 0
    first_leaf = 0
    for tree in trees:
        is_leaf = tree.nodes["child"] < 0
        tree.nodes["child"] += np.where(is_leaf, -first_leaf, first_node)
        roots.append(first_node)
        first_node += len(tree.nodes)
        first_leaf += len(tree.leaves)
    return Forest(
        nodes=np.concatenate([tree.nodes for tree in trees]),
        roots=np.array(roots, np.uint32),
        leaves=np.concatenate([tree.leaves for tree in trees]),
        leaf_sizes=np.concatenate([tree.leaf_sizes for tree in trees]),
    )
