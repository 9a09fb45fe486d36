"""How close a synthetic CT is to the real one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..core.errors import UserError
from ..core.geometry import voxels_of
from ..core.parallel import parallel_map
from .tissues import TISSUES, classify

_LOWEST_HU, _HIGHEST_HU = -1024, 3000
_RANGE = _HIGHEST_HU - _LOWEST_HU
_WINDOW = 7
_SLAB = 32


@dataclass(frozen=True)
class Scores:
    """Errors are sCT less CT, in HU. A score that has no finite value, such as a Dice without any bone, is None."""

    mae: float
    me: float
    psnr: float | None
    psnr_paper: float | None
    ssim: float | None
    bone_dice: float | None
    tissue_accuracy: float
    mae_by_tissue: dict[str, float | None]
    voxels: int

    def rows(self) -> list[tuple[str, str]]:
        return as_rows(self.values())

    def values(self) -> list[tuple[str, float | None, int]]:
        """Each with the name that people read, and the digits that are worth showing."""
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

    def summary(self) -> str:
        dice = "" if self.bone_dice is None else f", bone Dice {self.bone_dice:.2f}"
        return f"MAE {self.mae:.1f} HU, mean error {self.me:+.1f} HU{dice}"


def as_rows(values: Sequence[tuple[str, float | None, int]]) -> list[tuple[str, str]]:
    return [(name, "n/a" if value is None else f"{value:.{digits}f}") for name, value, digits in values]


def score_table(regions: Sequence[tuple[str, Scores | None]]) -> list[list[str]]:
    """A header and a row for each score, with a column for each region. The first region has scores."""
    names = [name for name, _ in regions[0][1].rows()] if regions[0][1] else []
    columns = [
        [region, *(dict(scores.rows()).values() if scores else ["n/a"] * len(names))] for region, scores in regions
    ]
    return [list(row) for row in zip(["Score", *names], *columns, strict=True)]


def score(sct: sitk.Image, ct: sitk.Image, mask: sitk.Image) -> Scores:
    """All three images share a grid."""
    inside = voxels_of(mask) > 0
    got, true = (voxels_of(image)[inside].astype(np.float32) for image in (sct, ct))
    if not got.size:
        raise UserError("The mask holds no voxel of both images. Check that it belongs to this patient.")
    if not (np.isfinite(got).all() and np.isfinite(true).all()):
        raise UserError("An image has NaN or infinite values inside the mask. Give a mask that leaves them out.")
    error = got - true
    size = np.abs(error)
    got_class, true_class = classify(got), classify(true)
    got_bone, true_bone = got_class == TISSUES.index("bone"), true_class == TISSUES.index("bone")
    bone = np.count_nonzero(got_bone) + np.count_nonzero(true_bone)
    by_tissue = {tissue: size[true_class == number] for number, tissue in enumerate(TISSUES)}
    return Scores(
        mae=_mean(size),
        me=_mean(error),
        psnr=_psnr(_RANGE, got.clip(_LOWEST_HU, _HIGHEST_HU) - true.clip(_LOWEST_HU, _HIGHEST_HU)),
        psnr_paper=_psnr(float(max(got.max(), true.max())), error),
        ssim=_ssim(voxels_of(sct), voxels_of(ct), inside),
        bone_dice=float(2 * np.count_nonzero(got_bone & true_bone) / bone) if bone else None,
        tissue_accuracy=_mean(got_class == true_class),
        mae_by_tissue={tissue: _mean(sizes) if sizes.size else None for tissue, sizes in by_tissue.items()},
        voxels=got.size,
    )


def _mean(values: np.ndarray) -> float:
    return float(values.mean(dtype=np.float64))


def _psnr(peak: float, error: np.ndarray) -> float | None:
    squared = _mean(error * error)
    return 10 * math.log10(peak**2 / squared) if squared and peak > 0 else None


def _ssim(got: np.ndarray, true: np.ndarray, inside: np.ndarray) -> float | None:
    """SynthRAD's SSIM. Only the mask's bounding box is filtered, a slab at a time."""
    half = _WINDOW // 2
    (bounds,) = ndimage.find_objects(inside.view(np.uint8))
    box = tuple(slice(max(0, part.start - half), part.stop + half) for part in bounds)
    got, true, inside = got[box], true[box], inside[box]

    def local_mean(values: np.ndarray) -> np.ndarray:
        return np.asarray(ndimage.uniform_filter(values, _WINDOW)[half:-half, half:-half, half:-half])

    def slab_sum(first: int) -> tuple[float, int]:
        slab = slice(first, first + _SLAB + 2 * half)
        a, b = (
            np.where(inside[slab], image[slab].astype(np.float32).clip(_LOWEST_HU, _HIGHEST_HU) - _LOWEST_HU, 0)
            for image in (got, true)
        )
        scored = inside[slab][half:-half, half:-half, half:-half]
        mean_a, mean_b, squares, product = (local_mean(values)[scored] for values in (a, b, a * a + b * b, a * b))
        unbiased = _WINDOW**3 / (_WINDOW**3 - 1)
        variances, covariance = unbiased * (squares - mean_a**2 - mean_b**2), unbiased * (product - mean_a * mean_b)
        c1, c2 = (0.01 * _RANGE) ** 2, (0.03 * _RANGE) ** 2
        similarity = (
            (2 * mean_a * mean_b + c1) / (mean_a**2 + mean_b**2 + c1) * (2 * covariance + c2) / (variances + c2)
        )
        return float(similarity.sum(dtype=np.float64)), similarity.size

    sums = parallel_map(slab_sum, range(0, len(got) - 2 * half, _SLAB))
    count = sum(count for _, count in sums)
    return sum(total for total, _ in sums) / count if count else None
