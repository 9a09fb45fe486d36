"""The settings of the sparse method."""

from dataclasses import dataclass

from ..atlas.settings import AtlasSettings
from ..patches.settings import LassoSettings
from ..settings import setting


@dataclass(frozen=True)
class SparseSettings(AtlasSettings, LassoSettings):
    """The settings of the atlases' registration and of the lasso, and the size of the search window."""

    window: float = setting(2.0, "How far from its own place a patch looks in each warped atlas, in mm", (0.0, 10.0))
