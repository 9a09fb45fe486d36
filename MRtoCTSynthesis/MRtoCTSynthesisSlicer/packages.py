"""The worker's packages, in a folder of their own. Slicer's packages are never changed."""

import hashlib
import sys
import sysconfig
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from MRtoCTSynthesisLib import UserError
from MRtoCTSynthesisLib.io.atomic import whole_output

from . import RESOURCES
from .process import run_python
from .task import Steps, Task

REQUIREMENTS = RESOURCES / "worker-requirements.txt"


def private_folder() -> Path:
    return Path(slicer.app.slicerUserSettingsFilePath).parent / "MRtoCTSynthesis"


def packages_folder() -> Path:
    """Another Python, platform or list of requirements gets another folder."""
    identity = f"{sys.implementation.cache_tag} {sysconfig.get_platform()} {REQUIREMENTS.read_text()}"
    return private_folder() / f"packages-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


def ensure_packages(task: Task, ask: bool = True) -> Steps[Path]:
    folder = packages_folder()
    if folder.is_dir():
        return folder
    question = _(
        "MRtoCTSynthesis needs Numba, NumPy and tqdm (a download of about 80 MB). They go into a private folder, "
        "and Slicer's own packages stay as they are:\n\n{folder}\n\nInstall them now?"
    )
    # Under --testing nobody can answer, and the dialog would count as declined.
    if (
        ask
        and not slicer.app.testingEnabled()
        and not slicer.util.confirmOkCancelDisplay(question.format(folder=folder))
    ):
        raise UserError(_("The packages were not installed, and nothing can run without them."))
    task.progress.advance(0, _("Installing packages"))
    lines: list[str] = []

    def on_line(line: str) -> None:
        lines.append(line)
        task.progress.note(line)

    with whole_output(folder) as staging:
        options = ["--only-binary=:all:", "--no-input", "--no-warn-conflicts", "--disable-pip-version-check"]
        arguments = ["-m", "pip", "install", *options, "--target", staging, "--requirement", REQUIREMENTS]
        if (yield from run_python(task, arguments, on_line, {})):
            message = _("The packages could not be installed. Check the network connection. {detail}")
            raise UserError(message.format(detail=" ".join(lines[-1:])))
    return folder
