"""What every method offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
import SimpleITK as sitk

from ..core.progress import Progress
from ..preprocessing.prepare import PreparedCase, PreparedScan
from ..preprocessing.recipe import Recipe


@dataclass(frozen=True)
class Synthesis:
    image: sitk.Image
    uncertainty: sitk.Image | None = None


class Synthesizer(Protocol):
    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        """int16 images on the scan's working grid."""

    def arrays(self) -> dict[str, np.ndarray]:
        """All that `restore` needs."""


@runtime_checkable
class Staged(Protocol):
    def shorter(self) -> list[Synthesizer]:
        """What it would be after its first stage, its second, and so on up to the last but one."""


@dataclass(frozen=True)
class Fit:
    synthesizer: Synthesizer
    held_out_mae: np.ndarray | None = None  # (stages, cases), each as if the case were new


class Method(Protocol):
    def fit(
        self, cases: Sequence[PreparedCase], recipe: Recipe, settings: Any, seed: int, progress: Progress
    ) -> Fit: ...

    def restore(self, arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: Any) -> Synthesizer:
        """Raises ValueError or KeyError on arrays that `Synthesizer.arrays` could not have made."""
