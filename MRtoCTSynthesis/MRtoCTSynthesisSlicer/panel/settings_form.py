"""Fields for a method's settings, made from its dataclass."""

import dataclasses
from collections.abc import Callable
from typing import Any

import qt

from MRtoCTSynthesisLib.methods import setting_fields
from MRtoCTSynthesisLib.methods.settings import Settings


class SettingsForm:
    """Has a field for every setting of every method, and shows those of one."""

    def __init__(self, form: Any, bind: Callable[[str, Any], None]) -> None:
        self.fields: dict[str, tuple[Any, str]] = {}
        self._labels: dict[str, Any] = {}
        for name, of_methods in setting_fields().items():
            field = next(iter(of_methods.values()))
            widget, attribute = self.fields[name] = _field_for(field)
            widget.toolTip = field.metadata["help"]
            setattr(widget, attribute, field.default)
            self._labels[name] = label = qt.QLabel(name.replace("_", " ").capitalize() + ":")
            form.addRow(label, widget)
            bind(f"setting.{name}", widget)

    def offer(self, method: str) -> None:
        for name, of_methods in setting_fields().items():
            self.fields[name][0].visible = self._labels[name].visible = method in of_methods

    def show(self, settings: Settings) -> None:
        for name, value in dataclasses.asdict(settings).items():
            setattr(*self.fields[name], value)

    def values(self, method: str) -> dict[str, Any]:
        return {name: getattr(*self.fields[name]) for name, users in setting_fields().items() if method in users}


def _field_for(field: "dataclasses.Field[Any]") -> tuple[Any, str]:
    """A widget, and its property that holds the value."""
    if isinstance(field.default, bool):
        return qt.QCheckBox(), "checked"
    if isinstance(field.default, str):
        choice = qt.QComboBox()
        choice.addItems(list(field.metadata["allowed"]))
        return choice, "currentText"
    number = qt.QSpinBox() if isinstance(field.default, int) else qt.QDoubleSpinBox()
    number.setRange(*field.metadata["allowed"])
    return number, "value"
