"""The module's layouts: adding them to Slicer, entering them, and leaving them again."""

from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from .. import RESOURCES

# Saved scenes hold these numbers and names.
THREE_IMAGES = 7101
FOUR_IMAGES = 7102
THREE_PLANES = 7103
LAYOUTS = (THREE_IMAGES, FOUR_IMAGES, THREE_PLANES)
VIEWS = ("MRtoCT1", "MRtoCT2", "MRtoCT3", "MRtoCT4")
TABLE_VIEW = "MRtoCTTable"
PLOT_VIEW = "MRtoCTPlot"

_VIEW_GROUP = 71  # Its own, so that linking these views leaves Slicer's standard ones alone.
_SLICERS_LAYOUT_SETTING = "MainWindow/layout"
_FORMER_LAYOUT_SETTING = "MRtoCTSynthesis/FormerLayout"


def register_layouts() -> None:
    """Describe the layouts to Slicer, and put them into its layout menu."""
    manager = slicer.app.layoutManager()
    if manager is None:
        return
    node = manager.layoutLogic().GetLayoutNode()
    titles = {
        THREE_IMAGES: _("MR to CT: three images"),
        FOUR_IMAGES: _("MR to CT: four images, table and plot"),
        THREE_PLANES: _("MR to CT: three images, table and plot"),
    }
    for layout, description in _descriptions().items():
        if not node.IsLayoutDescription(layout):
            node.AddLayoutDescription(layout, description)
            _add_to_menu(layout, titles[layout])


def enter_layout(layout: int) -> None:
    """Switch to a layout, and return when its views are ready to be positioned."""
    manager = slicer.app.layoutManager()
    if manager.layout == layout:
        return
    register_layouts()
    if layout in LAYOUTS and manager.layout not in LAYOUTS:
        qt.QSettings().setValue(_FORMER_LAYOUT_SETTING, manager.layout)
    manager.setLayout(layout)
    # Until Qt has handled its events a new view has no size, and its slider is still to jump to offset 0.
    slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)


def leave_layouts() -> None:
    """Go back to the layout that the user had before one of ours."""
    manager = slicer.app.layoutManager()
    if manager is not None and manager.layout in LAYOUTS:
        manager.setLayout(_former_layout())


def keep_layouts_out_of_settings() -> None:
    """Slicer restores its last layout before any module can describe one, so that must not be one of ours."""
    settings = qt.QSettings()
    if int(settings.value(_SLICERS_LAYOUT_SETTING, 0)) in LAYOUTS:
        settings.setValue(_SLICERS_LAYOUT_SETTING, _former_layout())


def _former_layout() -> int:
    standard = slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView
    return int(qt.QSettings().value(_FORMER_LAYOUT_SETTING, standard))


def _add_to_menu(layout: int, title: str) -> None:
    window = slicer.util.mainWindow()
    menu = window.findChild("QMenu", "LayoutMenu") if window else None
    if menu is not None:
        action = menu.addAction(title)
        action.icon = qt.QIcon(str(RESOURCES / "Icons" / "MRtoCTSynthesis.png"))
        action.setData(layout)


def _descriptions() -> dict[int, str]:
    slices = [_slice_view(name) for name in VIEWS]
    table = _view("vtkMRMLTableViewNode", TABLE_VIEW, {"viewlabel": "T"})
    plot = _view("vtkMRMLPlotViewNode", PLOT_VIEW, {"viewlabel": "P"})
    return {
        THREE_IMAGES: _row(*slices[:3]),
        FOUR_IMAGES: _split("vertical", _row(*slices[:2], table), _row(*slices[2:], plot)),
        THREE_PLANES: _split("vertical", _row(*slices[:3]), _row(table, plot)),
    }


def _slice_view(name: str) -> str:
    properties = {"orientation": "Axial", "viewlabel": name[-1], "viewcolor": "#8C9BB0", "viewgroup": _VIEW_GROUP}
    return _view("vtkMRMLSliceNode", name, properties)


def _view(node_class: str, name: str, properties: dict[str, Any]) -> str:
    lines = "".join(f'<property name="{key}" action="default">{value}</property>' for key, value in properties.items())
    return f'<view class="{node_class}" singletontag="{name}">{lines}</view>'


def _row(*views: str) -> str:
    return _split("horizontal", *views)


def _split(direction: str, *parts: str) -> str:
    items = "".join(f'<item splitSize="500">{part}</item>' for part in parts)
    return f'<layout type="{direction}" split="true">{items}</layout>'
