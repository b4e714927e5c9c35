"""The rows of the main table, as Qt asks for them. Only those on screen are ever worked out."""

import html
from typing import Any

from PyQt5.QtCore import QAbstractTableModel, QModelIndex, QRectF, Qt
from PyQt5.QtGui import QColor, QPainter
from PyQt5.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from gui import theme
from gui.state.emitter_facts import headline
from gui.state.emitter_rows import Rows
from gui.state.listing import COLUMNS, MEASURED, POWER, SIGNAL, name_of, power_unit
from gui.state.watch import Watch
from gui.widgets.trend import draw_trend
from monitor.client.entry import Entry
from monitor.emitters import Emitter

CLOSED, OPEN, BLANK = "\u25b8 ", "\u25be ", "\u2002 "

_ROOT = QModelIndex()
_RIGHT = int(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)


class EmitterModel(QAbstractTableModel):
    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self.watch = watch
        self.rows = Rows()
        self.opened: set[float] = set()
        self._unit = power_unit(watch)
        self._emitters: dict[int, Emitter | None] = {}

    @property
    def entries(self) -> list[Entry]:
        return self.rows.entries

    def emitter(self, row: int) -> Emitter | None:
        """None for an emission's row."""
        if row not in self._emitters:
            is_emitter = self.rows.is_emitter(row)
            self._emitters[row] = self.watch.emissions.emitter_of(self.entries[row]) if is_emitter else None
        return self._emitters[row]

    def replace(self, watch: Watch, rows: Rows) -> None:
        """Rows change in place, which keeps the scroll position and a click that is under way."""
        before, after = len(self.entries), len(rows.entries)
        if after > before:
            self.beginInsertRows(_ROOT, before, after - 1)
        elif after < before:
            self.beginRemoveRows(_ROOT, after, before - 1)
        self.watch, self.rows, self._emitters = watch, rows, {}
        if after > before:
            self.endInsertRows()
        elif after < before:
            self.endRemoveRows()
        if after:
            self.dataChanged.emit(self.index(0, 0), self.index(after - 1, len(COLUMNS) - 1))
        if power_unit(watch) != self._unit:
            self._unit = power_unit(watch)
            self.headerDataChanged.emit(Qt.Orientation.Horizontal, POWER, POWER)

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.entries)

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        column = COLUMNS[section]
        title = self._unit if section == POWER else column.title
        by_role: dict[int, Any] = {Qt.ItemDataRole.DisplayRole: title, Qt.ItemDataRole.ToolTipRole: column.tip}
        return by_role.get(role)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return self._cell(index.row(), index.column())
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return None if index.column() in (SIGNAL, MEASURED) else _RIGHT
        if role == Qt.ItemDataRole.ForegroundRole:
            kind = self.entries[index.row()].kind
            return QColor(theme.DIM if kind == "ordinary" and self.rows.is_child[index.row()] else theme.KIND[kind])
        if role == Qt.ItemDataRole.ToolTipRole:
            return f"<p>{html.escape(headline(self.entries[index.row()], self.emitter(index.row())))}</p>"
        return None

    def _cell(self, row: int, section: int) -> str:
        entry, emitter, column = self.entries[row], self.emitter(row), COLUMNS[section]
        if section != SIGNAL:
            return (
                column.of_emitter(emitter, self.watch)
                if emitter and column.of_emitter
                else column.cell(entry, self.watch)
            )
        if self.rows.is_emitter(row):
            return (OPEN if self.rows.ids[row] in self.opened else CLOSED) + name_of(entry, emitter)
        return BLANK * (1 + int(self.rows.is_child[row])) + entry.short_label


class TrendDelegate(QStyledItemDelegate):
    def __init__(self, model: EmitterModel) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter | None, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        super().paint(painter, option, index)
        if painter and (emitter := self._model.emitter(index.row())) and emitter.levels:
            draw_trend(painter, QRectF(option.rect.adjusted(6, 3, -4, -3)), emitter.levels, theme.SELECTED, 1.5)
