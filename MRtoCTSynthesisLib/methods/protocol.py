"""What every method offers: a `Method` trains a `Synthesizer`, which makes a `Synthesis` from a scan."""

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
    """What a method makes from one scan, as int16 images on the scan's working grid.

    Attributes:
        image: The synthetic image: in HU for a CT, and on the common intensity scale for an MR.
        uncertainty: The method's own measure of its error, in the same unit. May be None unless it was asked for.
    """

    image: sitk.Image
    uncertainty: sitk.Image | None = None


class Synthesizer(Protocol):
    """What a method has learned."""

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        """Make the synthetic image of one scan.

        Args:
            scan: The inputs, prepared as the training scans were.
            uncertainty: Whether the result must have an uncertainty map.
            progress: Gets reports, and may cancel the work.

        Returns:
            Images on the scan's working grid.
        """

    def arrays(self) -> dict[str, np.ndarray]:
        """The arrays for the model file, by name: all that `Method.restore` needs."""


@runtime_checkable
class Staged(Protocol):
    """A synthesizer that refines its result in stages, each of which can be scored."""

    def shorter(self) -> list[Synthesizer]:
        """What it would be after its first stage, its second, and so on up to the last but one."""


@dataclass(frozen=True)
class Fit:
    """The outcome of training.

    Attributes:
        synthesizer: What was learned.
        held_out_mae: (stages, cases) mean absolute errors in the target's unit, each as if the case were new. None if
            the method cannot estimate them.
    """

    synthesizer: Synthesizer
    held_out_mae: np.ndarray | None = None


class Method(Protocol):
    """The two functions in the `method.py` of each method's folder."""

    def fit(self, cases: Sequence[PreparedCase], recipe: Recipe, settings: Any, seed: int, progress: Progress) -> Fit:
        """Learn the cases' targets from their inputs.

        Args:
            cases: The training pairs, aligned and on their working grids.
            recipe: How they were prepared.
            settings: The method's own kind of `Settings`.
            seed: Fixes every random draw.
            progress: Gets reports, and may cancel the work.

        Returns:
            The synthesizer and, if the method has one, its estimate of the error.
        """

    def restore(self, arrays: Mapping[str, np.ndarray], recipe: Recipe, settings: Any) -> Synthesizer:
        """Rebuild a synthesizer from a model file.

        Args:
            arrays: What `Synthesizer.arrays` returned. They come from a file, so they must be checked.
            recipe: As given to `fit`.
            settings: As given to `fit`.

        Returns:
            A synthesizer that predicts exactly as the saved one did.

        Raises:
            KeyError: If an array is missing.
            ValueError: If an array is not one that `Synthesizer.arrays` could have made.
        """
