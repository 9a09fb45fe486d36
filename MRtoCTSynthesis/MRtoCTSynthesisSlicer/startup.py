"""What the module does for as long as Slicer runs, even if its panel is never opened. It imports nothing heavy."""

import sys

import qt
import slicer

from .scene.origins import keep_origins_of_loaded_volumes
from .scene.roles import role_of
from .views.layouts import keep_layouts_out_of_settings, leave_layouts, register_layouts
from .views.legends import update_legends


def attach_to_application() -> None:
    """Call once, when Slicer creates the module. That is before it creates its main window."""
    keep_layouts_out_of_settings()
    slicer.app.connect("startupCompleted()", _on_started)
    slicer.app.connect("aboutToQuit()", _on_quitting)


def _on_started() -> None:
    register_layouts()  # Now, so that a saved scene opens in the layout that it was saved in.
    keep_origins_of_loaded_volumes()
    scene = slicer.mrmlScene
    scene.AddObserver(scene.StartCloseEvent, _on_scene_closing)
    # The views of a loaded scene are made after its legends, and only once the import is over.
    scene.AddObserver(scene.EndImportEvent, lambda *_: qt.QTimer.singleShot(0, update_legends))


def _on_scene_closing(*_event: object) -> None:
    leave_layouts()
    # Slicer 5.12 logs errors if a second segmentation is still there when it removes the subject hierarchy.
    for segmentation in slicer.util.getNodesByClass("vtkMRMLSegmentationNode"):
        if role_of(segmentation):
            slicer.mrmlScene.RemoveNode(segmentation)


def _on_quitting() -> None:
    keep_layouts_out_of_settings()
    if warm_worker := sys.modules.get(f"{__package__}.warm_worker"):  # If it was never imported, no worker runs.
        warm_worker.stop_idle_worker()
