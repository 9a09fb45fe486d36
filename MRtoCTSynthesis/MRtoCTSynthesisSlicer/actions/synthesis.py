"""From MR volumes to a synthetic CT."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.io.stamps import origin_of
from MRtoCTSynthesisLib.model.card import read_card

from ..scene.display import UNCERTAINTY_SCALE, set_window, show_as_map
from ..scene.images import Node, set_image
from ..scene.origins import set_node_origin
from ..scene.results import SCALAR_VOLUME, adopt, remove_results, require_in_scene, result_node, result_volume
from ..scene.roles import role_of
from ..task import Steps, Task
from ..worker import run_worker
from .tissues import TISSUES
from .transfer import absolute, fetch, send_volume

SYNTHETIC = "synthetic"
UNCERTAINTY = "uncertainty"
PROFILE_LINE = "profile line"
_UNCERTAINTY_WINDOW_HU = (0, 400)


def synthesize(
    task: Task, model: str | Path, inputs: Sequence[Node], output: Node | None, uncertainty: bool, **options: Any
) -> Steps[Node]:
    card = read_card(absolute(model))
    _check_output(output, inputs)
    files = []
    for number, volume in enumerate(inputs):
        files.append((yield from send_volume(task, volume, f"input{number}", inputs[0])))
    sct_file, spread_file = task.file("sct.nrrd"), task.file("uncertainty.nrrd")
    options |= {"output": sct_file, "uncertainty": spread_file if uncertainty else None}
    yield from run_worker(task, ["predict", absolute(model), *files], options)
    image = yield from fetch(task, sct_file)
    spread = (yield from fetch(task, spread_file)) if uncertainty else None

    mr, is_ct = inputs[0], card.recipe.target_is_ct
    require_in_scene(mr, output)
    _check_output(output, inputs)  # It may have been filled during the run.
    sct = output or result_node(mr, SYNTHETIC, SCALAR_VOLUME, "sCT" if is_ct else f"synthetic {card.recipe.target}")
    adopt(sct, mr, SYNTHETIC)
    # Scores and maps of the earlier image would pass for this one's. What the user has drawn or edited stays.
    kept = [TISSUES, PROFILE_LINE]
    if uncertainty:
        kept.append(UNCERTAINTY)
    remove_results(sct, keep=kept)
    set_image(sct, image, mr)
    set_node_origin(sct, origin_of(image))
    sct.CreateDefaultDisplayNodes()
    if is_ct:
        set_window(sct)
    if spread is not None:
        node = result_volume(sct, UNCERTAINTY, _("uncertainty"), spread)
        show_as_map(
            node, UNCERTAINTY_SCALE, _UNCERTAINTY_WINDOW_HU, _("Uncertainty (HU)") if is_ct else _("Uncertainty")
        )
    return sct


def _check_output(output: Node | None, inputs: Sequence[Node]) -> None:
    if output is None:
        return
    if output in inputs:
        raise UserError(_("The output volume is also an input, and would be lost. Choose another."))
    if output.GetImageData() is not None and role_of(output) != SYNTHETIC:
        message = _(
            'The output "{name}" is not a synthetic image that this module made, and its voxels would be lost. '
            "Choose a new, empty volume."
        )
        raise UserError(message.format(name=output.GetName()))
