"""Fields for a method's settings, made from its dataclass."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import qt

from MRtoCTSynthesisLib.methods.settings import Settings


class SettingsForm:
    def __init__(self, form: Any, defaults: Settings, bind: Callable[[str, Any], None]) -> None:
        self.fields: dict[str, tuple[Any, str]] = {}
        for field in dataclasses.fields(defaults):
            widget, attribute = self.fields[field.name] = _field_for(field)
            widget.toolTip = field.metadata["help"]
            setattr(widget, attribute, getattr(defaults, field.name))
            form.addRow(field.name.replace("_", " ").capitalize() + ":", widget)
            bind(f"setting.{field.name}", widget)

    def show(self, values: Mapping[str, Any]) -> None:
        for name, (widget, attribute) in self.fields.items():
            setattr(widget, attribute, values[name])

    def values(self) -> dict[str, Any]:
        return {name: getattr(widget, attribute) for name, (widget, attribute) in self.fields.items()}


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
