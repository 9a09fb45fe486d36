"""Contours and lines are drawn in every view, over any image. This keeps each with its own patient."""

import slicer

from ..scene.images import Node
from ..scene.results import first_source

# Attributes of an overlay's display node, so that the user's data is not touched.
_PATIENT = "MRtoCTSynthesis.ShownWith"
_HIDDEN_BY_MODULE = "MRtoCTSynthesis.Hidden"


def assign_overlays(volume: Node, *overlays: Node | None) -> None:
    """Note that these segmentations and lines belong to the patient of `volume`. None is skipped."""
    for overlay in overlays:
        if overlay is not None and overlay.GetDisplayNode() is not None:
            overlay.GetDisplayNode().SetAttribute(_PATIENT, first_source(volume).GetID())


def show_overlays_of(volume: Node) -> None:
    """Hide what is assigned to other patients, and bring back what was hidden so of this one's."""
    patient = first_source(volume).GetID()
    for display in slicer.util.getNodesByClass("vtkMRMLDisplayNode"):
        assigned_to = display.GetAttribute(_PATIENT)
        if assigned_to == patient and display.GetAttribute(_HIDDEN_BY_MODULE):
            display.RemoveAttribute(_HIDDEN_BY_MODULE)
            display.SetVisibility(True)
        elif assigned_to not in (None, patient) and display.GetVisibility():
            display.SetAttribute(_HIDDEN_BY_MODULE, "true")
            display.SetVisibility(False)
