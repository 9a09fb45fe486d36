"""How alike two MR images are, whatever their scales, and how well lesions show in one."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage, stats

from ..core.errors import UserError
from ..core.geometry import Grid, voxels_of
from ..preprocessing.hounsfield import looks_like_ct

BINS = 128
_AROUND_MM = (2.0, 6.0)


@dataclass(frozen=True)
class ContrastScores:
    correlation: float
    mae_percent: float | None  # Of the true image's mean, after scaling the other to that mean. None for a CT.
    psnr: float | None  # Likewise scaled. The peak is the true image's largest value.
    mutual_information: float

    def values(self) -> list[tuple[str, float | None, int]]:
        return [
            ("Correlation", self.correlation, 3),
            ("MAE (%)", self.mae_percent, 1),
            ("PSNR (dB)", self.psnr, 2),
            ("Mutual information (nats)", self.mutual_information, 3),
        ]


@dataclass(frozen=True)
class LesionVisibility:
    """Lesions against the tissue 2 to 6 mm around them."""

    contrast_percent: float  # How much brighter their median is.
    auc: float  # The chance that a voxel of theirs is the brighter one: 0.5 is invisible.

    def describe(self) -> str:
        return f"{self.contrast_percent:+.1f}% against their surroundings, AUC {self.auc:.3f}"


def score_contrast(synthetic: sitk.Image, true: sitk.Image, mask: sitk.Image) -> ContrastScores:
    """All three share a grid."""
    got, wanted = paired_values(synthetic, true, mask)
    scalable = min(got.mean(), wanted.mean()) > 0 and not (looks_like_ct(synthetic) or looks_like_ct(true))
    error = got * (wanted.mean() / got.mean()) - wanted
    joint = joint_counts(got, wanted)[0] / len(got)
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return ContrastScores(
        float(np.corrcoef(got, wanted)[0, 1]),
        float(100 * np.abs(error).mean() / wanted.mean()) if scalable else None,
        float(10 * np.log10(wanted.max() ** 2 / (error**2).mean())) if scalable and error.any() else None,
        float((joint[joint > 0] * np.log(joint[joint > 0] / independent[joint > 0])).sum()),
    )


def lesion_visibility(image: sitk.Image, lesions: sitk.Image, mask: sitk.Image) -> LesionVisibility:
    inside, values = voxels_of(mask) > 0, np.nan_to_num(voxels_of(image))
    lesion, spacing = (voxels_of(lesions) > 0) & inside, Grid.of(image).spacing[::-1]
    near, far = (
        ndimage.maximum_filter(lesion, 2 * np.maximum(np.rint(reach / spacing), least).astype(int) + 1)
        for least, reach in enumerate(_AROUND_MM)
    )
    own, around = values[lesion], values[far & ~near & inside]
    if not (own.size and around.size and np.median(around) > 0):
        raise UserError("The mask of the lesions marks nothing inside the tissue, or all of it. Check that it fits.")
    auc = stats.mannwhitneyu(own, around, method="asymptotic").statistic / (own.size * around.size)
    return LesionVisibility(float(100 * (np.median(own) / np.median(around) - 1)), float(auc))


def paired_values(first: sitk.Image, second: sitk.Image, mask: sitk.Image) -> tuple[np.ndarray, np.ndarray]:
    a, b = (voxels_of(image)[voxels_of(mask) > 0].astype(float) for image in (first, second))
    finite = np.isfinite(a) & np.isfinite(b)
    if not finite.any() or not (np.ptp(a[finite]) and np.ptp(b[finite]) and a[finite].mean() and b[finite].mean()):
        raise UserError("An image is empty where they are compared. Check that both show the same patient.")
    return a[finite], b[finite]


def joint_counts(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Counts, and each axis's range. The few values beyond it go into the outermost bins."""
    ranges = [np.percentile(values, (0.05, 99.95)) for values in (first, second)]
    a, b = (
        ((values - low) * (BINS / max(high - low, 1e-20))).clip(0, BINS - 1).astype(int)
        for values, (low, high) in zip((first, second), ranges, strict=True)
    )
    return np.bincount(a * BINS + b, minlength=BINS**2).reshape(BINS, BINS), ranges
