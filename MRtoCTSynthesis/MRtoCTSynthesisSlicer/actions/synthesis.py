"""From MR volumes to a synthetic CT."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.evaluation.pictures import HEAT
from MRtoCTSynthesisLib.workflows.card import read_card

from ..scene.display import set_window, show_as_map
from ..scene.images import Node, set_image
from ..scene.results import SCALAR_VOLUME, adopt, remove_results, require_in_scene, result_node, result_volume
from ..task import Steps, Task
from ..worker import run_worker
from .tissues import TISSUES
from .transfer import absolute, fetch, send_volume

SYNTHETIC, UNCERTAINTY = "synthetic", "uncertainty"
_RECORD = "MRtoCTSynthesis.Record"


def record_of(sct: Node) -> dict[str, Any]:
    """What the worker said of this volume when it made it. Empty for one from elsewhere."""
    return dict(json.loads(sct.GetAttribute(_RECORD) or "{}"))


def synthesize(
    task: Task, model: str | Path, inputs: Sequence[Node], output: Node | None, uncertainty: bool, **options: Any
) -> Steps[Node]:
    card = read_card(absolute(model))
    if output is not None and output in inputs:
        raise UserError(_("The output volume is also an input, and would be lost. Choose another."))
    files = []
    for number, volume in enumerate(inputs):
        files.append((yield from send_volume(task, volume, f"input{number}", inputs[0])))
    sct_file, spread_file = task.file("sct.nrrd"), task.file("uncertainty.nrrd")
    options |= {"output": sct_file, "uncertainty": spread_file if uncertainty else None}
    reply = yield from run_worker(task, ["predict", absolute(model), *files], options)
    image = yield from fetch(task, sct_file)
    spread = (yield from fetch(task, spread_file)) if uncertainty else None

    mr, is_ct = inputs[0], card.recipe.target_is_ct
    require_in_scene(mr, output)
    sct = output or result_node(mr, SYNTHETIC, SCALAR_VOLUME, "sCT" if is_ct else f"synthetic {card.recipe.target}")
    adopt(sct, mr, SYNTHETIC)
    # Scores and maps of the earlier image would pass for this one's. The user's edits to segments stay.
    remove_results(sct, keep=[TISSUES, *[UNCERTAINTY] * uncertainty])
    set_image(sct, image, mr)
    sct.SetAttribute(_RECORD, json.dumps(reply.data))
    sct.CreateDefaultDisplayNodes()
    if is_ct:
        set_window(sct)
    if spread is not None:
        node = result_volume(sct, UNCERTAINTY, _("uncertainty"), spread)
        show_as_map(node, "heat", HEAT, (0, 400), _("Uncertainty (HU)") if is_ct else _("Uncertainty"))
    return sct
