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
from .process import PythonProcess, follow
from .task import Steps, Task

REQUIREMENTS = RESOURCES / "worker-requirements.txt"


def private_folder() -> Path:
    """Where the module keeps its packages, its compiled kernels and the demo models."""
    return Path(slicer.app.slicerUserSettingsFilePath).parent / "MRtoCTSynthesis"


def packages_folder() -> Path:
    """Another Python, platform or list of requirements gets another folder."""
    identity = f"{sys.implementation.cache_tag} {sysconfig.get_platform()} {REQUIREMENTS.read_text()}"
    return private_folder() / f"packages-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


def ensure_packages(task: Task, ask: bool = True) -> Steps[Path]:
    """Install the worker's packages unless they are there, and return their folder.

    Args:
        task: The run that needs them.
        ask: Whether the user must agree first.
    """
    folder = packages_folder()
    if folder.is_dir():
        return folder
    # Under --testing nobody can answer, and the dialog would count as declined.
    if ask and not slicer.app.testingEnabled() and not _user_agrees(folder):
        raise UserError(_("The packages were not installed, and nothing can run without them."))
    task.progress.advance(0, _("Installing packages"))
    with whole_output(folder) as staging:
        yield from _pip_install(task, staging)
    return folder


def _user_agrees(folder: Path) -> bool:
    question = _(
        "MRtoCTSynthesis needs Numba, Matplotlib and the packages that these use (a download of about 105 MB). "
        "They go into a private folder, and Slicer's own packages stay as they are:\n\n{folder}\n\nInstall them now?"
    )
    return bool(slicer.util.confirmOkCancelDisplay(question.format(folder=folder)))


def _pip_install(task: Task, folder: Path) -> Steps[None]:
    last_line = ""

    def on_line(line: str) -> None:
        nonlocal last_line
        last_line = line
        task.progress.note(line)

    options = ["--only-binary=:all:", "--no-input", "--no-warn-conflicts", "--disable-pip-version-check"]
    arguments = ["-m", "pip", "install", *options, "--target", folder, "--requirement", REQUIREMENTS]
    # Cancel kills pip before it can clean up, so its temporary files go where the task removes them.
    environment = {"TMPDIR": str(task.scratch)}
    log = task.file("pip.log")
    with log.open("wb") as output:
        pip = PythonProcess(arguments, output, environment)
    try:
        yield from follow(log, on_line, lambda: pip.exit_code is not None)
    finally:
        pip.stop()
    if pip.exit_code:
        message = _("The packages could not be installed. Check the network connection. {detail}")
        raise UserError(message.format(detail=last_line))
