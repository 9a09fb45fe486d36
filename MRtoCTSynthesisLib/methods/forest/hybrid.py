"""Prediction by a U-Net over the whole body, with the trees as a second opinion wherever the U-Net is unsure."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np

from ...core.geometry import voxels_of
from ...core.progress import Progress
from ...engines.network.inference import predict_slices
from ...engines.network.unet import UNet
from ...io.model_file import stored_float, stored_integer
from ...preprocessing.prepare import PreparedScan
from ...preprocessing.recipe import MAX_VALUE
from ..protocol import Synthesis, Synthesizer
from .chain import Chain

WIDENING_RANGE = (1.0, 5.0)  # The U-Net's error bound is never narrowed, and at most widened fivefold.

# The most that a model file may hold. With these, and the widest widening, no sum in `Blend.mix` overflows int16.
_HIGHEST_VALUE = 16_000
_HIGHEST_LOG_BOUND = 8.0

_UNET_SHARE_OF_TIME = 0.65  # For the progress bar.


@dataclass(frozen=True)
class Blend:
    """How the U-Net's output is limited, and then mixed with the trees'. Values are in HU for a CT.

    Attributes:
        max_value: The U-Net's values are clipped to this, and at the bottom to the background.
        max_log_bound: The natural log of its error bound is clipped to this, so that the bound fits int16.
        widening: The factor on that bound, which the U-Net learned on patients that it had seen.
        unsure_bound: The trees are asked where the bound, before widening, is above this.
        tree_weight: There, the result moves this share of the way from the U-Net's value to the trees'.
        max_difference: A larger difference between the two counts as this much. They then see different tissues,
            and a mean would be neither.
        disagreement_weight: This share of the whole difference is added to the bound.
    """

    max_value: int
    max_log_bound: float
    widening: float
    unsure_bound: float
    tree_weight: float
    max_difference: int
    disagreement_weight: float

    def is_unsure(self, bounds: np.ndarray) -> np.ndarray:
        """Where the trees are to be asked, given the U-Net's widened bounds."""
        return bounds > self.unsure_bound * self.widening

    def mix(self, values: np.ndarray, bounds: np.ndarray, tree_values: np.ndarray, unsure: np.ndarray) -> None:
        """Change the U-Net's contiguous int16 `values` and `bounds` in place, where it is `unsure`."""
        indices = np.flatnonzero(unsure)
        difference = tree_values.ravel()[indices] - values.ravel()[indices]
        limited = difference.clip(-self.max_difference, self.max_difference)
        values.ravel()[indices] += np.rint(np.float32(self.tree_weight) * limited).astype(np.int16)
        bounds.ravel()[indices] += (np.float32(self.disagreement_weight) * np.abs(difference)).astype(np.int16)

    def arrays(self) -> dict[str, np.ndarray]:
        """Its entries in a model file."""
        return {f"blend/{name}": np.array(value) for name, value in asdict(self).items()}

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "Blend":
        """Restore it from a model file's arrays.

        Raises:
            KeyError: If a number is missing.
            ValueError: If a number is not valid.
        """
        return Blend(
            max_value=stored_integer(arrays, "blend/max_value", (1, _HIGHEST_VALUE)),
            max_log_bound=stored_float(arrays, "blend/max_log_bound", (0, _HIGHEST_LOG_BOUND)),
            widening=stored_float(arrays, "blend/widening", WIDENING_RANGE),
            unsure_bound=stored_float(arrays, "blend/unsure_bound", (0, _HIGHEST_VALUE)),
            tree_weight=stored_float(arrays, "blend/tree_weight", (0, 1)),
            max_difference=stored_integer(arrays, "blend/max_difference", (0, _HIGHEST_VALUE)),
            disagreement_weight=stored_float(arrays, "blend/disagreement_weight", (0, 1)),
        )


# For new models only: a saved model holds its own. Training sets the widening.
DEFAULT_BLEND = Blend(
    max_value=MAX_VALUE,
    max_log_bound=8.0,
    widening=1.0,
    unsure_bound=80.0,
    tree_weight=0.35,
    max_difference=200,
    disagreement_weight=0.3,
)


@dataclass(frozen=True)
class Hybrid:
    """A trained U-Net and trained trees, as one `Synthesizer`.

    Attributes:
        chain: The trees.
        unet: The network.
        blend: How their predictions are combined.
    """

    chain: Chain
    unet: UNet
    blend: Blend

    def predict(self, scan: PreparedScan, uncertainty: bool, progress: Progress) -> Synthesis:
        """The synthetic image on the scan's working grid and, if `uncertainty` is set, the bound on its error."""
        unet_progress = progress.part(_UNET_SHARE_OF_TIME, "Predicting with the U-Net")
        values, bounds = self.run_unet(scan, voxels_of(scan.region), unet_progress)
        unsure = self.blend.is_unsure(bounds)
        tree_progress = progress.part(1 - _UNET_SHARE_OF_TIME)
        (tree_values,) = self.chain.volumes(scan, unsure.view(np.uint8), with_spread=False, progress=tree_progress)
        self.blend.mix(values, bounds, tree_values, unsure)
        return Synthesis(scan.grid.image(values), scan.grid.image(bounds) if uncertainty else None)

    def run_unet(self, scan: PreparedScan, region: np.ndarray, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
        """Predict with the U-Net alone.

        Args:
            scan: The patient.
            region: A uint8 volume that is 1 where a prediction is wanted, and else 0.
            progress: Advances as slices are done.

        Returns:
            int16 volumes of the values and of the widened bounds on their errors. Outside the region they hold the
            background and 0.
        """
        blend = self.blend
        background = self.chain.recipe.background
        values = np.full(region.shape, background, np.int16)
        bounds = np.zeros(region.shape, np.int16)

        def store_slice(z: int, slice_values: np.ndarray, log_bounds: np.ndarray) -> None:
            inside = region[z].view(bool)
            clipped = slice_values.clip(background, blend.max_value)
            np.copyto(values[z], np.rint(clipped), casting="unsafe", where=inside)
            slice_bounds = np.exp(np.minimum(log_bounds, np.float32(blend.max_log_bound)))
            np.copyto(bounds[z], np.ceil(slice_bounds * np.float32(blend.widening)), casting="unsafe", where=inside)

        predict_slices(self.unet, [voxels_of(image) for image in scan.inputs], region, store_slice, progress)
        return values, bounds

    def arrays(self) -> dict[str, np.ndarray]:
        """Its entries in a model file."""
        return self.chain.arrays() | self.unet.arrays() | self.blend.arrays()

    def shorter(self) -> list[Synthesizer]:
        """The trees alone, after each of their stages. The U-Net counts as the last stage."""
        trees = replace(self.chain, settings=replace(self.chain.settings, filter_steps=0))
        return [*trees.shorter(), trees]
