"""CTK: Libs/Core/ctkErrorLogAbstractModel.h. It gathers what VTK, Python's logging and failing slots report."""

import logging
import traceback
from types import SimpleNamespace

import vtk

LEVELS = SimpleNamespace(Warning=0x20, Error=0x40, Critical=0x80)  # CTK: Libs/Core/ctkErrorLogLevel.h


class ErrorLog(logging.Handler):
    def __init__(self):
        super().__init__(logging.WARNING)
        self.entries, self._listeners = [], []
        logging.getLogger().addHandler(self)
        self._window = vtk.vtkStringOutputWindow()
        vtk.vtkOutputWindow.SetInstance(self._window)
        for event, level in ((vtk.vtkCommand.ErrorEvent, LEVELS.Error), (vtk.vtkCommand.WarningEvent, LEVELS.Warning)):
            self._window.AddObserver(event, self._vtk_observer(level))

    def _vtk_observer(self, level):
        return vtk.calldata_type(vtk.VTK_STRING)(lambda _window, _event, text: self._add(level, text))

    def emit(self, record):
        self._add(LEVELS.Error if record.levelno >= logging.ERROR else LEVELS.Warning, self.format(record))

    def add_exception(self):
        """PythonQt prints what a slot raises, and carries on."""
        self._add(LEVELS.Critical, traceback.format_exc())

    def _add(self, level, text):
        self.entries.append(text)
        for listener in self._listeners:
            listener(level)

    def connect(self, signature, function):
        assert signature == "entryAdded(ctkErrorLogLevel::LogLevel)"
        self._listeners.append(function)

    def disconnect(self, _signature, function):
        self._listeners.remove(function)

    def logEntryCount(self):
        return len(self.entries)

    def logEntryDescription(self, row):
        return self.entries[row]
