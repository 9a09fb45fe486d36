"""CTK's and Slicer's own widgets, reduced to the properties, slots and signals that the module uses."""

from typing import ClassVar

import slicer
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
    _collapsed = False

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
        self._edit.textChanged.connect(self.currentPathChanged)
        in_a_row(self, self._edit, QtWidgets.QToolButton(text="..."))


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

    invokables = ("currentNode", "setCurrentNode", "setMRMLScene")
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
        self._box = QtWidgets.QComboBox()
        self._box.setSizePolicy(QtWidgets.QSizePolicy.Ignored, QtWidgets.QSizePolicy.Fixed)
        in_a_row(self, self._box)

    def setMRMLScene(self, scene):
        assert self.noneEnabled, "without noneEnabled the real widget selects nodes by itself"
        self._scene = scene
        tag = scene.AddObserver(slicer.vtkMRMLScene.NodeRemovedEvent, lambda *_: self.setCurrentNode(self._node))
        self.destroyed.connect(lambda: scene.RemoveObserver(tag))
        self.setCurrentNode(None)

    def currentNode(self):
        return self._node

    def setCurrentNode(self, node):
        listed = node and self._scene.IsNodePresent(node) and node.GetClassName() in self.nodeTypes
        before, self._node = self._node, node if listed else None
        self._box.clear()
        self._box.addItem(self._node.GetName() if self._node else self.noneDisplay)
        if self._node is not before:
            self.currentNodeChanged.emit(self._node)


IN_UI_FILES = (ctkCollapsibleButton, ctkCollapsibleGroupBox, ctkPathLineEdit, qMRMLNodeComboBox)
