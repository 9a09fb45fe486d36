"""Keeping widgets and the parameter node alike, so that choices are saved with the scene."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

import qt
import slicer
import vtk

from ..scene.images import Node


class _Kind(NamedTuple):
    """Of a kind of widget: the property that holds the choice, and the signal that reports a change."""

    value_property: str
    signal: str


_SELECTOR = "qMRMLNodeComboBox"
_PATH_FIELD = "ctkPathLineEdit"
_KINDS = {
    _SELECTOR: _Kind("currentNodeID", "currentNodeChanged(vtkMRMLNode*)"),
    _PATH_FIELD: _Kind("currentPath", "textChanged(QString)"),
    "QCheckBox": _Kind("checked", "toggled(bool)"),
    "QComboBox": _Kind("currentIndex", "currentIndexChanged(int)"),
    "QDoubleSpinBox": _Kind("value", "valueChanged(double)"),
    "QLineEdit": _Kind("text", "textChanged(QString)"),
    "QSpinBox": _Kind("value", "valueChanged(int)"),
}
# Priorities among the observers of the scene.
_BEFORE_THE_WIDGETS = 100.0
_AFTER_THE_WIDGETS = -100.0


def on_edit(widget: Any, slot: Callable[[], None]) -> None:
    """Call `slot` whenever the choice in a widget changes."""
    signal = _KINDS[widget.className()].signal
    senders = [widget]
    if widget.className() == _PATH_FIELD:
        # Its own signal is not sent for a text that fails its name filters, as an empty one always does.
        senders = slicer.util.findChildren(widget, className="QLineEdit")
    for sender in senders:
        sender.connect(signal, lambda *_: slot())


def fit_into_panel(chooser: Any) -> None:
    """Keep a list of names from making the panel as wide as its longest name."""
    chooser.setSizePolicy(qt.QSizePolicy.Ignored, qt.QSizePolicy.Fixed)


class Parameters(slicer.util.VTKObservationMixin):
    """Stores each bound widget's choice in the parameter node, and shows what a loaded scene has there.

    Args:
        get_node: Returns the parameter node of the present scene.
        on_change: Called after a choice has changed.

    Attributes:
        loading: True while widgets are being set from the node, and not by the user.
    """

    def __init__(self, get_node: Callable[[], Node], on_change: Callable[[], None]) -> None:
        super().__init__()
        self._get_node = get_node
        self._on_change = on_change
        self._widgets: dict[str, Any] = {}
        self._defaults: dict[str, Any] = {}
        self._node: Node | None = None
        self.loading = False
        scene = slicer.mrmlScene
        # While a scene closes or loads, selectors lose their nodes. That is not the user's choice.
        self.addObserver(scene, scene.StartBatchProcessEvent, self._detach)
        self.addObserver(scene, scene.EndBatchProcessEvent, self.attach, priority=_AFTER_THE_WIDGETS)
        self.addObserver(scene, scene.NodeAboutToBeRemovedEvent, self._deselect, priority=_BEFORE_THE_WIDGETS)

    def bind(self, key: str, widget: Any) -> None:
        """Keep the widget's choice under `key`. What it shows now is the default."""
        if widget.className() == _SELECTOR:
            widget.setMRMLScene(slicer.mrmlScene)
            fit_into_panel(widget)
        self._widgets[key] = widget
        self._defaults[key] = _choice_in(widget)
        self._load(key)
        on_edit(widget, lambda: self._store(key))

    def set_default(self, key: str, value: object) -> None:
        """Set what the widget shows in a scene that has no choice of its own."""
        self._defaults[key] = value

    def remember(self, key: str, node: Node | None) -> None:
        """Keep a node that no widget shows under `key`."""
        if self._node is not None:
            self._node.SetNodeReferenceID(key, None if node is None else node.GetID())

    def recall(self, key: str) -> Node | None:
        """The node that is kept under `key`, unless it has been deleted."""
        return None if self._node is None else self._node.GetNodeReference(key)

    def attach(self, *_event: object) -> None:
        """Show the choices of the present scene, and follow them from now on."""
        self._detach()
        self._node = self._get_node()
        self.addObserver(self._node, vtk.vtkCommand.ModifiedEvent, self._load_all)
        self._load_all()

    def close(self) -> None:
        """Let go of the scene."""
        self.removeObservers()
        self._node = None

    def _detach(self, *_event: object) -> None:
        self.removeObservers(self._load_all)
        self._node = None

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _deselect(self, _scene: object, _event: object, node: Node) -> None:
        """Left to itself, a selector moves on to a neighbour of its deleted node, which may be another patient's."""
        if not node.IsA("vtkMRMLStorableNode"):
            return
        for widget in list(self._widgets.values()):
            if widget.className() == _SELECTOR and widget.currentNodeID == node.GetID():
                widget.setCurrentNode(None)

    def _load_all(self, *_event: object) -> None:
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
        if self._node is None:
            return
        widget = self._widgets[key]
        if widget.className() == _SELECTOR:
            widget.setCurrentNode(self._node.GetNodeReference(key))
            return
        stored = self._node.GetParameter(key)
        value = json.loads(stored) if stored else self._defaults[key]
        if _choice_in(widget) != value:  # Setting the same text again would move the cursor.
            setattr(widget, _KINDS[widget.className()].value_property, value)

    def _store(self, key: str) -> None:
        if self.loading or self._node is None:
            return
        widget = self._widgets[key]
        if widget.className() == _SELECTOR:
            self._node.SetNodeReferenceID(key, _choice_in(widget) or None)
        else:
            self._node.SetParameter(key, json.dumps(_choice_in(widget)))
        self._on_change()


def _choice_in(widget: Any) -> Any:
    return getattr(widget, _KINDS[widget.className()].value_property)
