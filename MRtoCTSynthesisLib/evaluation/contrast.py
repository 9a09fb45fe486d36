"""How alike two MR images are, whatever their scales, and how well lesions show in one."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, stats

from ..core.errors import UserError
from ..core.geometry import Grid, voxels_of
from ..preprocessing.hounsfield import looks_like_ct
from .scores import NamedScore

_BINS = 128  # Along each axis of the joint histogram.
_RANGE_PERCENTILES = (0.05, 99.95)  # A few extreme voxels must not squeeze the others into a few bins.
_NARROWEST_RANGE = 1e-20  # Divides in place of the range of an image that is nearly constant.

# A lesion's surroundings lie between these distances from it.
_SURROUNDINGS_FROM_MM = 2.0
_SURROUNDINGS_TO_MM = 6.0


@dataclass(frozen=True)
class ContrastScores:
    """The scores of an MR image against the true one.

    Attributes:
        correlation: Pearson's.
        mae_percent: The mean absolute error after the image is scaled to the true one's mean, in percent of that
            mean. None if an image is a CT or has a negative mean, since such a scale then means nothing.
        psnr: In dB, after the same scaling, with the true image's highest value as the peak. None in the same cases,
            and if there is no error.
        mutual_information: In nats.
    """

    correlation: float
    mae_percent: float | None
    psnr: float | None
    mutual_information: float

    def values(self) -> list[NamedScore]:
        """List each score with the name that people read, and the decimals that are worth showing."""
        return [
            ("Correlation", self.correlation, 3),
            ("MAE (%)", self.mae_percent, 1),
            ("PSNR (dB)", self.psnr, 2),
            ("Mutual information (nats)", self.mutual_information, 3),
        ]


@dataclass(frozen=True)
class LesionVisibility:
    """Lesions against the tissue 2 to 6 mm around them.

    Attributes:
        contrast_percent: How much brighter their median is.
        auc: The chance that a voxel of theirs is brighter than one around them. At 0.5 they are invisible.
    """

    contrast_percent: float
    auc: float

    def describe(self) -> str:
        """Put both numbers on one line."""
        return f"{self.contrast_percent:+.1f}% against their surroundings, AUC {self.auc:.3f}"


def score_contrast(synthetic: sitk.Image, true: sitk.Image, mask: sitk.Image) -> ContrastScores:
    """Score an MR image against the true one, inside a mask. All three share a grid.

    Raises:
        UserError: An image is empty inside the mask.
    """
    values, true_values = paired_values(synthetic, true, mask)
    mean = values.mean()
    true_mean = true_values.mean()
    mae_percent = None
    psnr = None
    if min(mean, true_mean) > 0 and not (looks_like_ct(synthetic) or looks_like_ct(true)):
        error = values * (true_mean / mean) - true_values
        mae_percent = float(100 * np.abs(error).mean() / true_mean)
        if error.any():
            psnr = float(10 * np.log10(true_values.max() ** 2 / (error**2).mean()))
    correlation = float(np.corrcoef(values, true_values)[0, 1])
    return ContrastScores(correlation, mae_percent, psnr, _mutual_information(values, true_values))


def lesion_visibility(image: sitk.Image, lesions: sitk.Image, mask: sitk.Image) -> LesionVisibility:
    """Compare lesions with the tissue around them.

    Args:
        image: An MR image.
        lesions: Their mask, on the same grid.
        mask: The tissue, on the same grid. Nothing outside it counts.

    Raises:
        UserError: The lesions mark none of the tissue, or leave no surroundings.
    """
    values = np.nan_to_num(voxels_of(image))
    spacing = Grid.of(image).spacing[::-1]
    inside = voxels_of(mask) > 0
    is_lesion = (voxels_of(lesions) > 0) & inside
    too_near = _dilate(is_lesion, _SURROUNDINGS_FROM_MM / spacing, at_least=0)
    near_enough = _dilate(is_lesion, _SURROUNDINGS_TO_MM / spacing, at_least=1)
    in_lesions = values[is_lesion]
    around = values[near_enough & ~too_near & inside]
    if not (in_lesions.size and around.size and np.median(around) > 0):
        raise UserError("The mask of the lesions marks nothing inside the tissue, or all of it. Check that it fits.")
    contrast_percent = 100 * (np.median(in_lesions) / np.median(around) - 1)
    # Mann and Whitney's U counts the pairs of voxels in which the lesion's is the brighter.
    brighter_pairs = stats.mannwhitneyu(in_lesions, around, method="asymptotic").statistic
    return LesionVisibility(float(contrast_percent), float(brighter_pairs / (in_lesions.size * around.size)))


def paired_values(first: sitk.Image, second: sitk.Image, mask: sitk.Image) -> tuple[np.ndarray, np.ndarray]:
    """Take two images' values at those voxels of a mask where both are finite. All three share a grid.

    Raises:
        UserError: There are no such voxels, or an image is constant or has a mean of zero there.
    """
    inside = voxels_of(mask) > 0
    first_values = voxels_of(first)[inside].astype(float)
    second_values = voxels_of(second)[inside].astype(float)
    finite = np.isfinite(first_values) & np.isfinite(second_values)
    first_values = first_values[finite]
    second_values = second_values[finite]
    if _is_empty(first_values) or _is_empty(second_values):
        raise UserError("An image is empty where they are compared. Check that both show the same patient.")
    return first_values, second_values


def joint_counts(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Make the joint histogram of paired values.

    Returns:
        The counts, with the bins of `first` along the first axis, and the lowest and highest value of each axis.
        The few values beyond those go into the outermost bins.
    """
    first_bins, first_range = _binned(first)
    second_bins, second_range = _binned(second)
    counts = np.bincount(first_bins * _BINS + second_bins, minlength=_BINS**2)
    return counts.reshape(_BINS, _BINS), [first_range, second_range]


def _is_empty(values: np.ndarray) -> bool:
    return bool(values.size == 0 or np.ptp(values) == 0 or values.mean() == 0)


def _binned(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's bin, and the range of the bins."""
    value_range = np.percentile(values, _RANGE_PERCENTILES)
    low, high = value_range
    bins_per_unit = _BINS / max(high - low, _NARROWEST_RANGE)
    return ((values - low) * bins_per_unit).clip(0, _BINS - 1).astype(int), value_range


def _mutual_information(first: np.ndarray, second: np.ndarray) -> float:
    counts, _ = joint_counts(first, second)
    joint = counts / len(first)
    if_independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    occurs = joint > 0
    return float((joint[occurs] * np.log(joint[occurs] / if_independent[occurs])).sum())


def _dilate(mask: np.ndarray, voxels: np.ndarray, at_least: int) -> np.ndarray:
    """Grow a mask by a box that reaches `voxels` along each axis, rounded."""
    reach = np.maximum(np.rint(voxels), at_least).astype(int)
    return ndimage.maximum_filter(mask, 2 * reach + 1)
