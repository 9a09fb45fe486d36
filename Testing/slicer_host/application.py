"""`slicer.app`, `slicer.modules`, `slicer.mrmlScene` and the PythonSlicer launcher."""

import importlib
import os
import sys
import sysconfig
import types

import slicer
import vtk
from PyQt5 import QtCore, QtWidgets

from . import pythonqt, widgets
from .views import LayoutManager

_LOGICS = {
    "Colors": "vtkSlicerColorLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Plots": "vtkSlicerPlotsLogic",
    "Tables": "vtkSlicerTablesLogic",
    "Terminologies": "vtkSlicerTerminologiesModuleLogic",
}


class Application:
    """Base/QTCore/qSlicerCoreApplication.h and Base/QTGUI/qSlicerApplication.h"""

    applicationName = "Slicer"

    def __init__(self, home):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        self._qt = QtWidgets.QApplication(["Slicer"])
        self._qt.setOrganizationName("slicer.org")
        QtCore.QSettings.setDefaultFormat(QtCore.QSettings.IniFormat)
        QtCore.QSettings.setPath(QtCore.QSettings.IniFormat, QtCore.QSettings.UserScope, str(home))
        (home / "temporary").mkdir(exist_ok=True)
        self.temporaryPath = str(home / "temporary")
        self.slicerUserSettingsFilePath = str(home / "Slicer.ini")
        self.testing, self.main_window = False, True
        self.on_startup = []
        slicer.app = self
        self._make_scene(home)
        self._layouts = LayoutManager(self._logic)
        _install_python_modules()
        _install_launcher(home)

    def _make_scene(self, home):
        """Base/QTCore/qSlicerCoreApplication.cxx, and Base/QTCore/qSlicerAbstractCoreModule.cxx for the logics."""
        scene = slicer.mrmlScene = slicer.vtkMRMLScene()
        self._logic = slicer.vtkSlicerApplicationLogic()
        self._logic.SetMRMLScene(scene)
        self._logic.SetTemporaryPath(self.temporaryPath)
        cache, files = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
        cache.SetRemoteCacheDirectory(str(home / "cache"))
        files.SetCacheManager(cache)
        scene.SetDataIOManager(files)
        scene.SetCacheManager(cache)
        _keep_hierarchy(scene)
        slicer.modules = types.SimpleNamespace()
        for name, logic_class in _LOGICS.items():
            logic = getattr(slicer, logic_class)()
            logic.SetMRMLApplicationLogic(self._logic)
            self._logic.SetModuleLogic(name, logic)
            logic.SetMRMLScene(scene)
            setattr(slicer.modules, name.lower(), types.SimpleNamespace(logic=lambda logic=logic: logic))

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return self._layouts if self.main_window else None

    def testingEnabled(self):
        return self.testing

    def topLevelWidgets(self):
        return []

    def processEvents(self):
        self._qt.processEvents()

    def connect(self, signature, function):
        assert signature == "startupCompleted()"
        self.on_startup.append(function)

    def open_module(self, folder, name):
        """Base/QTGUI/qSlicerScriptedLoadableModule.cxx: only the module's own folder goes on the path."""
        from .scripted import ModuleDescription

        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
        module = importlib.import_module(name)
        getattr(module, name)(ModuleDescription())
        while self.on_startup:
            self.on_startup.pop()()
        return module

    def show_widget(self, widget_class):
        """Base/QTGUI/qSlicerScriptedLoadableModuleWidget.cxx"""
        parent = QtWidgets.QWidget()
        QtWidgets.QVBoxLayout(parent)
        widget = widget_class(pythonqt.wrap(parent))
        widget.setup()
        parent.show()
        return widget


def _keep_hierarchy(scene):
    """Modules/Loadable/SubjectHierarchy/Widgets/qSlicerSubjectHierarchyPluginLogic.cxx"""

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def remove_item(_scene, _event, node):
        if scene.IsClosing() or not node.IsA("vtkMRMLStorableNode"):
            return
        if item := scene.GetSubjectHierarchyNode().GetItemByDataNode(node):
            scene.GetSubjectHierarchyNode().RemoveItem(item, False, False)

    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, remove_item)
    for event in (scene.EndCloseEvent, scene.EndImportEvent):
        scene.AddObserver(event, lambda *_: slicer.vtkMRMLSubjectHierarchyNode.ResolveSubjectHierarchy(scene))


def _install_python_modules():
    def module(name, **contents):
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name]).update(contents)

    sys.modules["qt"] = pythonqt.make_qt_module()
    module("ctk", ctkMessageBox=widgets.ctkMessageBox)
    module("slicer.i18n", tr=lambda text: text, translate=lambda _, text: text)  # Base/Python/slicer/i18n.py
    sys.modules["slicer.ScriptedLoadableModule"] = importlib.import_module(".scripted", __package__)
    slicer.qMRMLNodeComboBox = pythonqt.wrapped_class(widgets.qMRMLNodeComboBox)
    for widget in widgets.IN_UI_FILES:  # PyQt looks for a custom widget in the module that its header names.
        module(widget.__name__, **{widget.__name__: widget})


def _install_launcher(home):
    """SuperBuild/python_configure_python_launcher.cmake: Python runs as a child, with Slicer's packages first."""
    launcher = home / "bin" / "PythonSlicer"
    launcher.parent.mkdir(exist_ok=True)
    packages = sysconfig.get_path("purelib")
    launcher.write_text(f'#!/bin/sh\nPYTHONPATH="{packages}" "{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    os.environ["PATH"] = f"{launcher.parent}{os.pathsep}{os.environ['PATH']}"
