"""Keeping widgets and the parameter node alike, so that choices are saved with the scene."""

import json
from collections.abc import Callable
from typing import Any

import slicer
import vtk

_SELECTOR = "qMRMLNodeComboBox"
# For each kind of widget, the property that holds the choice and the signal that reports a change.
_KINDS = {
    _SELECTOR: ("currentNodeID", "currentNodeChanged(vtkMRMLNode*)"),
    "ctkPathLineEdit": ("currentPath", "currentPathChanged(QString)"),
    "QCheckBox": ("checked", "toggled(bool)"),
    "QComboBox": ("currentIndex", "currentIndexChanged(int)"),
    "QDoubleSpinBox": ("value", "valueChanged(double)"),
    "QLineEdit": ("text", "textChanged(QString)"),
    "QSpinBox": ("value", "valueChanged(int)"),
}
_AFTER_THE_WIDGETS = -100.0


class Parameters(slicer.util.VTKObservationMixin):
    def __init__(self, get_node: Callable[[], Any], on_change: Callable[[], None]) -> None:
        super().__init__()
        self._get_node, self._on_change = get_node, on_change
        self._widgets: dict[str, Any] = {}
        self._defaults: dict[str, Any] = {}
        self._node: Any = None
        self.loading = False
        scene = slicer.mrmlScene
        # While a scene closes or loads, selectors lose their nodes. That is not the user's choice.
        self.addObserver(scene, scene.StartBatchProcessEvent, self._detach)
        self.addObserver(scene, scene.EndBatchProcessEvent, self.attach, priority=_AFTER_THE_WIDGETS)

    def bind(self, key: str, widget: Any) -> None:
        attribute, signal = _KINDS[widget.className()]
        if widget.className() == _SELECTOR:
            widget.setMRMLScene(slicer.mrmlScene)
        self._widgets[key], self._defaults[key] = widget, getattr(widget, attribute)
        if self._node is not None:
            self._load(key)
        widget.connect(signal, lambda *_: self._store(key))

    def set_default(self, key: str, value: object) -> None:
        """What the widget shows in a scene that has no choice of its own."""
        self._defaults[key] = value

    def attach(self, *_: object) -> None:
        self._detach()
        self._node = self._get_node()
        self.addObserver(self._node, vtk.vtkCommand.ModifiedEvent, self._load_all)
        self._load_all()

    def close(self) -> None:
        self.removeObservers()
        self._node = None

    def _detach(self, *_: object) -> None:
        self.removeObservers(self._load_all)
        self._node = None

    def _load_all(self, *_: object) -> None:
        if self.loading:
            return
        self.loading = True
        try:
            for key in list(self._widgets):
                self._load(key)
        finally:
            self.loading = False
        self._on_change()

    def _load(self, key: str) -> None:
        widget = self._widgets[key]
        if widget.className() == _SELECTOR:
            widget.setCurrentNode(self._node.GetNodeReference(key))
            return
        attribute, stored = _KINDS[widget.className()][0], self._node.GetParameter(key)
        value = json.loads(stored) if stored else self._defaults[key]
        if getattr(widget, attribute) != value:  # Setting the same text again would move the cursor.
            setattr(widget, attribute, value)

    def _store(self, key: str) -> None:
        if self.loading or self._node is None:
            return
        widget = self._widgets[key]
        value = getattr(widget, _KINDS[widget.className()][0])
        if widget.className() == _SELECTOR:
            self._node.SetNodeReferenceID(key, value or None)
        else:
            self._node.SetParameter(key, json.dumps(value))
        self._on_change()
