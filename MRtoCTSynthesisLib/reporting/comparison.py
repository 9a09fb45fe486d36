"""The picture of a synthetic CT beside the real one."""

from pathlib import Path

import SimpleITK as sitk

from ..evaluation.comparison import ComparedImages
from ..io.atomic import whole_output
from .pictures import Panel, ct_panel, montage, mr_panel, residual_panel


def comparison_panels(comparison: ComparedImages, mr: sitk.Image | None) -> list[Panel]:
    """The MR if it is given, the CT, the synthetic CT and the residual."""
    panels = [] if mr is None else [mr_panel("MR", mr)]
    panels.append(ct_panel("CT", comparison.ct))
    panels.append(ct_panel("Synthetic CT", comparison.sct))
    panels.append(residual_panel(comparison.residual()))
    return panels


def save_comparison(path: str | Path, comparison: ComparedImages, title: str, mr: sitk.Image | None) -> None:
    """Save `comparison_panels` under a title, as a PNG file."""
    with whole_output(path) as temporary:
        montage(title, comparison_panels(comparison, mr)).save(temporary, "PNG")
