"""CT numbers along a line."""

import numpy as np
import slicer
from scipy import ndimage
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.evaluation.charts import Line

from ..scene.images import Node, world_to_indices
from ..scene.plots import result_chart

PROFILE = "profile"
_POINTS = 400


def plot_profile(sct: Node, ct: Node | None, line: Node) -> Node:
    if line.GetNumberOfDefinedControlPoints() < 2:
        raise UserError(_("The line needs both of its ends. Place them in a slice view."))
    start, end = slicer.util.arrayFromMarkupsControlPoints(line, world=True)[:2]
    points = np.linspace(start, end, _POINTS)

    def values(volume: Node) -> np.ndarray:
        indices = world_to_indices(volume, points).T
        return ndimage.map_coordinates(slicer.util.arrayFromVolume(volume), indices, float, order=1, cval=np.nan)

    curves = [] if ct is None else [Line(_("CT"), values(ct), (0.15, 0.15, 0.15))]
    curves.append(Line(_("Synthetic CT"), values(sct), (0.85, 0.3, 0.1), dashed=True))
    inside = np.isfinite([curve.values for curve in curves]).all(axis=0)
    curves = [Line(curve.name, curve.values[inside], curve.colour, curve.dashed) for curve in curves]
    distance = np.linalg.norm(points - start, axis=1)[inside]
    return result_chart(sct, PROFILE, _("profile"), _("Distance (mm)"), _("CT number (HU)"), distance, curves)
