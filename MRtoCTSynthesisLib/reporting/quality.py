"""A picture of each training case, for quality control."""

import functools
from pathlib import Path

from ..cohort.preparation import Draw
from ..cohort.quality import CaseQuality, file_name_for
from ..io.atomic import whole_output
from ..preprocessing.prepare import PreparedCase
from ..preprocessing.recipe import Recipe
from .pictures import ct_panel, edges_panel, montage, mr_panel


def write_picture(folder: Path, quality: CaseQuality, case: PreparedCase, recipe: Recipe) -> None:
    mr = mr_panel("MR, prepared", case.scan.inputs[0])
    target = (ct_panel if recipe.target_is_ct else mr_panel)(f"{recipe.target.upper()}, aligned", case.target)
    panels = [mr, target, edges_panel(f"{recipe.target.upper()} edges on the MR", mr, target)]
    title = f"{quality.name}: {'LEFT OUT. ' * bool(quality.left_out)}Alignment: {quality.alignment}"
    with whole_output(folder / f"{file_name_for(quality.name)}.png") as temporary:
        montage(title, panels).save(temporary, compress_level=1)


def picture_writer(folder: Path | None) -> Draw | None:
    """What `prepare_cohort` calls to save each case's picture in `folder`. None without a folder."""
    return None if folder is None else functools.partial(write_picture, folder)
