"""Base/Python/slicer/ScriptedLoadableModule.py, without its developer tools."""

import unittest

import slicer


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass

    def enter(self):
        pass


class ScriptedLoadableModuleLogic:
    def getParameterNode(self):
        name, scene = type(self).__name__.removesuffix("Logic"), slicer.mrmlScene
        if node := scene.GetSingletonNode(name, "vtkMRMLScriptedModuleNode"):
            return node
        node = slicer.vtkMRMLScriptedModuleNode()
        node.SetSingletonTag(name)
        node.SetAttribute("ModuleName", name)
        node.SetName(name)
        return scene.AddNode(node)


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        slicer.util.delayDisplay(message, 100)


class ModuleDescription:
    """Base/QTGUI/qSlicerScriptedLoadableModule.h"""

    __slots__ = ("acknowledgementText", "categories", "contributors", "dependencies", "helpText", "title")
