"""PyQt5 as PythonQt presents Qt (PythonQt: src/PythonQtInstanceWrapper.cpp, src/PythonQtSignalReceiver.cpp).

A property is an attribute and not a call, no new attribute can be set, and a signal is named by its C++ signature.
"""

import inspect
import types

import slicer
from PyQt5 import QtCore, QtGui, QtWidgets, sip, uic

# Only these may be used. Add a name after checking that PythonQt wraps it.
CLASSES = """
    QCheckBox QComboBox QDoubleSpinBox QEventLoop QFile QIcon QLabel QMessageBox QSettings QSizePolicy QSpinBox
    QTimer Qt
""".split()  # noqa: SIM905
METHODS = """
    addAction addItems addRow addStretch addWidget appendPlainText children clear click ensureWidgetVisible exists
    heightForWidth item layout open setData setRange setSingleShot setSizePolicy setValue start stop updateGeometry
    value visibleRegion widget
""".split()  # noqa: SIM905
STATIC_METHODS = ("singleShot",)


def wrap(value):
    if isinstance(value, list):
        return [wrap(item) for item in value]
    return Wrapped(value) if isinstance(value, QtCore.QObject) else value


def unwrap(value):
    return value.qt_object if isinstance(value, Wrapped) else value


class Wrapped:
    def __init__(self, qt_object):
        object.__setattr__(self, "qt_object", qt_object)

    def _property(self, name):
        meta = self.qt_object.metaObject()
        index = meta.indexOfProperty("objectName" if name == "name" else name)
        return meta.property(index) if index >= 0 else None

    def __getattr__(self, name):
        if found := self._property(name):
            return wrap(found.read(self.qt_object))
        if name not in METHODS and name not in getattr(self.qt_object, "invokables", ()):
            raise AttributeError(f"{self.className()} has no attribute named '{name}'")
        method = getattr(self.qt_object, name)
        return lambda *arguments: wrap(method(*map(unwrap, arguments)))

    def __setattr__(self, name, value):
        found = self._property(name)
        if not found or not found.isWritable():
            raise AttributeError(f"'{name}' does not exist on {self.className()}, or is not writable")
        expected = {"bool": bool, "int": int, "double": int | float, "QString": str}.get(found.typeName(), object)
        if not isinstance(value, expected) or not found.write(self.qt_object, unwrap(value)):
            raise AttributeError(f"Property '{name}' of type '{found.typeName()}' does not accept {value!r}")

    def className(self):
        return self.qt_object.metaObject().className()

    def findChild(self, class_name, name):
        return wrap(self.qt_object.findChild(getattr(QtWidgets, class_name), name))

    def connect(self, signature, function):
        pyqt_signature = signature.replace("vtkMRMLNode*", "PyQt_PyObject")
        if self.qt_object.metaObject().indexOfSignal(pyqt_signature) < 0:
            raise AttributeError(f"{self.className()} has no signal {signature}")
        parameters = inspect.signature(function).parameters.values()
        takes = 99 if any(one.kind == one.VAR_POSITIONAL for one in parameters) else len(parameters)
        sends = 0 if signature.endswith("()") else signature.count(",") + 1

        def slot(*arguments):
            try:
                function(*arguments[: min(takes, sends)])
            except Exception:
                slicer.app.errorLogModel().add_exception()

        getattr(self.qt_object, signature.split("(")[0]).connect(slot)
        return True


def wrapped_class(qt_class):
    class Constructor(type):
        def __call__(cls, *arguments):
            return wrap(qt_class(*map(unwrap, arguments)))

        def __getattr__(cls, name):
            value = getattr(qt_class, name)
            if not isinstance(value, int | sip.simplewrapper) and name not in STATIC_METHODS:
                raise AttributeError(name)
            return value

    return Constructor(qt_class.__name__, (), {})


class _UiLoader:
    def load(self, file):
        return Wrapped(uic.loadUi(file.qt_object.fileName()))


def make_qt_module():
    """Base/Python/qt/__init__.py.in"""
    module = types.ModuleType("qt")
    for name in CLASSES:
        home = next(part for part in (QtCore, QtGui, QtWidgets) if hasattr(part, name))
        setattr(module, name, wrapped_class(getattr(home, name)))
    module.QApplication = types.SimpleNamespace(overrideCursor=QtWidgets.QApplication.overrideCursor)
    module.QUiLoader = _UiLoader
    return module
