"""Doses as a planning system shows them: a colour wash with isodose lines over the anatomy, through the target."""

import math
from collections.abc import Sequence

import numpy as np
import slicer
from slicer.i18n import tr as _

from ..scene.display import DOSE_SCALE, set_window, show_as_map
from ..scene.images import Node, central_point, image_of, segment_image, world_to_indices
from ..scene.isodoses import result_isodoses
from ..scene.segments import segment_ids
from ..views.overlays import assign_overlays
from ..views.showing import Layers, show_chart, show_in_three_planes, show_side_by_side, show_table
from .dose_results import DoseResult
from .transfer import STATED_PREFIX

_ISODOSE_PERCENTS = (30, 50, 70, 95)
_LEGEND_INTERVALS = 4  # The legend has a label at each quarter, and those should be round numbers.
_HIGH_DOSE_FRACTION = 0.9  # Without a target, the views go through the region that gets this much of the maximum.


def show_as_wash(doses: Sequence[Node]) -> None:
    """Colour the doses by one scale, so that equal colours mean equal doses."""
    highest = max(_highest(dose) for dose in doses)
    top = _LEGEND_INTERVALS * _rounded_up(highest / _LEGEND_INTERVALS)
    for dose in doses:
        is_relative = dose.GetAttribute(STATED_PREFIX + "dose_units") == "RELATIVE"
        show_as_map(dose, DOSE_SCALE, (0, top), _("Relative dose") if is_relative else _("Dose (Gy)"))


def show_doses(
    result: DoseResult, anatomy: Sequence[Node | None], segmentation: Node | None, prescription: float | None
) -> None:
    """Fill the views with a comparison, and give `result` its caption.

    Args:
        result: Its nodes.
        anatomy: The CT and the synthetic CT, or None for either. One that does not reach the target is left out.
        segmentation: The one that the DVHs were made of.
        prescription: The isodose levels are percentages of this, in Gy. Without it, of the first dose's maximum.
    """
    reference = result.doses[0]
    centre = _centre(result, segmentation)
    ct, sct = (image if image is not None and _contains(image, centre) else None for image in anatomy)
    for image in (ct, sct):
        if image is not None:
            set_window(image)

    show_as_wash(result.doses)
    full_dose = prescription or _highest(reference)
    levels = np.multiply(_ISODOSE_PERCENTS, full_dose / 100).tolist()
    lines = [
        result_isodoses(dose, levels, coloured=image is not None)
        for dose, image in zip(result.doses, (ct, sct), strict=False)
    ]
    result.caption = _caption(result, prescription)

    leader = sct or ct or reference
    assign_overlays(leader, segmentation)
    on_ct = Layers(ct, reference, lines[0])
    if len(result.doses) == 1:
        show_in_three_planes(leader, on_ct, centre.tolist())
    else:
        on_sct = Layers(sct, result.doses[1], lines[1])
        maps = [Layers(ct or sct, result.difference), Layers(ct or sct, result.gamma)]
        show_side_by_side(leader, [on_ct, on_sct, *maps], centre.tolist())
    show_table(result.table)
    show_chart(result.chart)


def _caption(result: DoseResult, prescription: float | None) -> str:
    place = _("the high doses") if result.target is None else result.values["structures"][result.target]["name"]
    return _("through {place}, with isodose lines at {percents}% of {level}").format(
        place=place,
        percents=", ".join(map(str, _ISODOSE_PERCENTS)),
        level=_("the prescription") if prescription else _("the maximum dose"),
    )


def _highest(dose: Node) -> float:
    return float(slicer.util.arrayFromVolume(dose).max())


def _rounded_up(value: float) -> float:
    """To two significant digits."""
    unit = 10 ** (math.floor(math.log10(value)) - 1)
    return math.ceil(value / unit) * unit


def _centre(result: DoseResult, segmentation: Node | None) -> np.ndarray:
    """A point of the target, or else of the high doses, in world coordinates."""
    dose = result.doses[0]
    if result.target is not None:
        target = segment_image(segmentation, segment_ids(segmentation)[result.target], dose)
        point = None if target is None else central_point(target, dose)
        if point is not None:
            return point
    point = central_point(image_of(dose) >= _HIGH_DOSE_FRACTION * _highest(dose), dose)
    assert point is not None  # The maximum itself is among the high doses.
    return point


def _contains(volume: Node, point: np.ndarray) -> bool:
    """Whether a point in world coordinates lies in one of the volume's voxels."""
    if volume.GetImageData() is None:
        return False
    index = world_to_indices(volume, point[None])[0]
    shape = np.array(slicer.util.arrayFromVolume(volume).shape[:3])
    return bool(((index >= -0.5) & (index <= shape - 0.5)).all())
