"""How alike two MR images are, whatever their scales, and how well lesions show in one."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage, stats

from ..errors import UserError
from ..geometry import Grid, voxels_of
from ..preprocessing.hounsfield import looks_like_ct
from .pictures import HEAT, paint

_BINS, _ZOOM, _MARGIN = 128, 4, 64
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
    got, wanted = _values(synthetic, true, mask)
    scalable = min(got.mean(), wanted.mean()) > 0 and not (looks_like_ct(synthetic) or looks_like_ct(true))
    error = got * (wanted.mean() / got.mean()) - wanted
    joint = _joint(got, wanted)[0] / len(got)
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


def joint_histogram(first: sitk.Image, second: sitk.Image, mask: sitk.Image, names: tuple[str, str]) -> Image.Image:
    """The first image runs to the right and the second upwards. Colour is the logarithm of the count."""
    counts, (across, up) = _joint(*_values(first, second, mask))
    side, logs = _BINS * _ZOOM, np.log10(counts.T[::-1] + 1)
    picture = Image.new("RGB", (side + 2 * _MARGIN + 30, side + _MARGIN + 34), (24, 24, 24))
    picture.paste(Image.fromarray(paint(logs, (0, logs.max()), HEAT)).resize((side, side), 0), (_MARGIN, 34))
    picture.paste(Image.fromarray(paint(np.linspace([1] * 12, 0, side), (0, 1), HEAT)), (_MARGIN + side + 14, 34))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(14)
    for share in np.linspace(0, 1, 5):
        x, y = _MARGIN + share * side, 34 + (1 - share) * side
        draw.text((x, side + 40), f"{np.interp(share, (0, 1), across):.4g}", font=font, anchor="ma")
        draw.text((_MARGIN - 6, y), f"{np.interp(share, (0, 1), up):.4g}", font=font, anchor="rm")
        draw.text((_MARGIN + side + 32, y), f"{10 ** (share * logs.max()) - 1:.0f}", font=font, anchor="lm")
    draw.text((_MARGIN + side / 2, side + 66), names[0], font=font, anchor="ma")
    draw.text((6, 6), names[1], font=font)
    draw.text((_MARGIN + side + 14, 6), "Voxels", font=font)
    return picture


def _values(first: sitk.Image, second: sitk.Image, mask: sitk.Image) -> tuple[np.ndarray, np.ndarray]:
    a, b = (voxels_of(image)[voxels_of(mask) > 0].astype(float) for image in (first, second))
    finite = np.isfinite(a) & np.isfinite(b)
    if not finite.any() or not (np.ptp(a[finite]) and np.ptp(b[finite]) and a[finite].mean() and b[finite].mean()):
        raise UserError("An image is empty where they are compared. Check that both show the same patient.")
    return a[finite], b[finite]


def _joint(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Counts, and each axis's range. The few values beyond it go into the outermost bins."""
    ranges = [np.percentile(values, (0.05, 99.95)) for values in (first, second)]
    a, b = (
        ((values - low) * (_BINS / max(high - low, 1e-20))).clip(0, _BINS - 1).astype(int)
        for values, (low, high) in zip((first, second), ranges, strict=True)
    )
    return np.bincount(a * _BINS + b, minlength=_BINS**2).reshape(_BINS, _BINS), ranges
