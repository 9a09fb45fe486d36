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
from .error_log import LEVELS, ErrorLog
from .main_window import MainWindow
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
# The nodes for which one of Slicer's plugins makes an item at the root of the subject hierarchy.
_IN_HIERARCHY = ("vtkMRMLDisplayableNode", "vtkMRMLTableNode", "vtkMRMLPlotChartNode", "vtkMRMLPlotSeriesNode")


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
        self._slots = {"startupCompleted()": [], "aboutToQuit()": []}
        self._modules = {}
        slicer.app = self
        self._make_scene(home)
        self._log = ErrorLog()  # Only now: the logics complain of the data files that slicer-core lacks.
        self._layouts = LayoutManager(self._logic)
        self.window = MainWindow()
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
        label_colours = slicer.vtkMRMLColorTableNode()  # The application reads this default from a file.
        label_colours.SetTypeToLabels()
        label_colours.SetSingletonTag("FileGenericColors.txt")
        label_colours.SetSaveWithScene(False)
        scene.AddNode(label_colours)

    def applicationLogic(self):
        return self._logic

    def layoutManager(self):
        return self._layouts if self.main_window else None

    def testingEnabled(self):
        return self.testing

    def topLevelWidgets(self):
        return [pythonqt.wrap(self.window)] if self.main_window else []

    def errorLogModel(self):
        return self._log

    def processEvents(self, flags=QtCore.QEventLoop.AllEvents):
        self._qt.processEvents(QtCore.QEventLoop.ProcessEventsFlags(flags))

    def pauseRender(self):
        """Nothing is rendered here."""

    resumeRender = pauseRender

    def connect(self, signature, function):
        self._slots[signature].append(function)

    def moduleManager(self):
        widget = _ScriptedWidget(self.window)
        return types.SimpleNamespace(module=lambda name: types.SimpleNamespace(widgetRepresentation=lambda: widget))

    def open_module(self, folder, name):
        """Start up, in the order of Base/QTApp/qSlicerApplicationHelper.hxx. Only `folder` goes on the path."""
        from .scripted import ModuleDescription

        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
        module = self._modules[name] = importlib.import_module(name)
        getattr(module, name)(ModuleDescription())
        self.window.restore_layout()
        self._emit("startupCompleted()")
        return module

    def select_module(self, name):
        """Returns the module's widget, which is made on first use."""
        return self.window.module_widget or self.window.show_module(getattr(self._modules[name], f"{name}Widget"))

    def quit(self):
        """Base/QTApp/qSlicerMainWindow.cxx, closeEvent"""
        self.window.save_layout()
        self._emit("aboutToQuit()")
        self.window.unload_module()
        QtCore.QSettings().sync()

    def _emit(self, signature):
        for function in self._slots[signature]:
            function()


class _ScriptedWidget:
    """Base/QTGUI/qSlicerScriptedLoadableModuleWidget.h"""

    def __init__(self, window):
        self.self = lambda: window.module_widget


def _keep_hierarchy(scene):
    """Modules/Loadable/SubjectHierarchy/Widgets/qSlicerSubjectHierarchyPluginLogic.cxx"""

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def remove_item(_scene, _event, node):
        if scene.IsClosing() or not any(map(node.IsA, _IN_HIERARCHY)):
            return
        if item := scene.GetSubjectHierarchyNode().GetItemByDataNode(node):
            scene.GetSubjectHierarchyNode().RemoveItem(item, False, False)

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def add_item(_scene, _event, node):
        if not scene.IsImporting() and not node.GetHideFromEditors() and any(map(node.IsA, _IN_HIERARCHY)):
            hierarchy = scene.GetSubjectHierarchyNode()
            hierarchy.CreateItem(hierarchy.GetSceneItemID(), node)

    scene.AddObserver(scene.NodeAddedEvent, add_item)
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, remove_item)
    for event in (scene.EndCloseEvent, scene.EndImportEvent):
        scene.AddObserver(event, lambda *_: slicer.vtkMRMLSubjectHierarchyNode.ResolveSubjectHierarchy(scene))


def _install_python_modules():
    def module(name, **contents):
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name]).update(contents)

    sys.modules["qt"] = pythonqt.make_qt_module()
    module("ctk", ctkMessageBox=widgets.ctkMessageBox, ctkErrorLogLevel=LEVELS)
    module("slicer.i18n", tr=lambda text: text, translate=lambda _, text: text)  # Base/Python/slicer/i18n.py
    sys.modules["slicer.ScriptedLoadableModule"] = importlib.import_module(".scripted", __package__)
    slicer.qSlicerScriptedLoadableModuleWidget = _ScriptedWidget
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
