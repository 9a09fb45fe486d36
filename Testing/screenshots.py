"""Draws Resources/Screenshots through the test host. The slice views need Mesa's EGL or OSMesa.

python Testing/screenshots.py
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import slicer
import vtk
from brains import simulate, small_brain, spgr, spin_echo
from PIL import Image
from slicer_host import Application
from slicer_host.driving import run
from vtk.util import numpy_support

from MRtoCTSynthesisLib import compare_contrasts

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "Resources" / "Screenshots"
SIDE = 360
MANAGERS = ("vtkMRMLColorLegendDisplayableManager", "vtkMRMLSegmentationsDisplayableManager2D")


def render_view(name):
    logic = slicer.app.layoutManager().sliceWidget(name).sliceLogic()
    mapper, actor, renderer, window = vtk.vtkImageMapper(), vtk.vtkActor2D(), vtk.vtkRenderer(), vtk.vtkRenderWindow()
    mapper.SetColorWindow(255)
    mapper.SetColorLevel(127.5)
    mapper.SetInputConnection(logic.GetImageDataConnection())
    actor.SetMapper(mapper)
    renderer.AddViewProp(actor)
    window.SetOffScreenRendering(True)
    window.SetSize(SIDE, SIDE)
    window.AddRenderer(renderer)
    interactor = vtk.vtkGenericRenderWindowInteractor()
    interactor.SetRenderWindow(window)
    group = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance().InstantiateDisplayableManagers(renderer)
    group.SetMRMLDisplayableNode(logic.GetSliceNode())
    # In the application the views exist first, and see each legend arrive.
    for legend in slicer.util.getNodesByClass("vtkMRMLColorLegendDisplayNode"):
        slicer.mrmlScene.InvokeEvent(slicer.vtkMRMLScene.NodeAddedEvent, legend)
    logic.GetSliceCompositeNode().Modified()
    logic.GetSliceNode().Modified()
    window.Render()
    grab = vtk.vtkWindowToImageFilter()
    grab.SetInput(window)
    grab.Update()
    kept.append((window, interactor, group))
    return numpy_support.vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars()).reshape(SIDE, SIDE, -1)[::-1].copy()


def grab_panel(widget, section, name):
    widget.panel.open(section)
    window = widget.parent.qt_object
    for _ in range(6):
        slicer.app.processEvents()
        window.setFixedSize(450, window.layout().totalHeightForWidth(450))
    window.grab().save(str(FOLDER / f"{name}.png"))


pair = (simulate(small_brain(0), signals, seed) for seed, signals in enumerate((spgr(30), spin_echo())))
compare_contrasts(*pair).save_histogram(FOLDER / "joint-histogram.png", ("Simulated T1", "Simulated T2"))

kept = []  # Views must outlive the scene's events.
with tempfile.TemporaryDirectory() as home:
    application = Application(Path(home))
    application.testing = True
    factory = slicer.vtkMRMLSliceViewDisplayableManagerFactory.GetInstance()
    factory.SetMRMLApplicationLogic(application.applicationLogic())
    for manager in MANAGERS:
        factory.RegisterDisplayableManager(manager)
    widget = application.show_widget(
        application.open_module(ROOT / "MRtoCTSynthesis", "MRtoCTSynthesis").MRtoCTSynthesisWidget
    )
    panel = widget.panel
    panel.samples.ui.site.currentIndex = 1
    grab_panel(widget, panel.train, "train")
    print(run(panel, panel.samples.ui.loadButton), flush=True)
    print(run(panel, panel.samples.ui.modelButton), flush=True)
    os.chdir(Path(panel.synthesize.ui.model.currentPath).parent)
    panel.synthesize.ui.model.currentPath = "pelvis-phantom-demo.mr2ct"
    print(run(panel, panel.synthesize.ui.applyButton), flush=True)
    grab_panel(widget, panel.synthesize, "synthesize")
    print(run(panel, panel.review.ui.reviewButton), flush=True)
    grab_panel(widget, panel.review, "review")
    views = [render_view(f"MRtoCT{number}") for number in (1, 2, 3, 4)]
    Image.fromarray(np.vstack([np.hstack(views[:2]), np.hstack(views[2:])])).save(FOLDER / "views.png")
    panel.dose.ui.target.currentText, panel.dose.ui.prescription.value = "Prostate", 60
    print(run(panel, panel.dose.ui.compareButton), flush=True)
    grab_panel(widget, panel.dose, "dose")
os._exit(0)  # VTK's off-screen windows crash when Python tears them down.
