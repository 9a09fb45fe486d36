"""The settings and presets of REPLICA."""

from dataclasses import dataclass

from ..settings import Settings, setting


@dataclass(frozen=True)
class ReplicaSettings(Settings):
    """The number of scales, and how the forest of each is trained."""

    scales: int = setting(3, "Resolutions, each twice as fine as the last", (1, 4))
    trees: int = setting(24, "Trees in each stage", (1, 200))
    min_leaf: int = setting(20, "Fewest samples in a leaf", (1, 1000))
    samples: int = setting(700_000, "Training voxels, over all cases", (100, 5_000_000))
    stratified: float = setting(0.1, "The share of the samples that is spread evenly over intensity", (0.0, 1.0))


PRESETS = {
    "default": ReplicaSettings(),
    "paper": ReplicaSettings(trees=60, min_leaf=5, samples=100_000, stratified=1.0),
}
