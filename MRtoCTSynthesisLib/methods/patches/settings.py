"""Settings that the patch methods share."""

from dataclasses import dataclass

from ..settings import Settings, setting


@dataclass(frozen=True)
class PatchSettings(Settings):
    """How many candidates each patch has, and how densely patches cover the scan."""

    neighbours: int = setting(16, "The most alike training patches that are considered", (2, 128))
    overlap: str = setting("half", "The share of the voxels that a patch is centred on", ("eighth", "half", "all"))


@dataclass(frozen=True)
class LassoSettings(PatchSettings):
    """The settings of the methods that weigh the candidates by the lasso."""

    penalty: float = setting(0.1, "The weight of the L1 norm, for patches of unit length", (0.0, 1.9))


@dataclass(frozen=True)
class DictionarySettings(PatchSettings):
    """The settings of the methods that keep a dictionary of training patches."""

    samples: int = setting(200_000, "Training voxels, over all cases", (100, 5_000_000))
