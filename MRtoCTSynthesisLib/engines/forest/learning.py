"""From drawn samples to a forest whose trees each see half of the patients."""

from dataclasses import dataclass

import numpy as np

from ...core.progress import Progress
from .binning import bin_edges, to_bins
from .grower import Limits
from .targets import split_targets
from .trees import Forest, TrainingSet, train_forest

_FOLDS = 2


@dataclass(frozen=True)
class Growth:
    trees: int
    limits: Limits
    patch_voxels: int = 1
    components: int = 1
    leaf_medians: bool = False


@dataclass(frozen=True)
class Learned:
    forest: Forest
    unseen: np.ndarray  # (trees, cases): true where the tree never saw the case.

    @property
    def holds_out_every_case(self) -> bool:
        return bool(self.unseen.any(axis=0).all())

    def without(self, case: int) -> Forest:
        """The trees that never saw the case, or all if there are none."""
        return self.forest.only(self.unseen[:, case]) if self.unseen[:, case].any() else self.forest


def learn_forest(
    drawn: list[tuple[np.ndarray, np.ndarray]], growth: Growth, rng: np.random.Generator, progress: Progress
) -> Learned:
    """`drawn` holds each case's features and target patches. It is emptied, to free the memory."""
    features, patches = (list(parts) for parts in zip(*drawn, strict=True))
    drawn.clear()
    case_of_sample = np.repeat(np.arange(len(patches)), list(map(len, patches)))
    edges, all_patches = bin_edges(features), np.concatenate(patches)
    targets = split_targets(all_patches, growth.patch_voxels, growth.components)
    data = TrainingSet(to_bins(features, edges), edges, targets, all_patches)
    unseen = _leave_out(growth.trees, len(patches), rng)
    samples = [np.flatnonzero(~cases[case_of_sample]).astype(np.uint32) for cases in unseen]
    return Learned(train_forest(data, samples, growth.limits, growth.leaf_medians, rng, progress), unseen)


def _leave_out(trees: int, cases: int, rng: np.random.Generator) -> np.ndarray:
    """Trees take turns at leaving out a share of the patients, who are shuffled anew for each round of turns."""
    folds = min(_FOLDS, cases, trees)
    if folds < 2:
        return np.zeros((trees, cases), bool)
    rounds = [rng.permutation(cases) % folds for _ in range(0, trees, folds)]
    return np.array([rounds[tree // folds] == tree % folds for tree in range(trees)])
