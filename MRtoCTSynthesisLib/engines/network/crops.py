"""Random training crops, and their augmentation.

A crop is a square of one slice. It is described by where to read it, and no voxel is copied until it is used.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

CROP_SIZE = 64  # Voxels along each side.

_CANDIDATE_CENTRES = 20_000  # Trusted voxels that are drawn once for each case, so that no batch searches a mask.
_MAX_CENTRE_SHIFT = 16  # Voxels by which a crop is moved from its candidate centre, along each axis.
_EDGE_DISTANCE = 20  # A crop's centre stays this many voxels inside the slice, so that most of the crop does.
_MAX_LOG_ZOOM = 0.3  # Each axis is stretched by a factor from 0.74 to 1.35.
_MAX_LOG_GAIN = 0.15  # Each image's intensities are multiplied by a factor from 0.86 to 1.16.

_KEEP_OR_SWAP_AXES = np.array([np.eye(2), np.eye(2)[::-1]])


@dataclass(frozen=True)
class TrainingCase:
    """One patient's volumes, all (z, y, x) on one grid.

    Attributes:
        inputs: The prepared MR images.
        target: The image to predict, in HU for a CT.
        trusted: Not zero where the target can be learned from.
    """

    inputs: Sequence[np.ndarray]
    target: np.ndarray
    trusted: np.ndarray


@dataclass(frozen=True)
class Crop:
    """Where and how to read one training sample.

    Attributes:
        case: The patient.
        target_slice: The index of the slice to predict.
        input_slices: The indices of the slices that the network sees.
        transform: The 2 x 3 affine transform from the crop's pixels to a slice's rows and columns.
        gains: A factor on each input image's intensities.
    """

    case: TrainingCase
    target_slice: int
    input_slices: tuple[int, ...]
    transform: np.ndarray
    gains: np.ndarray


class CropSampler:
    """Draws crops that are mirrored along any axis, turned by right angles, stretched, and made brighter or darker.

    Args:
        cases: The training patients.
        spacing: Their voxels' size along x, y and z, in mm.
        slice_offsets: The slices that the network sees, counted from the one that it predicts.
        rng: The source of every random choice.
    """

    def __init__(
        self,
        cases: Sequence[TrainingCase],
        spacing: Sequence[float],
        slice_offsets: Sequence[int],
        rng: np.random.Generator,
    ) -> None:
        self._cases = cases
        self._slice_offsets = np.array(slice_offsets)
        self._rng = rng
        self._candidate_centres = np.array([_draw_trusted_voxels(case, rng) for case in cases])
        slice_shapes = np.array([case.target.shape[1:] for case in cases])
        self._highest_centres = np.maximum(slice_shapes - _EDGE_DISTANCE, _EDGE_DISTANCE)
        # Where pixels are not square, these factors keep the anatomy's proportions when the axes are swapped.
        pixel_size = (spacing[1], spacing[0])
        self._aspect_ratios = np.outer(np.divide(1, pixel_size), pixel_size)

    def draw(self, case_indices: Sequence[int] | np.ndarray, count: int) -> list[Crop]:
        """Draw `count` crops, each from any of the cases with these indices."""
        # Each kind of choice is drawn for the whole batch at once, since the other threads wait meanwhile.
        chosen = self._rng.choice(case_indices, count)
        target_slices, centres = self._draw_centres(chosen)
        mirror_signs = self._rng.choice([-1, 1], (count, 3))  # Along the crop's rows, its columns, and the slices.
        transforms = self._draw_transforms(centres, mirror_signs[:, :2])
        gains = self._draw_factors(_MAX_LOG_GAIN, (count, len(self._cases[0].inputs)))
        input_slices = (target_slices[:, None] + mirror_signs[:, 2:] * self._slice_offsets).tolist()
        return [
            Crop(self._cases[case], target_slices[i], tuple(input_slices[i]), transforms[i], gains[i])
            for i, case in enumerate(chosen)
        ]

    def _draw_centres(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each chosen case a slice, and a (row, column) near one of that slice's trusted voxels."""
        candidates = self._rng.integers(_CANDIDATE_CENTRES, size=len(chosen))
        voxels = self._candidate_centres[chosen, candidates]
        shifts = self._rng.integers(-_MAX_CENTRE_SHIFT, _MAX_CENTRE_SHIFT, (len(chosen), 2))
        centres = (voxels[:, 1:] + shifts).clip(_EDGE_DISTANCE, self._highest_centres[chosen])
        return voxels[:, 0], centres

    def _draw_transforms(self, centres: np.ndarray, mirror_signs: np.ndarray) -> np.ndarray:
        """(crops, 2, 3): transforms that put the middle of each crop on its centre."""
        count = len(centres)
        zooms = self._draw_factors(_MAX_LOG_ZOOM, (count, 2))
        zooms[::2] = 1  # Every second crop keeps its true size.
        swaps = _KEEP_OR_SWAP_AXES[self._rng.integers(2, size=count)]  # With the mirrors, these give the right angles.
        scales = mirror_signs * zooms
        linear_parts = swaps * scales[:, None] * self._aspect_ratios
        translations = centres - CROP_SIZE // 2 * linear_parts.sum(axis=2)
        return np.dstack([linear_parts, translations])

    def _draw_factors(self, max_log: float, shape: tuple[int, int]) -> np.ndarray:
        """Factors around 1, of which each is as likely as its reciprocal."""
        return np.exp(self._rng.uniform(-max_log, max_log, shape))


def _draw_trusted_voxels(case: TrainingCase, rng: np.random.Generator) -> np.ndarray:
    """(_CANDIDATE_CENTRES, 3): the z, y and x of random trusted voxels."""
    flat_indices = rng.choice(np.flatnonzero(case.trusted), _CANDIDATE_CENTRES)
    return np.transpose(np.unravel_index(flat_indices, case.target.shape))
