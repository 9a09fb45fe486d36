"""A synthetic CT against the real one."""

import dataclasses
from dataclasses import dataclass

import SimpleITK as sitk

from ..evaluation.pictures import ct_panel, montage, mr_panel, residual_panel
from ..evaluation.scores import Scores, score
from ..evaluation.tissues import misclassification_map, residual_map
from ..geometry import AIR_HU, Grid, field_of_view, resample, voxels_of
from ..io.atomic import whole_output
from ..io.structures import Structure
from ..io.volumes import ImageSource, read_mask, read_volume
from ..parallel import parallel_map
from ..preprocessing.couch import ct_body


@dataclass(frozen=True)
class Evaluation(Scores):
    mask: str

    def conditions(self) -> list[tuple[str, str]]:
        return [("Mask", self.mask)]


@dataclass(frozen=True)
class Comparison:
    """Both images and the mask, on the synthetic CT's grid."""

    sct: sitk.Image
    ct: sitk.Image
    mask: sitk.Image
    mask_used: str

    def scores(self) -> Evaluation:
        return Evaluation(**dataclasses.asdict(score(self.sct, self.ct, self.mask)), mask=self.mask_used)

    def scores_in(self, structure: Structure) -> Scores | None:
        """None if the structure lies outside the mask."""
        inside = structure.on(Grid.of(self.sct))
        inside = Grid.of(self.sct).image((voxels_of(inside) > 0) & (voxels_of(self.mask) > 0))
        return score(self.sct, self.ct, inside) if voxels_of(inside).any() else None

    def residual(self) -> sitk.Image:
        return residual_map(self.sct, self.ct, self.mask)

    def misclassification(self) -> sitk.Image:
        return misclassification_map(self.sct, self.ct, self.mask)

    def save_picture(self, path: str, title: str = "", mr: sitk.Image | None = None) -> None:
        panels = [ct_panel("CT", self.ct), ct_panel("Synthetic CT", self.sct), residual_panel(self.residual())]
        with whole_output(path) as temporary:
            montage(title, panels if mr is None else [mr_panel("MR", mr), *panels]).save(temporary, "PNG")


def compare(sct: ImageSource, ct: ImageSource, mask: ImageSource | None = None) -> Comparison:
    synthetic, real = parallel_map(read_volume, (sct, ct))
    grid = Grid.of(synthetic)
    region = ct_body(real) if mask is None else read_mask(mask)
    inside = (voxels_of(resample(region, grid, nearest=True)) > 0) & field_of_view(real, grid)
    mask_used = "the CT's body, without the couch" if mask is None else "the given mask"
    return Comparison(synthetic, resample(real, grid, AIR_HU), grid.image(inside), mask_used)


def evaluate(sct: ImageSource, ct: ImageSource, mask: ImageSource | None = None) -> Evaluation:
    """Scores inside `mask` or, without one, inside the CT's body."""
    return compare(sct, ct, mask).scores()
