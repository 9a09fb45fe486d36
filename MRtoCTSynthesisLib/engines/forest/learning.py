"""From drawn samples to a forest whose trees each see half of the patients."""

from dataclasses import dataclass

import numpy as np

from ...core.progress import Progress
from .binning import bin_edges, to_bins
from .grower import Limits
from .targets import split_targets
from .trees import Forest, TrainingSet, train_forest

_FOLDS = 2  # Each tree leaves out one fold of the patients, so that it can predict them as it would a new one.


@dataclass(frozen=True)
class Growth:
    """What kind of forest to grow.

    Attributes:
        trees: The number of trees.
        limits: How each tree is grown.
        patch_voxels: The number of voxels in a target patch, 1 or 27.
        components: How many PCA coefficients of a patch the splits are judged on.
        leaf_medians: Whether a leaf stores the median of its patches, and not their mean.
    """

    trees: int
    limits: Limits
    patch_voxels: int = 1
    components: int = 1
    leaf_medians: bool = False


@dataclass(frozen=True)
class Learned:
    """A trained forest, and which cases each tree was kept from.

    Attributes:
        forest: The forest.
        unseen: bool (trees, cases): true where the tree never saw the case.
    """

    forest: Forest
    unseen: np.ndarray

    @property
    def holds_out_every_case(self) -> bool:
        """Whether each case has a tree that never saw it."""
        return bool(self.unseen.any(axis=0).all())

    def without(self, case: int) -> Forest:
        """Return the trees that never saw case number `case`, or all trees if there are none."""
        held_out_trees = self.unseen[:, case]
        if not held_out_trees.any():
            return self.forest
        return self.forest.only(held_out_trees)


def learn_forest(
    drawn: list[tuple[np.ndarray, np.ndarray]], growth: Growth, rng: np.random.Generator, progress: Progress
) -> Learned:
    """Train a forest on the samples of several cases.

    Args:
        drawn: Each case's features and target patches, from `draw_samples`. The list is emptied, to free the memory.
        growth: What kind of forest to grow.
        rng: Decides which cases each tree sees, and which features each split tries.
        progress: Advances with each tree.

    Returns:
        The forest, and which cases each tree never saw.
    """
    features_by_case = [features for features, _ in drawn]
    patches_by_case = [patches for _, patches in drawn]
    drawn.clear()
    case_count = len(patches_by_case)
    case_of_sample = np.repeat(np.arange(case_count), [len(patches) for patches in patches_by_case])

    edges = bin_edges(features_by_case)
    all_patches = np.concatenate(patches_by_case)
    targets = split_targets(all_patches, growth.patch_voxels, growth.components)
    data = TrainingSet(to_bins(features_by_case, edges), edges, targets, all_patches)

    unseen = _leave_out(growth.trees, case_count, rng)
    samples_of_trees = [np.flatnonzero(seen[case_of_sample]).astype(np.uint32) for seen in ~unseen]
    forest = train_forest(data, samples_of_trees, growth.limits, growth.leaf_medians, rng, progress)
    return Learned(forest, unseen)


def _leave_out(trees: int, cases: int, rng: np.random.Generator) -> np.ndarray:
    """Trees take turns at leaving out a fold of the cases, which are shuffled anew for each round of turns."""
    unseen = np.zeros((trees, cases), bool)
    folds = min(_FOLDS, cases, trees)
    if folds < 2:
        return unseen
    for tree in range(trees):
        fold = tree % folds
        if fold == 0:
            fold_of_case = rng.permutation(cases) % folds
        unseen[tree] = fold_of_case == fold
    return unseen
