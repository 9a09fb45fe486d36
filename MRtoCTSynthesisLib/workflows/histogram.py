"""Two MR images of one patient, side by side."""

from dataclasses import dataclass
from pathlib import Path

import SimpleITK as sitk

from ..core.geometry import Grid, field_of_view, resample, voxels_of
from ..evaluation.contrast import ContrastScores, LesionVisibility, lesion_visibility, score_contrast
from ..io.atomic import whole_output
from ..io.volumes import ImageSource, read_mask, read_volume
from ..preprocessing.body import tissue_mask
from ..reporting.histogram import joint_histogram


@dataclass(frozen=True)
class ContrastComparison:
    """On the first image's grid."""

    first: sitk.Image
    second: sitk.Image
    mask: sitk.Image

    def scores(self) -> ContrastScores:
        """The second image is taken as the true one."""
        return score_contrast(self.first, self.second, self.mask)

    def lesions(self, lesions: ImageSource) -> tuple[LesionVisibility, LesionVisibility]:
        marked = resample(read_mask(lesions), Grid.of(self.first), nearest=True)
        return lesion_visibility(self.first, marked, self.mask), lesion_visibility(self.second, marked, self.mask)

    def save_histogram(self, path: str | Path, names: tuple[str, str] = ("First image", "Second image")) -> None:
        with whole_output(path) as temporary:
            joint_histogram(self.first, self.second, self.mask, names).save(temporary, "PNG")


def compare_contrasts(first: ImageSource, second: ImageSource, mask: ImageSource | None = None) -> ContrastComparison:
    """The images as they lie, inside `mask` or else inside the first one's body."""
    ours, theirs = read_volume(first), read_volume(second)
    grid = Grid.of(ours)
    inside = tissue_mask(ours) if mask is None else resample(read_mask(mask), grid, nearest=True)
    both = grid.image((voxels_of(inside) > 0) & field_of_view(theirs, grid))
    return ContrastComparison(ours, resample(theirs, grid), both)
