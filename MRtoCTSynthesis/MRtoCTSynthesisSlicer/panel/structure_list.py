"""The list in which the user ticks the structures whose DVHs are plotted."""

from collections.abc import Sequence
from typing import Any

import qt

from ..actions.dose_results import plot_structures
from ..scene.images import Node
from ..scene.plots import groups_of, shown_groups


class StructureList:
    """Keeps the ticks of a QListWidget and the curves of the DVH charts alike."""

    def __init__(self, widget: Any) -> None:
        self._widget = widget
        self._charts: Sequence[Node] = ()
        widget.connect("itemChanged(QListWidgetItem*)", self._plot_ticked)

    def show(self, charts: Sequence[Node]) -> None:
        """List the structures of these charts, which all have the same. With no chart the list is empty."""
        self._charts = ()  # Setting the ticks is not a choice of the user's.
        names = groups_of(charts[0]) if charts else []
        plotted = shown_groups(charts[0]) if charts else []
        if names != [item.text() for item in self._items()]:
            self._widget.clear()
            self._widget.addItems(names)
        for item in self._items():
            item.setCheckState(qt.Qt.Checked if item.text() in plotted else qt.Qt.Unchecked)
        self._charts = charts

    def _items(self) -> list[Any]:
        return [self._widget.item(row) for row in range(self._widget.count)]

    def _plot_ticked(self, *_item: object) -> None:
        ticked = [item.text() for item in self._items() if item.checkState() == qt.Qt.Checked]
        plot_structures([chart for chart in self._charts if chart.GetScene() is not None], ticked)
