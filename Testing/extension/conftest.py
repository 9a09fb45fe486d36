import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest
from support import ROOT

START = """
import os, pathlib, sys
sys.path.insert(0, sys.argv[1])
import slicer
from slicer_host import Application
application = Application(pathlib.Path(sys.argv[2]))
application.slicerUserSettingsFilePath = sys.argv[3]
application.open_module(sys.argv[4], "MRtoCTSynthesis")
"""
END = """
application.processEvents()
assert not application.errorLogModel().entries, application.errorLogModel().entries
sys.stdout.flush()
os._exit(0)  # VTK crashes when Python tears it down.
"""


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.slicer)


@pytest.fixture(scope="session")
def application(tmp_path_factory):
    from slicer_host import Application

    application = Application(tmp_path_factory.mktemp("slicer"))
    yield application
    application.quit()


@pytest.fixture(scope="session")
def module(application):
    """With the worker's packages really installed, by pip."""
    module = application.open_module(ROOT / "MRtoCTSynthesis", "MRtoCTSynthesis")
    module.MRtoCTSynthesisLogic().installPackages()
    return module


@pytest.fixture
def scene(application):
    """An empty scene. Afterwards no scratch file may be left, and the log must hold no error or warning."""
    import slicer

    application.testing, application.main_window = False, True
    slicer.mrmlScene.Clear()
    log = application.errorLogModel().entries
    log.clear()
    yield slicer.mrmlScene
    application.window.unload_module()
    assert not log
    deadline = time.monotonic() + 5
    while (left := list(Path(application.temporaryPath).iterdir())) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not left


@pytest.fixture
def logic(module, scene):
    return module.MRtoCTSynthesisLogic()


@pytest.fixture
def widget(application, module, scene):
    from PyQt5 import QtCore

    QtCore.QSettings().clear()
    return application.select_module("MRtoCTSynthesis")


@pytest.fixture
def panel(widget):
    return widget.panel


@pytest.fixture
def after_start_up(application, module, tmp_path):
    """Runs code in a newly started host, and returns what it prints. Several starts share their settings."""
    (home := tmp_path / "home").mkdir()

    def start(code, module_folder=ROOT / "MRtoCTSynthesis"):
        arguments = [ROOT / "Testing", home, application.slicerUserSettingsFilePath, module_folder]
        script = START + textwrap.dedent(code) + END
        return subprocess.check_output([sys.executable, "-c", script, *arguments], cwd=home, text=True)

    return start


@pytest.fixture
def synthesized(panel, model_path):
    """The panel, with the head phantom loaded and its synthetic CT made."""
    from slicer_host.driving import run

    run(panel, panel.samples.ui.loadButton)
    panel.synthesize.ui.model.currentPath = str(model_path)
    run(panel, panel.synthesize.ui.applyButton)
    return panel
