"""CT numbers along a line."""

import numpy as np
import slicer
from scipy import ndimage
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError

from ..scene.images import Node, world_to_indices
from ..scene.plots import Curve, result_chart, set_curves, show_groups
from ..views.overlays import assign_overlays

PROFILE = "profile"
_SAMPLES_ALONG_LINE = 400
_CT_COLOUR = (0.15, 0.15, 0.15)
_SCT_COLOUR = (0.85, 0.3, 0.1)


def has_both_ends(line: Node) -> bool:
    """Whether the user has finished placing a markups line."""
    return bool(line.GetNumberOfDefinedControlPoints() >= 2)


def plot_profile(sct: Node, ct: Node | None, line: Node) -> Node:
    """The chart of both volumes' values along a markups line, where it lies inside both.

    Raises:
        UserError: The line lacks an end.
    """
    if not has_both_ends(line):
        raise UserError(_("The line needs both of its ends. Place them in a slice view."))
    start, end = slicer.util.arrayFromMarkupsControlPoints(line, world=True)[:2]
    assign_overlays(sct, line)
    return _plot_between(sct, ct, start, end)


def plot_central_profile(sct: Node, ct: Node) -> Node:
    """The chart for as long as no line is drawn: from the patient's right to the left, through the image's middle."""
    bounds = np.zeros(6)
    sct.GetRASBounds(bounds)
    left, right = bounds[:2]
    middle = bounds.reshape(3, 2).mean(axis=1)
    start = np.array([right, *middle[1:]])
    end = np.array([left, *middle[1:]])
    chart = _plot_between(sct, ct, start, end)
    chart.SetTitle(_("From right to left through the middle"))
    chart.SetTitleVisibility(True)
    return chart


def _plot_between(sct: Node, ct: Node | None, start: np.ndarray, end: np.ndarray) -> Node:
    points = np.linspace(start, end, _SAMPLES_ALONG_LINE)
    profiles = {}
    if ct is not None:
        profiles[Curve(_("CT"), _CT_COLOUR)] = _values_at(points, ct)
    profiles[Curve(_("Synthetic CT"), _SCT_COLOUR, dashed=True)] = _values_at(points, sct)
    inside = np.isfinite(list(profiles.values())).all(axis=0)
    distance = np.linalg.norm(points[inside] - start, axis=1)

    chart = result_chart(sct, PROFILE, _("profile"), _("Distance (mm)"), _("CT number (HU)"))
    set_curves(chart, distance, list(profiles), [values[inside] for values in profiles.values()])
    show_groups(chart, {curve.group for curve in profiles})
    return chart


def _values_at(points: np.ndarray, volume: Node) -> np.ndarray:
    """The volume's values at points in world coordinates, interpolated linearly. NaN outside the volume."""
    indices = world_to_indices(volume, points).T
    return ndimage.map_coordinates(slicer.util.arrayFromVolume(volume), indices, float, order=1, cval=np.nan)
