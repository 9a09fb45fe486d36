"""Acting as the user, and looking at the scene without the module's own conversions."""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import SimpleITK as sitk
import slicer
from PyQt5 import QtCore, QtTest


def click(button):
    box = button.qt_object
    while box := box.parent():
        if box.property("collapsed"):
            box.setCollapsed(False)
    slicer.app.processEvents()
    assert button.enabled and button.visible, button.toolTip
    QtTest.QTest.mouseClick(button.qt_object, QtCore.Qt.LeftButton)


def wait_until(condition, seconds=90):
    """Runs the event loop. Returns the longest time for which one turn of it took."""
    deadline, longest = time.monotonic() + seconds, 0
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        start = time.monotonic()
        slicer.app.processEvents()
        longest = max(longest, time.monotonic() - start)
        time.sleep(0.005)
    return longest


def run(panel, button):
    """Click, wait for the end, and return the closing message."""
    click(button)
    wait_until(lambda: not panel.activity.busy)
    return panel.activity.ui.statusLabel.text


def workers():
    """The launcher, then the interpreter."""
    return [child for child in psutil.Process().children(recursive=True) if child.status() != psutil.STATUS_ZOMBIE]


def load_volume(image, name):
    """Through a file and Slicer's own reader."""
    with tempfile.TemporaryDirectory() as folder:
        sitk.WriteImage(image, Path(folder) / "volume.nrrd")
        return slicer.modules.volumes.logic().AddArchetypeVolume(str(Path(folder) / "volume.nrrd"), name, 0)


def saved_image(volume):
    """Through Slicer's own writer."""
    with tempfile.TemporaryDirectory() as folder:
        storage = slicer.vtkMRMLVolumeArchetypeStorageNode()
        storage.SetFileName(str(Path(folder) / "volume.nrrd"))
        assert storage.WriteData(volume)
        return sitk.ReadImage(storage.GetFileName())


def linear_transform(matrix):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(node, np.array(matrix, float))
    return node


def node_ids():
    return {slicer.mrmlScene.GetNthNode(index).GetID() for index in range(slicer.mrmlScene.GetNumberOfNodes())}


def shown_in(view):
    composite = slicer.app.layoutManager().sliceWidget(view).sliceLogic().GetSliceCompositeNode()
    return slicer.mrmlScene.GetNodeByID(composite.GetBackgroundVolumeID() or composite.GetLabelVolumeID() or "")


def table_rows(table):
    header = [table.GetColumnName(column) for column in range(table.GetNumberOfColumns())]
    cells = (
        [table.GetCellText(row, column) for column in range(len(header))] for row in range(table.GetNumberOfRows())
    )
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in cells}
