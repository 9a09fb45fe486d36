"""Supplies what `slicer-core` lacks of the application, and nothing else, so that the real module can run.

The scene, its nodes and their logics are Slicer's own, and so is `slicer.util`. The widgets are real Qt, seen through
PythonQt's rules. Paths in the comments name the source in Slicer v5.12.3 or CTK that a stand-in follows.
"""

from .application import Application

__all__ = ["Application"]
