"""A list of things, each a row of plain text."""

from collections.abc import Iterable, Sequence
from typing import Generic, TypeVar

from PyQt5.QtGui import QColor
from PyQt5.QtWidgets import QTreeWidget, QTreeWidgetItem

T = TypeVar("T")


class Listing(QTreeWidget, Generic[T]):
    def __init__(self, title: str, headings: Sequence[str]) -> None:
        super().__init__()
        self.things: list[T] = []
        self._keys: list[object] = []
        self.setAccessibleName(title)
        self.setHeaderLabels(headings)
        self.setRootIsDecorated(False)
        self.setAlternatingRowColors(True)
        self.setUniformRowHeights(True)

    @property
    def chosen(self) -> T | None:
        row = self.currentIndex().row()
        return self.things[row] if row >= 0 else None

    def fill(self, rows: Iterable[tuple[object, T, Sequence[str], str]]) -> None:
        """Each row has a key, its thing, its cells and their colour. The chosen key stays chosen, unsignalled."""
        at = self.currentIndex().row()
        chosen_key = self._keys[at] if at >= 0 else None
        self.blockSignals(True)
        self.clear()
        self.things, self._keys, items = [], [], []
        for key, thing, cells, colour in rows:
            self.things.append(thing)
            self._keys.append(key)
            items.append(item := QTreeWidgetItem(cells))
            for column in range(len(cells)):
                item.setForeground(column, QColor(colour))
        self.addTopLevelItems(items)
        for column in range(self.columnCount() - 1):
            self.resizeColumnToContents(column)
            self.setColumnWidth(column, min(self.columnWidth(column) + 14, 320))
        if chosen_key in self._keys:
            self.setCurrentItem(items[self._keys.index(chosen_key)])
        self.blockSignals(False)
