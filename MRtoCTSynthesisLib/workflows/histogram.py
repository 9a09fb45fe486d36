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
    """Two images on one grid, ready to be scored and drawn.

    Attributes:
        first: The image whose grid the others have.
        second: The image that counts as the true one.
        mask: The voxels that are compared. Both images cover them.
    """

    first: sitk.Image
    second: sitk.Image
    mask: sitk.Image

    def scores(self) -> ContrastScores:
        """Score the first image against the second."""
        return score_contrast(self.first, self.second, self.mask)

    def lesions(self, lesions: ImageSource) -> tuple[LesionVisibility, LesionVisibility]:
        """Measure how well lesions show in the first image and in the second.

        Args:
            lesions: A mask of the lesions, on any grid.

        Raises:
            UserError: It marks none of the compared voxels, or all of them.
        """
        marked = resample(read_mask(lesions), Grid.of(self.first), nearest=True)
        return lesion_visibility(self.first, marked, self.mask), lesion_visibility(self.second, marked, self.mask)

    def save_histogram(self, path: str | Path, names: tuple[str, str] = ("First image", "Second image")) -> None:
        """Save the joint histogram as a PNG, with `names` as the titles of its x and y axes."""
        picture = joint_histogram(self.first, self.second, self.mask, names)
        with whole_output(path) as temporary:
            picture.save(temporary, "PNG")


def compare_contrasts(first: ImageSource, second: ImageSource, mask: ImageSource | None = None) -> ContrastComparison:
    """Bring two MR images of one patient onto one grid. They are compared as they lie, without registration.

    Args:
        first: An image, a file or a DICOM folder. The comparison has its grid.
        second: Likewise. The scores take it as the true image.
        mask: Where to compare them. By default inside the first image's body.

    Raises:
        UserError: An image or the mask cannot be read.

    Example:
        >>> from MRtoCTSynthesisLib.phantoms import head_phantom
        >>> mr = head_phantom(0, (4, 4, 4)).mr
        >>> round(compare_contrasts(mr, mr * 2).scores().correlation, 3)
        1.0
    """
    first_image = read_volume(first)
    second_image = read_volume(second)
    grid = Grid.of(first_image)
    region = tissue_mask(first_image) if mask is None else resample(read_mask(mask), grid, nearest=True)
    in_both = (voxels_of(region) > 0) & field_of_view(second_image, grid)
    return ContrastComparison(first_image, resample(second_image, grid), grid.image(in_both))
