"""The settings of Psi-CLONE."""

from dataclasses import dataclass

from ..replica.settings import ReplicaSettings
from ..settings import setting

SEQUENCES = ("spgr", "mprage", "t2")
# The optional files of a case that describe its tissues.
MAP_FILES = ("pd_map", "t1_map", "t2_map")
TISSUE_FILES = (*MAP_FILES, "labels")


@dataclass(frozen=True)
class PsiCloneSettings(ReplicaSettings):
    """The settings of the REPLICA that is trained for each new scan, and the kind of pulse sequence."""

    min_leaf: int = setting(10, "Fewest samples in a leaf", (1, 1000))
    samples: int = setting(300_000, "Training voxels, over all cases", (100, 5_000_000))
    sequence: str = setting("spgr", "The kind of the input scans; spgr serves for any other T1", SEQUENCES)
