"""A synthetic CT against the real one."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..core.errors import UserError
from ..core.geometry import AIR_HU, Grid, field_of_view, resample, voxels_of
from ..core.parallel import parallel_map
from ..core.structures import Structure
from ..evaluation.scores import Scores, score
from ..evaluation.tissues import misclassification_map, residual_map
from ..io.atomic import whole_output
from ..io.dicom.files import patient_of
from ..io.dicom.volume import source_header
from ..io.volumes import ImageSource, describe, read_mask, read_volume
from ..model.stamps import stamped_flags
from ..preprocessing.couch import ct_body, without_couch
from ..preprocessing.hounsfield import why_not_hu
from ..preprocessing.masks import mask_follows_target, place_mask
from ..registration.register import Alignment, check_alignment, register
from ..reporting.pictures import Panel, ct_panel, montage, mr_panel, residual_panel

_OFF_MM = 1.0


@dataclass(frozen=True)
class Evaluation(Scores):
    mask: str
    alignment: str
    transform: list[list[float]]  # 4 x 4, from the sCT's points to the CT's (LPS); a B-spline comes on top.

    def conditions(self) -> list[tuple[str, str]]:
        return [("Mask", self.mask), ("Alignment", self.alignment)]


@dataclass(frozen=True)
class Comparison:
    """Both images and the mask, on the synthetic CT's grid."""

    sct: sitk.Image
    ct: sitk.Image
    mask: sitk.Image
    mask_used: str
    alignment: Alignment | None  # None if the user ruled it out.

    @property
    def moved(self) -> bool:
        return self.alignment is not None and self.alignment.kind != "none"

    def scores(self) -> Evaluation:
        matrix = self.alignment.matrix.round(6).tolist() if self.alignment else np.eye(4).tolist()
        how = "not checked, as asked"
        if self.alignment is not None:
            how = f"the CT was moved: {self.alignment.describe()}" if self.moved else "checked; the CT was not moved"
        scores = dataclasses.asdict(score(self.sct, self.ct, self.mask))
        return Evaluation(**scores, mask=self.mask_used, alignment=how, transform=matrix)

    def scores_in(self, structure: Structure) -> Scores | None:
        """For a structure that lies on the synthetic CT. None if it is outside the mask."""
        grid = Grid.of(self.sct)
        inside = (voxels_of(structure.on(grid)) > 0) & (voxels_of(self.mask) > 0)
        return score(self.sct, self.ct, grid.image(inside)) if inside.any() else None

    def residual(self) -> sitk.Image:
        return residual_map(self.sct, self.ct, self.mask)

    def misclassification(self) -> sitk.Image:
        return misclassification_map(self.sct, self.ct, self.mask)

    @property
    def flags(self) -> list[str]:
        return stamped_flags(self.sct)

    def panels(self, mr: sitk.Image | None = None) -> list[Panel]:
        panels = [ct_panel("CT", self.ct), ct_panel("Synthetic CT", self.sct), residual_panel(self.residual())]
        return panels if mr is None else [mr_panel("MR", mr), *panels]

    def save_picture(self, path: str | Path, title: str = "", mr: sitk.Image | None = None) -> None:
        with whole_output(path) as temporary:
            montage(title, self.panels(mr)).save(temporary, "PNG")


def compare(sct: ImageSource, ct: ImageSource, mask: ImageSource | None = None, alignment: str = "auto") -> Comparison:
    """`alignment`: "auto" moves the CT rigidly if it is off, "none" never, and "rigid" or "bspline" always."""
    synthetic, real = read_pair(sct, ct)
    return bring_together(synthetic, real, mask, align_for_comparison(synthetic, real, alignment))


def bring_together(
    synthetic: sitk.Image, real: sitk.Image, mask: ImageSource | None, fit: Alignment | None
) -> Comparison:
    grid = Grid.of(synthetic)
    transform = fit and fit.quick_transform(grid)
    if mask is None:
        real, mask_used = without_couch(real), "the CT's body, without the couch"
        region = resample(ct_body(real), grid, 0, transform, nearest=True)
    else:
        region, mask_used = read_mask(mask), "the given mask"
        follows_ct = mask_follows_target(region, synthetic, real)
        region = place_mask(region, synthetic, real, grid, transform)
        mask_used += "" if transform is None else ", moved with the CT" if follows_ct else ", as it lies on the sCT"
    inside = grid.image((voxels_of(region) > 0) & field_of_view(real, grid, transform))
    # A new image, so that the path of the CT's DICOM files is not saved with it.
    aligned = grid.image(voxels_of(resample(real, grid, AIR_HU, transform)))
    return Comparison(synthetic, aligned, inside, mask_used, fit)


def evaluate(sct: ImageSource, ct: ImageSource, mask: ImageSource | None = None, alignment: str = "auto") -> Evaluation:
    """Scores inside `mask` or, without one, inside the CT's body."""
    return compare(sct, ct, mask, alignment).scores()


def read_pair(sct: ImageSource, ct: ImageSource) -> tuple[sitk.Image, sitk.Image]:
    synthetic, real = parallel_map(read_ct, (sct, ct))
    if len({patient_of(header) for header in map(source_header, (synthetic, real)) if header is not None}) > 1:
        raise UserError("The CT and the synthetic CT belong to different patients, by their DICOM patient IDs.")
    return synthetic, real


def read_ct(source: ImageSource) -> sitk.Image:
    image = read_volume(source, "CT")
    if reason := why_not_hu(image):
        raise UserError(f"{describe(source)} is not a CT in HU: {reason}. Check that it is the right image.")
    return image


def align_for_comparison(synthetic: sitk.Image, real: sitk.Image, kind: str) -> Alignment | None:
    if kind == "none":
        return None
    if kind == "auto":
        as_given, apart = check_alignment(synthetic, real)
        if not as_given.failed and apart < _OFF_MM:
            return as_given
    fit = register(synthetic, real, "rigid" if kind == "auto" else kind)
    if kind == "auto" and fit.shift_mm < _OFF_MM and as_given.score:  # A poor sCT, but in the right place.
        return as_given
    if fit.failed:
        raise UserError(
            f"The CT could not be aligned to the synthetic CT (score {fit.score:.2f}). Check that both show the same "
            "patient. If you know that they lie on one another, set the alignment to none."
        )
    return fit
