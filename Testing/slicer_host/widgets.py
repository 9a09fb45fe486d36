"""CTK's and Slicer's own widgets, reduced to the properties, slots and signals that the module uses."""

import fnmatch
from typing import ClassVar

import slicer
import vtk
from PyQt5 import QtWidgets
from PyQt5.QtCore import pyqtProperty, pyqtSignal


def stored(kind, name, default):
    """A Q_PROPERTY that only remembers its value, and its setter, which .ui files call."""

    def set_value(self, value):
        self.__dict__[f"_{name}"] = value

    return pyqtProperty(kind, lambda self: self.__dict__.get(f"_{name}", default), set_value), set_value


def in_a_row(owner, *parts):
    layout = QtWidgets.QHBoxLayout(owner)
    layout.setContentsMargins(0, 0, 0, 0)
    for part in parts:
        layout.addWidget(part)


class ctkCollapsibleButton(QtWidgets.QGroupBox):
    """CTK: Libs/Widgets/ctkCollapsibleButton.h"""

    contentsCollapsed = pyqtSignal(bool)
    horizontal_policy = QtWidgets.QSizePolicy.Minimum
    _collapsed = False

    def __init__(self, parent=None):
        super().__init__(parent)
        self.setSizePolicy(self.horizontal_policy, QtWidgets.QSizePolicy.Preferred)

    def setCollapsed(self, collapsed):
        changed, self._collapsed = collapsed != self._collapsed, collapsed
        self.setMaximumHeight(self.fontMetrics().height() + 4 if collapsed else QtWidgets.QWIDGETSIZE_MAX)
        self.setMinimumHeight(self.maximumHeight() if collapsed else 0)
        if changed:
            self.contentsCollapsed.emit(collapsed)

    def setText(self, text):
        self.setTitle(text)

    collapsed = pyqtProperty(bool, lambda self: self._collapsed, setCollapsed)


class ctkCollapsibleGroupBox(ctkCollapsibleButton):
    """CTK: Libs/Widgets/ctkCollapsibleGroupBox.h"""

    horizontal_policy = QtWidgets.QSizePolicy.Preferred


class ctkPathLineEdit(QtWidgets.QWidget):
    """CTK: Libs/Widgets/ctkPathLineEdit.h"""

    Dirs, Files, Readable, Writable = 0x001, 0x002, 0x010, 0x020
    AdjustToMinimumContentsLength = 2
    currentPathChanged = pyqtSignal(str)
    filters, setFilters = stored(int, "filters", 0)
    nameFilters, setNameFilters = stored("QStringList", "nameFilters", [])
    showHistoryButton, setShowHistoryButton = stored(bool, "showHistoryButton", True)
    sizeAdjustPolicy, setSizeAdjustPolicy = stored(int, "sizeAdjustPolicy", 0)
    currentPath = pyqtProperty(str, lambda self: self._edit.text(), lambda self, path: self._edit.setText(path))

    def __init__(self, parent=None):
        super().__init__(parent)
        self._edit = QtWidgets.QLineEdit()
        self._edit.textChanged.connect(self._report)
        in_a_row(self, self._edit, QtWidgets.QToolButton(text="..."))

    def _report(self, text):
        """ctkPathLineEdit.cpp:730: nothing is sent for a text that is empty or fails the name filters."""
        patterns = [pattern for one in self.nameFilters for pattern in one.partition("(")[2].rstrip(")").split()]
        if any(fnmatch.fnmatchcase(text, pattern) for pattern in patterns or ["?*"]):
            self.currentPathChanged.emit(text)


class ctkMessageBox:
    """CTK: Libs/Widgets/ctkMessageBox.h. A test puts the user's answers in `answers`."""

    answers: ClassVar = []
    questions: ClassVar = []

    def __init__(self, parent):
        self.text = ""

    def deleteLater(self):
        pass

    def exec_(self):
        self.questions.append(self.text)
        return self.answers.pop(0)


class qMRMLNodeComboBox(QtWidgets.QWidget):
    """Libs/MRML/Widgets/qMRMLNodeComboBox.h, with noneEnabled. It can select only the nodes that it lists."""

    invokables = ("addAttribute", "addNode", "currentNode", "setCurrentNode", "setMRMLScene")
    currentNodeChanged = pyqtSignal(object)
    nodeTypes, setNodeTypes = stored("QStringList", "nodeTypes", [])
    showChildNodeTypes, setShowChildNodeTypes = stored(bool, "showChildNodeTypes", True)
    noneEnabled, setNoneEnabled = stored(bool, "noneEnabled", False)
    addEnabled, setAddEnabled = stored(bool, "addEnabled", True)
    removeEnabled, setRemoveEnabled = stored(bool, "removeEnabled", True)
    renameEnabled, setRenameEnabled = stored(bool, "renameEnabled", False)
    noneDisplay, setNoneDisplay = stored(str, "noneDisplay", "None")
    baseName, setBaseName = stored(str, "baseName", "")
    currentNodeID = pyqtProperty(str, lambda self: self._node.GetID() if self._node else "")

    def __init__(self, parent=None):
        super().__init__(parent)
        self._scene = self._node = None
        self._attributes = {}
        self._box = QtWidgets.QComboBox(sizeAdjustPolicy=QtWidgets.QComboBox.AdjustToContents)  # As ctkComboBox does.
        in_a_row(self, self._box)

    def setMRMLScene(self, scene):
        assert self.noneEnabled, "without noneEnabled the real widget selects nodes by itself"
        self._scene = scene
        # With the priority that qMRMLSceneModel.cxx gives it.
        tag = scene.AddObserver(slicer.vtkMRMLScene.NodeAboutToBeRemovedEvent, self._move_to_neighbour, -10.0)
        self.destroyed.connect(lambda: scene.RemoveObserver(tag))
        self.setCurrentNode(None)

    def addAttribute(self, _node_class, name, value):
        self._attributes[name] = value

    def addNode(self):
        node = self._scene.AddNewNodeByClass(self.nodeTypes[0], self.baseName)
        for name, value in self._attributes.items():
            node.SetAttribute(name, value)
        self.setCurrentNode(node)
        return node

    def currentNode(self):
        return self._node

    def setCurrentNode(self, node):
        before, self._node = self._node, node if node and node in self._listed() else None
        self._box.clear()
        self._box.addItem(self._node.GetName() if self._node else self.noneDisplay)
        if self._node is not before:
            self.currentNodeChanged.emit(self._node)

    def _listed(self):
        nodes = [node for node in self._scene.GetNodes() if node.GetClassName() in self.nodeTypes]
        wanted = self._attributes.items()
        return [node for node in nodes if all(node.GetAttribute(name) == value for name, value in wanted)]

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _move_to_neighbour(self, _scene, _event, removed):
        """As a QComboBox does when its current row goes: to the next row or, failing that, to the one before."""
        if removed is self._node:
            rows = [None, *self._listed()]
            at = rows.index(removed)
            self.setCurrentNode(rows[at + 1] if at + 1 < len(rows) else rows[at - 1])


IN_UI_FILES = (ctkCollapsibleButton, ctkCollapsibleGroupBox, ctkPathLineEdit, qMRMLNodeComboBox)
