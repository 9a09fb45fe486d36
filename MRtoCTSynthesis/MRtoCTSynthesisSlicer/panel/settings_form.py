"""Fields for a method's settings, made from its dataclass."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import qt

from MRtoCTSynthesisLib.methods import setting_fields
from MRtoCTSynthesisLib.methods.settings import Settings


class SettingField(NamedTuple):
    """The field of one setting.

    Attributes:
        widget: A check box, a list or a spin box.
        value_property: The name of the widget's property that holds the value.
    """

    widget: Any
    value_property: str

    def read(self) -> Any:
        """The value that the field shows."""
        return getattr(self.widget, self.value_property)

    def show(self, value: object) -> None:
        """Put a value into the field."""
        setattr(self.widget, self.value_property, value)


class SettingsForm:
    """Has a field for every setting of every method, and shows those of one.

    Args:
        form: The QFormLayout that gets the fields.
        bind: Saves a widget's value with the scene, under a key.

    Attributes:
        fields: By the name of the setting.
    """

    def __init__(self, form: Any, bind: Callable[[str, Any], None]) -> None:
        self.fields: dict[str, SettingField] = {}
        self._labels: dict[str, Any] = {}
        for name, of_methods in setting_fields().items():
            setting = next(iter(of_methods.values()))  # A name has the same type and range in every method.
            field = _field_for(setting)
            field.widget.toolTip = setting.metadata["help"]
            field.show(setting.default)
            label = qt.QLabel(name.replace("_", " ").capitalize() + ":")
            self.fields[name] = field
            self._labels[name] = label
            form.addRow(label, field.widget)
            bind(f"setting.{name}", field.widget)

    def offer(self, method: str) -> None:
        """Show the fields of this method, and hide the others."""
        for name, of_methods in setting_fields().items():
            self.fields[name].widget.visible = method in of_methods
            self._labels[name].visible = method in of_methods

    def show(self, settings: Settings) -> None:
        """Put these settings into their fields."""
        for name, value in dataclasses.asdict(settings).items():
            self.fields[name].show(value)

    def values(self, method: str) -> dict[str, Any]:
        """What the fields of this method show, by the name of the setting."""
        return {name: self.fields[name].read() for name, of_methods in setting_fields().items() if method in of_methods}


def _field_for(setting: "dataclasses.Field[Any]") -> SettingField:
    if isinstance(setting.default, bool):
        return SettingField(qt.QCheckBox(), "checked")
    if isinstance(setting.default, str):
        choice = qt.QComboBox()
        choice.addItems(list(setting.metadata["allowed"]))
        return SettingField(choice, "currentText")
    number = qt.QSpinBox() if isinstance(setting.default, int) else qt.QDoubleSpinBox()
    number.setRange(*setting.metadata["allowed"])
    return SettingField(number, "value")
