"""The emission table."""

import time
import typing
from typing import Any

from PyQt5.QtCore import QAbstractTableModel, QEvent, QModelIndex, QObject, Qt, pyqtSignal
from PyQt5.QtGui import QColor
from PyQt5.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QLineEdit,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from gui import theme
from gui.state.listing import COLUMNS, Rows, Scope, listed, scrolled
from gui.state.watch import Watch
from gui.widgets.label import Plain
from gui.widgets.present import present
from monitor.client.entry import Entry

HOLD_S = 3.0
"""How long the rows keep their order after the pointer moves over them, so that a click lands where it was aimed."""

_ROOT = QModelIndex()
_RIGHT = int(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)


class _Model(QAbstractTableModel):
    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self.watch = watch
        self.rows = Rows()

    @property
    def entries(self) -> list[Entry]:
        return self.rows.entries

    def replace(self, rows: Rows) -> None:
        """Rows change in place, which keeps the scroll position and a click that is under way."""
        before, after = len(self.entries), len(rows.entries)
        if after > before:
            self.beginInsertRows(_ROOT, before, after - 1)
            self.rows = rows
            self.endInsertRows()
        elif after < before:
            self.beginRemoveRows(_ROOT, after, before - 1)
            self.rows = rows
            self.endRemoveRows()
        self.rows = rows
        if after:
            self.dataChanged.emit(self.index(0, 0), self.index(after - 1, len(COLUMNS) - 1))

    def rowCount(self, parent: QModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.entries)

    def columnCount(self, parent: QModelIndex = _ROOT) -> int:
        return len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        column = COLUMNS[section]
        by_role: dict[int, Any] = {Qt.ItemDataRole.DisplayRole: column.title, Qt.ItemDataRole.ToolTipRole: column.tip}
        return by_role.get(role)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return COLUMNS[index.column()].cell(self.entries[index.row()], self.watch)
        if role == Qt.ItemDataRole.TextAlignmentRole:
            return _RIGHT if index.column() else None
        if role == Qt.ItemDataRole.ForegroundRole:
            return QColor(theme.KIND[self.entries[index.row()].kind])
        return None


class EmissionTable(QWidget):
    picked = pyqtSignal(object)
    activated = pyqtSignal(int)

    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self.model = _Model(watch)
        self.words = QLineEdit()
        self.words.setPlaceholderText("Filter by label or frequency")
        self.words.setClearButtonEnabled(True)
        self.scope = QComboBox()
        self.scope.addItems(typing.get_args(Scope))
        self.view = QTableView()
        self._count = Plain()
        self._asked: tuple[object, ...] = ()
        self._shown: tuple[object, ...] = ()
        self._held_until = 0.0
        self._selected: int | None = None
        self._syncing = False
        self._set_up_view()
        top = QHBoxLayout()
        for widget in (self.words, self.scope, self._count):
            top.addWidget(widget)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 2)
        layout.setSpacing(4)
        layout.addLayout(top)
        layout.addWidget(self.view)

    def natural_width(self) -> int:
        """Enough for every column, the longest label and the scroll bar."""
        figures = sum(self.view.columnWidth(section) for section in range(1, len(COLUMNS)))
        return figures + self.fontMetrics().horizontalAdvance("? unknown-00") + 40

    def refresh(self, watch: Watch) -> None:
        header, view = present(self.view.horizontalHeader()), watch.view
        scope = typing.cast(Scope, self.scope.currentText())
        query = (scope, self.words.text(), header.sortIndicatorSection())
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        place = scope == "In view" and (view.low_hz, view.high_hz, view.top_s, view.span_s)
        asked, before = (watch.run, query, descending), self.model.rows
        is_same = asked == self._asked
        lacks_selection = watch.selected != self._selected and before.row_of(watch.selected) is None
        is_held = is_same and not lacks_selection and time.monotonic() < self._held_until
        shown = (asked, watch.emissions.revision, watch.selected, place, is_held)
        if shown == self._shown:
            return
        self._asked, self._shown, self._syncing = asked, shown, True
        rows = before if is_held else listed(watch, *query, descending=descending)
        top = scrolled(before, rows, self._rows_in_sight(), watch.selected) if is_same else 0
        self.model.watch = watch
        self.model.replace(rows)
        # The scroll bar's range would otherwise follow the new rows only later, and clip the position.
        self.view.updateGeometries()
        present(self.view.verticalScrollBar()).setValue(top)
        self._count.setText(f"{len(rows.entries):,} of {len(watch.emissions) + watch.emissions.forgotten:,}")
        self._follow(watch.selected, reveal=watch.selected != self._selected or not is_same)
        self._syncing = False

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if event and event.type() in (QEvent.Type.MouseMove, QEvent.Type.Wheel):
            self._held_until = time.monotonic() + HOLD_S
        elif event and event.type() == QEvent.Type.Leave:
            self._held_until = 0.0
        return False

    def _rows_in_sight(self) -> range:
        top = present(self.view.verticalScrollBar()).value()
        row_height = present(self.view.verticalHeader()).defaultSectionSize()
        return range(top, top + present(self.view.viewport()).height() // row_height + 1)

    def _follow(self, selected: int | None, *, reveal: bool) -> None:
        row = self.model.rows.row_of(selected)
        if row is None:
            present(self.view.selectionModel()).clear()
        else:
            self.view.selectRow(row)
            if reveal:
                self.view.scrollTo(self.model.index(row, 0))
        self._selected = selected

    def _set_up_view(self) -> None:
        view, metrics = self.view, self.fontMetrics()
        view.setModel(self.model)
        view.setAccessibleName("Emissions")
        view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        view.setAlternatingRowColors(True)
        view.setShowGrid(False)
        view.setWordWrap(False)
        view.setAutoScroll(False)
        view.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerItem)
        view.setMouseTracking(True)
        present(view.viewport()).installEventFilter(self)
        view.setTabKeyNavigation(False)
        view.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        present(view.verticalHeader()).hide()
        present(view.verticalHeader()).setMinimumSectionSize(1)
        present(view.verticalHeader()).setDefaultSectionSize(metrics.height() + 4)
        header = present(view.horizontalHeader())
        header.setHighlightSections(False)
        header.setMinimumSectionSize(24)
        header.setSortIndicatorShown(True)
        header.setSortIndicator(len(COLUMNS) - 1, Qt.SortOrder.DescendingOrder)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for section, column in list(enumerate(COLUMNS))[1:]:
            header.resizeSection(section, metrics.horizontalAdvance(column.widest) + 8)
        present(view.selectionModel()).selectionChanged.connect(self._pick)
        view.activated.connect(lambda index: self.activated.emit(self.model.entries[index.row()].message.id))

    def _pick(self) -> None:
        if not self._syncing:
            rows = present(self.view.selectionModel()).selectedRows()
            self.picked.emit(self.model.entries[rows[0].row()].message.id if rows else None)
