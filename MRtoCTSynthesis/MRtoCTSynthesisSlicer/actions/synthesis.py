"""From MR volumes to a synthetic CT."""

from collections.abc import Sequence
from pathlib import Path

import SimpleITK as sitk
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.cli.requests import PredictRequest
from MRtoCTSynthesisLib.io.stamps import origin_of
from MRtoCTSynthesisLib.model.card import read_card

from ..scene.display import UNCERTAINTY_SCALE, set_window, show_as_map
from ..scene.images import Node, set_image
from ..scene.origins import set_node_origin
from ..scene.results import SCALAR_VOLUME, adopt, remove_results, require_in_scene, result_node, result_volume
from ..scene.roles import role_of
from ..task import Steps, Task
from ..worker import run_worker
from .choices import SynthesisChoices
from .tissues import TISSUES
from .transfer import absolute, fetch, send_volume

# The roles of the nodes. Saved scenes hold them.
SYNTHETIC = "synthetic"
UNCERTAINTY = "uncertainty"
PROFILE_LINE = "profile line"

_UNCERTAINTY_WINDOW_HU = (0, 400)


def synthesize(
    task: Task,
    model: str | Path,
    inputs: Sequence[Node],
    output: Node | None,
    uncertainty: bool,
    choices: SynthesisChoices,
) -> Steps[Node]:
    """Make one patient's synthetic image.

    Args:
        task: This run.
        model: The model file.
        inputs: A volume for each of the model's inputs, in their order.
        output: An empty volume or an earlier result, to fill. By default, the first input's own result.
        uncertainty: Whether to make the uncertainty map too.
        choices: How the inputs are checked.

    Returns:
        The volume with the synthetic image.

    Raises:
        UserError: The model cannot be read, an input is refused, or the output holds the user's own voxels.
    """
    model = absolute(model)
    if not inputs:
        raise UserError(_("There is no MR. Give a volume for each of the model's inputs."))
    recipe = read_card(model).recipe
    _check_output(output, inputs)
    input_files = []
    for number, volume in enumerate(inputs):
        input_file = yield from send_volume(task, volume, f"input{number}", inputs[0])
        input_files.append(input_file)
    uncertainty_file = task.file("uncertainty.nrrd") if uncertainty else None
    request = PredictRequest(model, tuple(input_files), task.file("sct.nrrd"), uncertainty_file, choices.predict)
    yield from run_worker(task, request, choices.threads)
    image = yield from fetch(task, request.output)
    uncertainty_map = None
    if uncertainty_file is not None:
        uncertainty_map = yield from fetch(task, uncertainty_file)

    mr = inputs[0]
    require_in_scene(mr, output)
    _check_output(output, inputs)  # It may have been filled during the run.
    title = "sCT" if recipe.target_is_ct else f"synthetic {recipe.target}"
    sct = output or result_node(mr, SYNTHETIC, SCALAR_VOLUME, title)
    _replace_image(sct, image, mr, keep_uncertainty=uncertainty)
    if recipe.target_is_ct:
        set_window(sct)
    if uncertainty_map is not None:
        node = result_volume(sct, UNCERTAINTY, _("uncertainty"), uncertainty_map)
        legend = _("Uncertainty (HU)") if recipe.target_is_ct else _("Uncertainty")
        show_as_map(node, UNCERTAINTY_SCALE, _UNCERTAINTY_WINDOW_HU, legend)
    return sct


def _replace_image(sct: Node, image: sitk.Image, mr: Node, keep_uncertainty: bool) -> None:
    adopt(sct, mr, SYNTHETIC)
    # Scores and maps of the earlier image would pass for this one's. What the user has drawn or edited stays.
    kept = [TISSUES, PROFILE_LINE]
    if keep_uncertainty:
        kept.append(UNCERTAINTY)
    remove_results(sct, keep=kept)
    set_image(sct, image, mr)
    set_node_origin(sct, origin_of(image))
    sct.CreateDefaultDisplayNodes()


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
