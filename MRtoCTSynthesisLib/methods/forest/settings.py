"""The settings and presets of the method `forest`."""

from dataclasses import dataclass

from ..settings import Settings, setting


@dataclass(frozen=True)
class ForestSettings(Settings):
    """The U-Net's length of training, and all that shapes the trees. Each setting has its default, help and range."""

    filter_steps: int = setting(10_000, "Steps of training for the U-Net; 0: trees alone", (0, 1_000_000))
    features: str = setting("steered", "The kind of features", ("steered", "paper"))
    coordinates: str = setting(
        "auto", "Use position as a feature; auto: when the patients share a common space", ("auto", "always", "never")
    )
    stages: int = setting(1, "Forests in the auto-context chain", (1, 8))
    trees: int = setting(12, "Trees in each stage", (1, 200))
    max_depth: int = setting(19, "Greatest depth of a tree", (1, 64))
    min_leaf: int = setting(20, "Fewest samples in a leaf", (1, 1000))
    min_gain: float = setting(50.0, "Least gain that is worth a split, in HU", (0.0, 10000.0))
    features_tried: int = setting(32, "Features drawn at each split", (1, 4096))
    samples: int = setting(800_000, "Training voxels, over all cases", (100, 5_000_000))
    structured: bool = setting(True, "Predict 3 x 3 x 3 patches; otherwise single voxels, as the classic forest does")
    components: int = setting(10, "PCA coefficients of a patch that splits are judged on", (1, 15))
    ensemble: str = setting(
        "median-of-medians", "How leaves and trees are combined", ("mean", "median-of-means", "median-of-medians")
    )
    balanced: bool = setting(True, "Prefer even splits, which make shorter trees")
    agreement: int = setting(0, "Where the first four trees agree to this many HU, skip the rest; 0: never", (0, 1000))
    every_voxel: bool = setting(False, "Centre a patch on every voxel; otherwise on every second one")

    @property
    def has_unet(self) -> bool:
        """Whether the model has a U-Net, and not trees alone."""
        return self.filter_steps > 0


PRESETS = {
    "default": ForestSettings(),
    # As in Huynh et al. 2016, which does not state min_gain, features_tried or samples.
    "paper": ForestSettings(
        filter_steps=0,
        features="paper",
        coordinates="always",
        stages=3,
        trees=20,
        max_depth=19,
        min_leaf=5,
        min_gain=0.0,
        features_tried=42,
        samples=192_000,
        components=10,
        ensemble="median-of-means",
        balanced=False,
        every_voxel=True,
    ),
    "trees": ForestSettings(filter_steps=0, stages=3, trees=24, min_leaf=10, agreement=60),
}
