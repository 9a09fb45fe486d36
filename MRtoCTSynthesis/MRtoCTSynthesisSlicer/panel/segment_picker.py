"""The list from which the user picks one segment."""

from typing import Any

import slicer

from ..scene.images import Node
from ..scene.segments import segment_ids, segment_name
from .parameters import fit_into_panel


class SegmentPicker:
    """Keeps a QComboBox filled with the names of a segmentation's segments, after an empty entry for none.

    Args:
        chooser: The QComboBox.
        saved_name: A QLineEdit that is saved with the scene. It is hidden, and keeps the choice by its name, because
            places in the list change.
    """

    def __init__(self, chooser: Any, saved_name: Any) -> None:
        self._chooser = chooser
        self._saved_name = saved_name
        self._segmentation: Node | None = None
        self._observer = slicer.util.VTKObservationMixin()
        self._listing = False
        saved_name.visible = False
        fit_into_panel(chooser)
        chooser.connect("currentIndexChanged(int)", self._save_choice)

    @property
    def name(self) -> str | None:
        """That of the picked segment, or None."""
        return self._chooser.currentText or None

    def follow(self, segmentation: Node | None) -> None:
        """List the segments of this segmentation, now and whenever they change."""
        self._observer.removeObservers()
        self._segmentation = segmentation
        if segmentation is not None:
            events = slicer.vtkSegmentation
            for event in (events.SegmentAdded, events.SegmentRemoved, events.SegmentModified):
                self._observer.addObserver(segmentation, event, self._list_segments)
        self._list_segments()

    def close(self) -> None:
        """Let go of the segmentation."""
        self._observer.removeObservers()
        self._segmentation = None

    def _list_segments(self, *_event: object) -> None:
        segmentation = self._segmentation
        names = ["", *(segment_name(segmentation, segment_id) for segment_id in segment_ids(segmentation))]
        saved = self._saved_name.text
        self._listing = True  # Filling the list is not a choice of the user's.
        self._chooser.clear()
        self._chooser.addItems(names)
        self._chooser.currentIndex = names.index(saved) if saved in names else 0
        self._listing = False

    def _save_choice(self, *_index: object) -> None:
        if not self._listing:
            self._saved_name.text = self._chooser.currentText
