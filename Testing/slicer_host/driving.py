"""Acting as the user, and looking at the scene without the module's own conversions."""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import SimpleITK as sitk
import slicer
from PyQt5 import QtCore, QtTest, QtWidgets
from vtk.util import numpy_support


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
    settle()
    return panel.activity.ui.statusLabel.text


def settle():
    """Let the layouts, and all that is queued, catch up."""
    for _ in range(5):
        slicer.app.processEvents()


def type_into(path_field, text):
    """Replace the text of a ctkPathLineEdit, key by key."""
    edit = path_field.qt_object.findChild(QtWidgets.QLineEdit)
    edit.selectAll()
    QtTest.QTest.keyClick(edit, QtCore.Qt.Key_Delete)
    QtTest.QTest.keyClicks(edit, str(text))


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


def layers_of(view):
    return slicer.app.layoutManager().sliceWidget(view).sliceLogic().GetSliceCompositeNode()


def laid_over(view):
    return slicer.mrmlScene.GetNodeByID(layers_of(view).GetForegroundVolumeID() or "")


def plotted():
    """The series of the chart that the plot view shows."""
    chart = slicer.util.getNodesByClass("vtkMRMLPlotViewNode")[0].GetPlotChartNode()
    return [chart.GetNthPlotSeriesNode(number) for number in range(chart.GetNumberOfPlotSeriesNodes())]


def shown_in(view):
    composite = layers_of(view)
    return slicer.mrmlScene.GetNodeByID(composite.GetBackgroundVolumeID() or composite.GetLabelVolumeID() or "")


def table_rows(table):
    header = [table.GetColumnName(column) for column in range(table.GetNumberOfColumns())]
    cells = (
        [table.GetCellText(row, column) for column in range(len(header))] for row in range(table.GetNumberOfRows())
    )
    return {row[0]: dict(zip(header[1:], row[1:], strict=True)) for row in cells}


def start_long_training(panel, cohort, folder):
    """Returns the launcher and the interpreter, once they are at work."""
    ui = panel.train.ui
    ui.cohort.currentPath, ui.model.currentPath, ui.aligned.checked = str(cohort), str(folder / "long.mr2ct"), True
    panel.train.settings.fields["trees"][0].value = 200
    click(ui.trainButton)
    wait_until(lambda: panel.activity.ui.statusLabel.text.startswith("Stage") or not panel.activity.busy)
    assert len(workers()) == 2, panel.activity.ui.statusLabel.text
    return workers()


def gone(processes):
    wait_until(lambda: not any(process.is_running() and process.status() != "zombie" for process in processes), 5)
    return True


def legends_in(view):
    """The titles of the legends that Slicer's own manager would draw."""
    slice_view = slicer.app.layoutManager().sliceWidget(view).sliceView()
    manager = slice_view.displayableManagerByClassName("vtkMRMLColorLegendDisplayableManager")
    actors = map(manager.GetColorLegendActor, slicer.util.getNodesByClass("vtkMRMLColorLegendDisplayNode"))
    return [actor.GetTitle().strip() for actor in actors if actor and actor.GetVisibility()]


def picture_in(view):
    """The view's pixels, from Slicer's own pipeline, as (rows, columns, RGB)."""
    source = slicer.app.layoutManager().sliceWidget(view).sliceLogic().GetImageDataConnection().GetProducer()
    source.Update()
    image = source.GetOutputDataObject(0)
    pixels = numpy_support.vtk_to_numpy(image.GetPointData().GetScalars())
    pixels = pixels.reshape(*image.GetDimensions()[1::-1], 4).astype(int)
    return pixels[..., :3] * pixels[..., 3:] // 255  # Over the black of the view.


def in_sight(widget):
    """Whether all of it can be seen without scrolling, and it is high enough for its text."""
    shown = widget.qt_object
    needed = shown.heightForWidth(shown.width()) if shown.hasHeightForWidth() else shown.minimumSizeHint().height()
    return shown.visibleRegion().boundingRect().height() == shown.height() >= needed
