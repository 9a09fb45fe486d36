"""Base/QTApp/qSlicerMainWindow.cxx and Base/QTGUI/qSlicerModulePanel.cxx, on a screen of 1920 x 1080."""

from types import SimpleNamespace

import slicer
from PyQt5 import QtCore, QtWidgets, sip

from . import pythonqt

_PANEL_SIZE = (480, 741)  # Of the module's scroll area, above the Data Probe.
_HELP_HEIGHT = 40  # Of the closed "Help & Acknowledgement", which is the first thing in that area.


class MainWindow(QtWidgets.QWidget):
    invokables = ("moduleSelector",)

    def __init__(self):
        super().__init__(objectName="qSlicerMainWindow")
        self.layout_menu = QtWidgets.QMenu(self, objectName="LayoutMenu")
        self.layout_menu.triggered.connect(lambda action: slicer.app.layoutManager().setLayout(action.data()))
        self.scroll_area = QtWidgets.QScrollArea(self, widgetResizable=True, frameShape=QtWidgets.QFrame.NoFrame)
        self.scroll_area.setHorizontalScrollBarPolicy(QtCore.Qt.ScrollBarAlwaysOff)
        self.scroll_area.setFixedSize(*_PANEL_SIZE)
        self.scroll_area.setWidget(QtWidgets.QWidget())
        self._column = QtWidgets.QVBoxLayout(self.scroll_area.widget())
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.addSpacing(_HELP_HEIGHT)
        self.module_widget = None
        self.setFixedSize(*_PANEL_SIZE)
        self.show()

    def moduleSelector(self):
        return SimpleNamespace(selectModule=slicer.app.select_module)

    def show_module(self, widget_class):
        """Base/QTGUI/qSlicerScriptedLoadableModuleWidget.cxx"""
        self.unload_module()
        parent = QtWidgets.QWidget()
        QtWidgets.QVBoxLayout(parent).setContentsMargins(0, 0, 0, 0)
        self.module_widget = widget_class(pythonqt.wrap(parent))
        self.module_widget.setup()
        self._column.addWidget(parent, 1)
        self.module_widget.enter()
        return self.module_widget

    def unload_module(self):
        if self.module_widget is not None:
            self.module_widget.cleanup()
            sip.delete(self.module_widget.parent.qt_object)
            self.module_widget = None

    def restore_layout(self):
        """This happens before any module has been loaded."""
        slicer.app.layoutManager().setLayout(int(QtCore.QSettings().value("MainWindow/layout", 0)))

    def save_layout(self):
        QtCore.QSettings().setValue("MainWindow/layout", slicer.app.layoutManager().layout)
