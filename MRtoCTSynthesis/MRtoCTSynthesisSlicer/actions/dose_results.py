"""The charts, the table and the maps of a dose comparison, as nodes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import SimpleITK as sitk
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError

from ..scene.display import DOSE_DIFFERENCE_SCALE, GAMMA_SCALE, hide_zeros, show_as_map
from ..scene.images import Node
from ..scene.plots import Curve, groups_of, result_chart, set_curves, show_groups, shown_groups
from ..scene.results import distinct, find_result, remove_result, result_table, result_volume
from ..scene.segments import segment_colours

# The roles of the nodes. Saved scenes hold them.
CUMULATIVE = "DVH"
DIFFERENTIAL = "differential DVH"
_DIFFERENCE = "dose difference"
_GAMMA = "gamma"

_ORGANS_AT_FIRST = 3  # With the target that makes eight curves, whose legend still fits a small view.
_TARGET_NAME = re.compile(r"[PCGI]TV", re.IGNORECASE)
_OUTLINE_NAME = re.compile(r"body|external", re.IGNORECASE)
_ROOM_FOR_LEGEND = 1.7  # The dose axis goes this far beyond the curves, so that the legend covers none of them.
_VOLUME_AXIS_PERCENT = (0, 105)  # A curve at 100% must not lie on the frame.
_DIFFERENCE_REACH = 0.03  # The ends of the difference map's scale, as a fraction of the highest dose.
_GAMMA_WINDOW = (0, 2)  # The limit of passing, 1, lies in the middle.


@dataclass
class DoseResult:
    """The nodes of a dose comparison. With a single dose there is no difference and no gamma.

    Attributes:
        chart: The cumulative DVHs.
        differentialChart: The differential DVHs.
        table: The DVH metrics.
        values: What `mr2ct dvh --json` prints.
        doses: The dose on the CT and, if there is one, that on the synthetic CT.
        difference: The second dose less the first, in Gy.
        gamma: The gamma index.
        target: The position among the segments of the one on which the views are centred.
        caption: Says where the views lie, and at which levels the isodose lines are drawn.
    """

    chart: Node
    differentialChart: Node
    table: Node
    values: dict[str, Any]
    doses: list[Node] = field(default_factory=list)
    difference: Node | None = None
    gamma: Node | None = None
    target: int | None = None
    caption: str = ""


def make_results(
    source: Node,
    doses: list[Node],
    segmentation: Node | None,
    target: str | None,
    values: dict[str, Any],
    images: Mapping[str, sitk.Image],
) -> DoseResult:
    """Make or update the nodes of a comparison.

    Args:
        source: The volume that they are results of, and in whose coordinates the images lie.
        doses: The one or two doses.
        segmentation: Gives the curves their colours.
        target: The name of the target. Without one, the likeliest structure is taken.
        values: The data of the worker's outcome.
        images: The worker's images, by the names of their files.

    Raises:
        UserError: No structure has the target's name.
    """
    structures = values["structures"]
    names = distinct([structure["name"] for structure in structures])
    curves = _curves(names, segment_colours(segmentation), compared=len(doses) == 2)
    target_index = _find_target(structures, target)
    plotted = _earlier_choice(source, names) or _first_choice(structures, names, target_index)
    if target_index is not None:
        plotted.append(names[target_index])

    chart, differential_chart = _dvh_charts(source, curves, values)
    plot_structures([chart, differential_chart], plotted)
    header, *rows = values["table"]
    table = result_table(source, "DVH metrics", _("DVH metrics"), header, rows)

    result = DoseResult(chart, differential_chart, table, values, doses, target=target_index)
    if len(doses) == 2:
        result.difference = _difference_map(source, images["dose-difference"], highest_dose=values["levels"][-1])
        result.gamma = _gamma_map(source, images["gamma"])
    else:
        remove_result(find_result(source, _DIFFERENCE))
        remove_result(find_result(source, _GAMMA))
    return result


def plot_structures(charts: Sequence[Node], names: Sequence[str]) -> None:
    """Draw the DVHs of these structures in each chart, and no others.

    Raises:
        UserError: A chart has no structure of one of the names.
    """
    for chart in charts:
        known = groups_of(chart)
        for name in names:
            if name not in known:
                raise _no_such_structure(name, known)
        show_groups(chart, names)


def _no_such_structure(name: str, known: Sequence[str]) -> UserError:
    message = _('No structure is called "{name}". There are: {names}.')
    return UserError(message.format(name=name, names=", ".join(known)))


def _difference_map(source: Node, image: sitk.Image, highest_dose: float) -> Node:
    volume = result_volume(source, _DIFFERENCE, _("dose difference"), image)
    reach = float(f"{_DIFFERENCE_REACH * highest_dose:.2g}")  # Rounded for the legend.
    show_as_map(volume, DOSE_DIFFERENCE_SCALE, (-reach, reach), _("sCT - CT (Gy)"))
    return volume


def _gamma_map(source: Node, image: sitk.Image) -> Node:
    volume = result_volume(source, _GAMMA, _("gamma"), image)
    show_as_map(volume, GAMMA_SCALE, _GAMMA_WINDOW, _("Gamma"))
    hide_zeros(volume)  # Those voxels lie under the dose threshold, and were not tested.
    return volume


def _dvh_charts(source: Node, curves: Sequence[Curve], values: Mapping[str, Any]) -> tuple[Node, Node]:
    """The cumulative and the differential chart."""
    levels = np.array(values["levels"])
    cumulative, differential = np.reshape(values["curves"], (2, len(curves), len(levels)))
    cumulative_chart = _dvh_chart(source, CUMULATIVE, _("Volume (%)"), levels, curves, cumulative)
    cumulative_chart.SetYAxisRangeAuto(False)
    cumulative_chart.SetYAxisRange(*_VOLUME_AXIS_PERCENT)
    differential_chart = _dvh_chart(source, DIFFERENTIAL, _("Volume (%/Gy)"), levels, curves, differential)
    return cumulative_chart, differential_chart


def _curves(names: Sequence[str], colours: Sequence[Sequence[float]], compared: bool) -> list[Curve]:
    curves = []
    for name, colour in zip(names, colours, strict=True):
        if compared:
            curves.append(Curve(_("{name} CT").format(name=name), colour, group=name))
            curves.append(Curve(_("{name} sCT").format(name=name), colour, dashed=True, group=name))
        else:
            curves.append(Curve(name, colour, group=name))
    return curves


def _dvh_chart(
    source: Node, role: str, y_title: str, levels: np.ndarray, curves: Sequence[Curve], volumes: np.ndarray
) -> Node:
    chart = result_chart(source, role, role, _("Dose (Gy)"), y_title)
    set_curves(chart, levels, curves, list(volumes))
    chart.SetXAxisRangeAuto(False)
    chart.SetXAxisRange(0, _ROOM_FOR_LEGEND * levels[-1])
    return chart


def _by_falling_dose(structures: Sequence[Mapping[str, Any]]) -> list[int]:
    """The positions of the structures that lie in the dose grid, starting with the highest mean dose."""
    covered = [index for index, structure in enumerate(structures) if structure["Dmean"] is not None]
    return sorted(covered, key=lambda index: structures[index]["Dmean"], reverse=True)


def _find_target(structures: Sequence[Mapping[str, Any]], target: str | None) -> int | None:
    """The named structure; or else the hottest planning target volume, the hottest other target, or the hottest."""
    names = [structure["name"] for structure in structures]
    if target:
        matches = [index for index, name in enumerate(names) if name.lower() == target.lower()]
        if not matches:
            raise _no_such_structure(target, names)
        return names.index(target) if target in names else matches[0]
    hottest = _by_falling_dose(structures)
    targets = [index for index in hottest if _TARGET_NAME.match(names[index])]
    planning_targets = [index for index in targets if names[index].upper().startswith("PTV")]
    candidates = planning_targets or targets or hottest
    return candidates[0] if candidates else None


def _earlier_choice(source: Node, names: list[str]) -> list[str]:
    """What the user had plotted, if this is another comparison of the same structures."""
    chart = find_result(source, CUMULATIVE)
    return shown_groups(chart) if chart is not None and groups_of(chart) == names else []


def _first_choice(structures: Sequence[Mapping[str, Any]], names: list[str], target: int | None) -> list[str]:
    """The organs that get the most dose or, if there are only a few structures, all of them."""
    if len(names) <= 1 + _ORGANS_AT_FIRST:
        return list(names)
    others = [names[index] for index in _by_falling_dose(structures) if index != target]
    organs = [name for name in others if not (_TARGET_NAME.match(name) or _OUTLINE_NAME.match(name))]
    return organs[:_ORGANS_AT_FIRST]
