"""The attenuation map for PET."""

from collections.abc import Sequence
from dataclasses import dataclass

from slicer.i18n import tr as _

from MRtoCTSynthesisLib.cli.requests import AttenuationRequest
from MRtoCTSynthesisLib.core.geometry import AIR_HU

from ..scene.display import GREY_SCALE, show_as_map
from ..scene.images import Node
from ..scene.results import require_in_scene, result_volume
from ..task import Steps, Task
from ..worker import run_worker
from .transfer import fetch, send_volume

_WINDOW_PER_CM = (0, 0.18)  # Up to dense bone.


@dataclass(frozen=True)
class AttenuationResult:
    """An attenuation map.

    Attributes:
        volume: The attenuation at 511 keV, per centimetre.
        rows: What `mr2ct attenuation` says of it, as names and texts.
    """

    volume: Node
    rows: Sequence[tuple[str, str]]


def attenuation(task: Task, sct: Node, ct: Node | None, kvp: float | None) -> Steps[AttenuationResult]:
    """Make the attenuation map of a synthetic CT.

    Args:
        task: This run.
        sct: The synthetic CT.
        ct: The real CT, if the error in the correction factors is wanted.
        kvp: The tube voltage of the training CTs, in kilovolts. By default, what the synthetic CT states.

    Raises:
        UserError: An image is not in HU, or the two do not belong together.
    """
    sct_file = yield from send_volume(task, sct, "sct")
    ct_file = None
    if ct is not None:
        ct_file = yield from send_volume(task, ct, "ct", sct, AIR_HU)
    map_file = task.file("mu.nrrd")
    outcome = yield from run_worker(task, AttenuationRequest(sct_file, ct_file, map_file, kvp))
    image = yield from fetch(task, map_file)

    require_in_scene(sct)
    volume = result_volume(sct, "attenuation", _("attenuation at 511 keV"), image)
    show_as_map(volume, GREY_SCALE, _WINDOW_PER_CM, _("Attenuation (1/cm)"))
    return AttenuationResult(volume, outcome.rows)
