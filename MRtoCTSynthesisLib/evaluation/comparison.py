"""A synthetic CT against the real one: scores and maps."""

import dataclasses
from dataclasses import dataclass
from typing import Self

import numpy as np
import SimpleITK as sitk

from ..core.geometry import AIR_HU, Grid, field_of_view, resample, voxels_of
from ..core.origin import HasOrigin, Origin, require_together
from ..core.structures import Structure, origins_of
from ..io.stamps import origin_of, set_origin
from ..io.volumes import ImageSource, read_mask
from ..preprocessing.couch import ct_body, without_couch
from ..preprocessing.masks import mask_follows_target, place_mask
from ..registration.register import Alignment
from .pairs import moves, origins_of_pair
from .scores import Scores, score
from .tissues import misclassification_map, residual_map


@dataclass(frozen=True)
class Evaluation(Scores):
    """The scores, with the conditions under which they were taken.

    Attributes:
        mask: Where they were taken, in words.
        alignment: Whether and how the CT was moved, in words.
        transform: A 4 x 4 matrix from the synthetic CT's points to the CT's (LPS, mm). A B-spline comes on top.
    """

    mask: str
    alignment: str
    transform: list[list[float]]

    def conditions(self) -> list[tuple[str, str]]:
        """The mask and the alignment, as names and texts."""
        return [("Mask", self.mask), ("Alignment", self.alignment)]


@dataclass(frozen=True)
class ComparedImages(HasOrigin):
    """Both images and the mask, on the synthetic CT's grid.

    Attributes:
        sct: The synthetic CT.
        ct: The real CT, as it was aligned.
        mask: Where they are compared.
        mask_used: Which mask that is, in words.
        alignment: How the CT was moved. None if the user ruled that out.
        origins: Those of the two images as they were read.
    """

    sct: sitk.Image
    ct: sitk.Image
    mask: sitk.Image
    mask_used: str
    alignment: Alignment | None
    origins: dict[str, Origin]

    @classmethod
    def of(cls, synthetic: sitk.Image, real: sitk.Image, mask: ImageSource | None, fit: Alignment | None) -> Self:
        """Bring the real CT and the mask onto the synthetic CT's grid.

        Args:
            synthetic: The synthetic CT.
            real: The real CT.
            mask: Where to compare them. By default, in the real CT's body.
            fit: From the synthetic CT to the real one, or None to take them as they lie.
        """
        grid = Grid.of(synthetic)
        origins = origins_of_pair(synthetic, real)
        transform = None if fit is None else fit.quick_transform(grid)
        if mask is None:
            real = without_couch(real)
            region = resample(ct_body(real), grid, 0, transform, nearest=True)
            mask_used = "the CT's body, without the couch"
        else:
            given = read_mask(mask)
            region = place_mask(given, synthetic, real, grid, transform)
            mask_used = "the given mask"
            if transform is not None:
                follows_ct = mask_follows_target(given, synthetic, real)
                mask_used += ", moved with the CT" if follows_ct else ", as it lies on the sCT"
        inside = grid.image((voxels_of(region) > 0) & field_of_view(real, grid, transform))

        # A new image, so that the path of the CT's DICOM files is not saved with it.
        aligned = grid.image(voxels_of(resample(real, grid, AIR_HU, transform)))
        if origins["CT"] != Origin():
            set_origin(aligned, origins["CT"].without_frame())
        return cls(synthetic, aligned, inside, mask_used, fit, origins)

    @property
    def origin(self) -> Origin:
        """That of the synthetic CT: its model, tube voltage and findings."""
        return origin_of(self.sct)

    @property
    def moved(self) -> bool:
        """Whether the real CT was moved."""
        return moves(self.alignment)

    def scores(self) -> Evaluation:
        """The scores inside the mask."""
        matrix = np.eye(4)
        how = "not checked, as asked"
        if self.alignment is not None:
            matrix = self.alignment.matrix.round(6)
            how = f"the CT was moved: {self.alignment.describe()}" if self.moved else "checked; the CT was not moved"
        scores = dataclasses.asdict(score(self.sct, self.ct, self.mask))
        return Evaluation(**scores, mask=self.mask_used, alignment=how, transform=matrix.tolist())

    def scores_in(self, structure: Structure) -> Scores | None:
        """The scores inside a structure that lies on the synthetic CT. None if it is outside the mask.

        Raises:
            UserError: The structure is in the frame of reference of neither image.
        """
        require_together(self.origins, origins_of([structure]))
        grid = Grid.of(self.sct)
        inside = (voxels_of(structure.on(grid)) > 0) & (voxels_of(self.mask) > 0)
        return score(self.sct, self.ct, grid.image(inside)) if inside.any() else None

    def residual(self) -> sitk.Image:
        """The synthetic CT less the real one in HU, and zero outside the mask."""
        return residual_map(self.sct, self.ct, self.mask)

    def misclassification(self) -> sitk.Image:
        """Zero where the tissue classes agree, and otherwise the real CT's class, counted from 1."""
        return misclassification_map(self.sct, self.ct, self.mask)
