"""What the sections of the panel have in common."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import qt
import slicer
from slicer.i18n import tr as _

from .. import RESOURCES
from ..actions.transfer import absolute
from ..scene.results import SCALAR_VOLUME

if TYPE_CHECKING:
    from .panel import Panel


class Section:
    """One collapsible part of the panel.

    Args:
        panel: The panel that it belongs to.
        name: Of its .ui file. It also begins the section's keys in the parameter node.
        saved: The names of the widgets whose values are saved with the scene.

    Attributes:
        widget: The collapsible button that holds the section.
        ui: Its widgets, by their names in the .ui file.
    """

    def __init__(self, panel: "Panel", name: str, saved: Iterable[str]) -> None:
        self.panel = panel
        self.name = name
        self.widget = slicer.util.loadUI(str(RESOURCES / "UI" / f"{name}.ui"))
        # By default CTK makes it as wide as a long result would like to be, and the panel would scroll sideways.
        self.widget.setSizePolicy(qt.QSizePolicy.Preferred, qt.QSizePolicy.Preferred)
        self.ui = slicer.util.childWidgetVariables(self.widget)
        for widget_name in saved:
            self.bind(widget_name, getattr(self.ui, widget_name))

    def bind(self, key: str, widget: Any) -> None:
        """Save a widget's value with the scene, under a key of this section."""
        self.panel.parameters.bind(f"{self.name}.{key}", widget)

    def refresh(self) -> None:
        """Bring the section in line with the choices."""

    def close(self) -> None:
        """Let go of the scene."""

    def offer(self, button: Any, needs: Mapping[str, object]) -> None:
        """Enable the button if every need is met. Otherwise the label under it says what it lacks."""
        lacking = [name for name, met in needs.items() if not met]
        button.enabled = not lacking and not self.panel.activity.busy
        label = getattr(self.ui, f"{button.objectName}Needs")
        label.text = _("Needs {things}.").format(things=", ".join(lacking)) if lacking else ""
        label.visible = bool(lacking)
        button.toolTip = _("Wait for the current work, or cancel it.") if self.panel.activity.busy else label.text

    def show_result(self, label: Any, text: str) -> None:
        """Put a run's result into a label of this section, and scroll to it."""
        show_text(label, text)
        self.panel.reveal(label)

    def new_volume_selector(self, key: str) -> Any:
        """A selector of existing scalar volumes, whose choice is saved under `key`."""
        selector = slicer.qMRMLNodeComboBox()
        selector.nodeTypes = [SCALAR_VOLUME]
        selector.showChildNodeTypes = False
        selector.addEnabled = False
        selector.removeEnabled = False
        selector.noneEnabled = True
        self.bind(key, selector)
        return selector


def path_in(field: Any) -> str:
    """The text of a path field, without the spaces that come along when a path is pasted."""
    return str(field.currentPath).strip()


def optional_file(field: Any) -> Path | None:
    """The file that a path field names, or None if the field is empty."""
    text = path_in(field)
    return absolute(text) if text else None


def file_to_write(field: Any, suffix: str) -> Path:
    """The file that a path field names, with `suffix` added unless it is there."""
    path = absolute(path_in(field))
    return path if path.suffix.lower() == suffix else path.with_name(path.name + suffix)


def may_write(path: Path, question: str) -> bool:
    """Whether the file is new, or else the user agrees to the question about replacing it."""
    return not path.is_file() or bool(slicer.util.confirmOkCancelDisplay(question))


def as_lines(rows: Iterable[tuple[str, str]]) -> str:
    """One "name: value" a line."""
    return "\n".join(f"{name}: {value}" for name, value in rows)


def show_text(label: Any, text: str) -> None:
    """Set a label's text. An empty label is hidden, so that it takes no room."""
    label.text = text
    label.visible = bool(text)
