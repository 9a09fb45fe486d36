"""A picture of each training case, for quality control."""

import functools
from pathlib import Path

from ..cohort.preparation import Draw
from ..cohort.quality import CaseQuality, file_name_for
from ..io.atomic import whole_output
from ..preprocessing.prepare import PreparedCase
from ..preprocessing.recipe import Recipe
from .pictures import ct_panel, edges_panel, montage, mr_panel

_FASTEST_COMPRESSION = 1  # Training waits for these pictures.


def write_picture(folder: Path, quality: CaseQuality, case: PreparedCase, recipe: Recipe) -> None:
    """Save a montage of a case's MR, its aligned target, and the target's outlines on the MR.

    Args:
        folder: Gets a PNG that is named after the case.
        quality: What quality control found, for the title.
        case: The images, as training sees them.
        recipe: Says what the target is.
    """
    target_name = recipe.target.upper()
    target_panel = ct_panel if recipe.target_is_ct else mr_panel
    mr = mr_panel("MR, prepared", case.scan.inputs[0])
    target = target_panel(f"{target_name}, aligned", case.target)
    overlay = edges_panel(f"{target_name} edges on the MR", mr, target)
    left_out = "" if quality.is_used else "LEFT OUT. "
    picture = montage(f"{quality.name}: {left_out}Alignment: {quality.alignment}", [mr, target, overlay])
    with whole_output(folder / f"{file_name_for(quality.name)}.png") as temporary:
        picture.save(temporary, compress_level=_FASTEST_COMPRESSION)


def picture_writer(folder: Path | None) -> Draw | None:
    """What `prepare_cohort` calls to save each case's picture in `folder`. None without a folder."""
    return None if folder is None else functools.partial(write_picture, folder)
