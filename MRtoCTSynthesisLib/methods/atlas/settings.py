"""The settings of the atlas method."""

from dataclasses import dataclass

from ..settings import Settings, setting


@dataclass(frozen=True)
class AtlasSettings(Settings):
    """How the atlases are registered to a new patient."""

    field_spacing: float = setting(3.0, "The finest level of the demons, in mm", (1.0, 20.0))
    smoothness: float = setting(1.0, "The Gaussian that smooths the demons' field, in its own voxels", (0.5, 5.0))
