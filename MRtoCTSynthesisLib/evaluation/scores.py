"""How close a synthetic CT is to the real one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import voxels_of
from .ssim import HIGHEST_HU, LOWEST_HU, RANGE_HU, masked_ssim
from .tissues import BONE_CLASS, TISSUES, classify

# A score for people to read: its name, its value if it has one, and the decimals that are worth showing.
NamedScore = tuple[str, float | None, int]

_NO_VALUE = "n/a"


@dataclass(frozen=True)
class Scores:
    """The scores of a synthetic CT inside a mask.

    A score that has no finite value, such as a Dice without any bone, is None.

    Attributes:
        mae: The mean absolute error, in HU.
        me: The mean error, sCT less CT, in HU.
        psnr: In dB, as in SynthRAD: both images are clipped to -1024 to 3000 HU, and that range is the peak.
        psnr_paper: In dB, as in Huynh et al. (2016): unclipped, and the highest value of the two images is the peak.
        ssim: The structural similarity, as in SynthRAD.
        bone_dice: The Dice coefficient of the two images' bone.
        tissue_accuracy: The share of the voxels that have the right tissue class, from 0 to 1.
        mae_by_tissue: The mean absolute error in each of the CT's tissue classes, in HU.
        voxels: How many were scored.
    """

    mae: float
    me: float
    psnr: float | None
    psnr_paper: float | None
    ssim: float | None
    bone_dice: float | None
    tissue_accuracy: float
    mae_by_tissue: dict[str, float | None]
    voxels: int

    def values(self) -> list[NamedScore]:
        """List each score with the name that people read, and the decimals that are worth showing."""
        return [
            ("MAE (HU)", self.mae, 1),
            ("Mean error (HU)", self.me, 1),
            ("PSNR (dB)", self.psnr, 2),
            ("PSNR, peak of the images (dB)", self.psnr_paper, 2),
            ("SSIM", self.ssim, 3),
            ("Bone Dice", self.bone_dice, 3),
            ("Tissue accuracy", self.tissue_accuracy, 3),
            *((f"MAE in {tissue} (HU)", mae, 1) for tissue, mae in self.mae_by_tissue.items()),
        ]

    def rows(self) -> list[tuple[str, str]]:
        """List each score's name and its value as text."""
        return as_rows(self.values())

    def summary(self) -> str:
        """Put the main scores on one line."""
        bone = "" if self.bone_dice is None else f", bone Dice {self.bone_dice:.2f}"
        return f"MAE {self.mae:.1f} HU, mean error {self.me:+.1f} HU{bone}"


def as_rows(values: Sequence[NamedScore]) -> list[tuple[str, str]]:
    """Write each score's value as text, beside its name."""
    return [(name, _NO_VALUE if value is None else f"{value:.{decimals}f}") for name, value, decimals in values]


def score_table(regions: Sequence[tuple[str, Scores | None]]) -> list[list[str]]:
    """Make a table with a header, a row for each score and a column for each region.

    Args:
        regions: Each one's name and scores. All but the first may have None, if they lie outside the mask.
    """
    _, first_scores = regions[0]
    names = [name for name, _ in first_scores.rows()] if first_scores else []
    columns = [["Score", *names]]
    for region, scores in regions:
        cells = [text for _, text in scores.rows()] if scores else [_NO_VALUE] * len(names)
        columns.append([region, *cells])
    return [list(row) for row in zip(*columns, strict=True)]


def score(sct: sitk.Image, ct: sitk.Image, mask: sitk.Image) -> Scores:
    """Score a synthetic CT against the real one.

    Args:
        sct: In HU.
        ct: In HU, on the same grid.
        mask: The voxels to score, on the same grid.

    Raises:
        UserError: The mask is empty, or an image has values inside it that are not finite.

    Example:
        >>> water = sitk.Image(8, 8, 8, sitk.sitkInt16)
        >>> score(water - 20, water, mask=water == 0).summary()
        'MAE 20.0 HU, mean error -20.0 HU'
    """
    inside = voxels_of(mask) > 0
    synthetic = voxels_of(sct)[inside].astype(np.float32)
    real = voxels_of(ct)[inside].astype(np.float32)
    if not synthetic.size:
        raise UserError("The mask holds no voxel of both images. Check that it belongs to this patient.")
    if not (np.isfinite(synthetic).all() and np.isfinite(real).all()):
        raise UserError("An image has NaN or infinite values inside the mask. Give a mask that leaves them out.")
    error = synthetic - real
    absolute_error = np.abs(error)
    clipped_error = synthetic.clip(LOWEST_HU, HIGHEST_HU) - real.clip(LOWEST_HU, HIGHEST_HU)
    synthetic_class = classify(synthetic)
    real_class = classify(real)
    return Scores(
        mae=_mean(absolute_error),
        me=_mean(error),
        psnr=_psnr(RANGE_HU, clipped_error),
        psnr_paper=_psnr(float(max(synthetic.max(), real.max())), error),
        ssim=masked_ssim(voxels_of(sct), voxels_of(ct), inside),
        bone_dice=dice(synthetic_class == BONE_CLASS, real_class == BONE_CLASS),
        tissue_accuracy=_mean(synthetic_class == real_class),
        mae_by_tissue=_mean_by_tissue(absolute_error, real_class),
        voxels=synthetic.size,
    )


def dice(first: np.ndarray, second: np.ndarray) -> float | None:
    """The Dice coefficient of two boolean masks: 1 if they are equal, 0 if they do not meet, None if both are empty."""
    total = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(first & second) / total) if total else None


def _mean(values: np.ndarray) -> float:
    return float(values.mean(dtype=np.float64))


def _mean_by_tissue(values: np.ndarray, classes: np.ndarray) -> dict[str, float | None]:
    means = {}
    for index, tissue in enumerate(TISSUES):
        in_tissue = values[classes == index]
        means[tissue] = _mean(in_tissue) if in_tissue.size else None
    return means


def _psnr(peak: float, error: np.ndarray) -> float | None:
    mean_square = _mean(error * error)
    return 10 * math.log10(peak**2 / mean_square) if mean_square and peak > 0 else None
