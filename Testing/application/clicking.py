"""Helpers for the scripts that run inside the Slicer application."""

import time

import qt
import slicer


def open_panel():
    slicer.util.selectModule("MRtoCTSynthesis")
    widget = slicer.util.getModuleWidget("MRtoCTSynthesis")
    widget.logic.installPackages()
    return widget.panel


def click_and_wait(panel, button):
    """Returns when the result has been drawn, with the seconds until it was in the scene, and until then."""
    assert button.enabled, button.toolTip
    start = time.perf_counter()
    button.click()
    while panel.activity.busy:
        slicer.app.processEvents(qt.QEventLoop.WaitForMoreEvents)
    assert not panel.activity.failed, panel.activity.ui.statusLabel.text
    finished = time.perf_counter()
    manager = slicer.app.layoutManager()
    for name in manager.sliceViewNames():
        if manager.sliceWidget(name).visible:
            manager.sliceWidget(name).sliceView().forceRender()
    slicer.app.processEvents()
    return finished - start, time.perf_counter() - start


def pause(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        slicer.app.processEvents()
        time.sleep(0.01)
