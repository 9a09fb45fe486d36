"""Keeping the colour legends in step with the volumes in the slice views."""

from typing import Any

import slicer


def update_legends() -> None:
    """Make each slice view show the legends of its present layers, and no others."""
    for composite in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        _announce_layers(composite)


def _announce_layers(composite: Any) -> None:
    # Legends follow only a change that carries these flags. The slice logic's Start and EndSliceCompositeNode-
    # Interaction would set them too, but would also copy the layers into the linked views.
    composite.SetInteractionFlags(
        composite.BackgroundVolumeFlag | composite.ForegroundVolumeFlag | composite.LabelVolumeFlag
    )
    composite.Modified()
    composite.SetInteractionFlags(0)
