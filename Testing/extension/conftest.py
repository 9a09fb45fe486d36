import time
from pathlib import Path

import pytest
from support import ROOT


def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.slicer)


@pytest.fixture(scope="session")
def application(tmp_path_factory):
    from slicer_host import Application

    return Application(tmp_path_factory.mktemp("slicer"))


@pytest.fixture(scope="session")
def module(application):
    """With the worker's packages really installed, by pip."""
    module = application.open_module(ROOT / "MRtoCTSynthesis", "MRtoCTSynthesis")
    module.MRtoCTSynthesisLogic().installPackages()
    return module


@pytest.fixture
def scene(application):
    """An empty scene. Afterwards no scratch file may be left, and neither a slot nor VTK may have complained."""
    import slicer
    import vtk
    from slicer_host import pythonqt

    application.testing, application.main_window = False, True
    slicer.mrmlScene.Clear()
    complaints = vtk.vtkStringOutputWindow()
    vtk.vtkOutputWindow.SetInstance(complaints)
    yield slicer.mrmlScene
    errors, pythonqt.slot_errors[:] = list(pythonqt.slot_errors), []
    if errors:
        raise errors[0]
    assert "ERROR" not in complaints.GetOutput()
    deadline = time.monotonic() + 5
    while (left := list(Path(application.temporaryPath).iterdir())) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not left


@pytest.fixture
def logic(module, scene):
    return module.MRtoCTSynthesisLogic()


@pytest.fixture
def widget(application, module, scene):
    from PyQt5 import QtCore, sip

    QtCore.QSettings().clear()
    widget = application.show_widget(module.MRtoCTSynthesisWidget)
    yield widget
    widget.cleanup()
    sip.delete(widget.parent.qt_object)


@pytest.fixture
def panel(widget):
    return widget.panel
