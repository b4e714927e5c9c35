"""The main table: emitters, each opening to its emissions."""

import time
import typing

from PyQt5.QtCore import QEvent, QObject, Qt, pyqtSignal
from PyQt5.QtGui import QKeyEvent, QMouseEvent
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

from gui.panels.emitter_model import CLOSED, EmitterModel, TrendDelegate
from gui.state.emitter_rows import Query, Scope, emitter_row_id, listed, scrolled
from gui.state.listing import COLUMNS, SEEN, SIGNAL, TREND, power_unit
from gui.state.watch import Watch
from gui.widgets.label import Plain
from gui.widgets.present import present

HOLD_S = 3.0
"""How long the rows keep their order after the pointer moves over them, so that a click lands where it was aimed."""

_LONGEST_NAME = CLOSED + "fm RADIO 100"
_NEED_AT_FIRST = 2
_OPENS: dict[int, bool] = {Qt.Key.Key_Right: True, Qt.Key.Key_Left: False}


class EmitterTable(QWidget):
    """The selection is always an emission. Choosing an emitter selects its leading one."""

    picked = pyqtSignal(object)
    activated = pyqtSignal(int)

    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self.model = EmitterModel(watch)
        self.words = QLineEdit()
        self.words.setPlaceholderText("Filter by label, protocol, emitter or frequency")
        self.words.setClearButtonEnabled(True)
        self.scope = QComboBox()
        self.scope.addItems(typing.get_args(Scope))
        self.view = QTableView()
        self._count = Plain()
        self._asked: tuple[object, ...] = ()
        self._opened: object = None
        self._shown: tuple[object, ...] = ()
        self._held_until = 0.0
        self._selected: object = None
        self._of_emitter: object = None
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
        """Enough for the main columns and the scroll bar."""
        return self._width_for(_NEED_AT_FIRST) + 30

    def is_emitter_chosen(self, watch: Watch) -> bool | None:
        """Whether the selection was made by its emitter's row. None if there is none."""
        return None if watch.selected is None else self._of_emitter == (watch.run, watch.selected)

    def refresh(self, watch: Watch) -> None:
        header, view, model = present(self.view.horizontalHeader()), watch.view, self.model
        if watch is not model.watch:
            model.opened.clear()
        scope = typing.cast(Scope, self.scope.currentText())
        descending = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        choice = (scope, self.words.text(), header.sortIndicatorSection(), descending)
        query = Query(*choice, frozenset(model.opened))
        place = scope == "In view" and (view.low_hz, view.high_hz, view.top_s, view.span_s)
        asked, before, selected = (watch.run, choice), model.rows, self._selected_row_id(watch)
        is_same = asked == self._asked
        has_moved = (watch.selected, selected) != self._selected
        lacks_selection = has_moved and before.row_of(selected) is None
        is_held = (
            is_same and query.opened == self._opened and not lacks_selection and time.monotonic() < self._held_until
        )
        shown = (
            asked,
            query.opened,
            watch.emissions.revision,
            int(view.now_s),
            watch.selected,
            selected,
            place,
            is_held,
        )
        if (*shown, power_unit(watch)) == self._shown:
            return
        self._asked, self._opened, self._shown, self._syncing = asked, query.opened, (*shown, power_unit(watch)), True
        rows = before if is_held else listed(watch, query)
        top = scrolled(before, rows, self._rows_in_sight(), selected) if is_same else 0
        model.replace(watch, rows)
        # The scroll bar's range would otherwise follow the new rows only later, and clip the position.
        self.view.updateGeometries()
        present(self.view.verticalScrollBar()).setValue(top)
        listed_count, heard = len(rows.entries) - rows.is_child.sum(), len(watch.emissions) + watch.emissions.forgotten
        self._count.setText(f"{listed_count:,} listed")
        self._count.setToolTip(f"{heard:,} emissions have been heard in this run")
        self._follow(rows.row_of(selected), reveal=has_moved or not is_same)
        self._selected, self._syncing = (watch.selected, selected), False

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        kind, view = event.type() if event else None, self.view
        if kind in (QEvent.Type.MouseMove, QEvent.Type.Wheel):
            self._held_until = time.monotonic() + HOLD_S
        elif kind == QEvent.Type.Leave:
            self._held_until = 0.0
        elif kind == QEvent.Type.Resize and watched is view.viewport():
            self._fit_columns()
        elif isinstance(event, QMouseEvent) and kind in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick):
            on_arrow = watched is view.viewport() and event.x() < self.fontMetrics().horizontalAdvance(CLOSED) + 8
            return on_arrow and self._open(view.rowAt(event.y()))
        elif isinstance(event, QKeyEvent) and kind == QEvent.Type.KeyPress and event.key() in _OPENS:
            self._open(view.currentIndex().row(), _OPENS[event.key()])
            return True
        return False

    def _open(self, row: int, is_open: bool | None = None) -> bool:
        """Opens or closes a row's emitter, by default whichever it is not. False if there is none to act on."""
        model = self.model
        if row < 0 or not (model.rows.is_emitter(row) or (is_open is False and model.rows.is_child[row])):
            return False
        if (row_id := emitter_row_id(model.watch, model.entries[row])) is not None:
            is_open = row_id not in model.opened if is_open is None else is_open
            (model.opened.add if is_open else model.opened.discard)(row_id)
        self.refresh(model.watch)
        return True

    def _selected_row_id(self, watch: Watch) -> float | None:
        """An emission that is not listed itself is shown by its emitter's row."""
        if (entry := watch.emissions.get(watch.selected)) is None:
            return None
        row_id = emitter_row_id(watch, entry)
        is_listed = row_id is None or (row_id in self.model.opened and not self.is_emitter_chosen(watch))
        return entry.message.id if is_listed else row_id

    def _width_for(self, need: int) -> int:
        widest = (_LONGEST_NAME, *(column.widest for column in COLUMNS[1:] if column.need <= need))
        return sum(self.fontMetrics().horizontalAdvance(words) + 8 for words in widest)

    def _fit_columns(self) -> None:
        room = present(self.view.viewport()).width()
        for section, column in enumerate(COLUMNS):
            self.view.setColumnHidden(section, column.need > 0 and self._width_for(column.need) > room)

    def _rows_in_sight(self) -> range:
        top = present(self.view.verticalScrollBar()).value()
        row_height = present(self.view.verticalHeader()).defaultSectionSize()
        return range(top, top + present(self.view.viewport()).height() // row_height + 1)

    def _follow(self, row: int | None, *, reveal: bool) -> None:
        if row is None:
            present(self.view.selectionModel()).clear()
        else:
            self.view.selectRow(row)
            if reveal:
                self.view.scrollTo(self.model.index(row, 0))

    def _set_up_view(self) -> None:
        view, metrics = self.view, self.fontMetrics()
        view.setModel(self.model)
        view.setItemDelegateForColumn(TREND, TrendDelegate(self.model))
        view.setAccessibleName("Emitters")
        view.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        view.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        view.setAlternatingRowColors(True)
        view.setShowGrid(False)
        view.setWordWrap(False)
        view.setAutoScroll(False)
        view.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerItem)
        view.setMouseTracking(True)
        present(view.viewport()).installEventFilter(self)
        view.installEventFilter(self)
        view.setTabKeyNavigation(False)
        view.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        present(view.verticalHeader()).hide()
        present(view.verticalHeader()).setMinimumSectionSize(1)
        present(view.verticalHeader()).setDefaultSectionSize(metrics.height() + 4)
        header = present(view.horizontalHeader())
        header.setHighlightSections(False)
        header.setMinimumSectionSize(24)
        header.setSortIndicatorShown(True)
        header.setSortIndicator(SEEN, Qt.SortOrder.DescendingOrder)
        header.setSectionResizeMode(SIGNAL, QHeaderView.ResizeMode.Stretch)
        for section, column in list(enumerate(COLUMNS))[1:]:
            header.resizeSection(section, metrics.horizontalAdvance(column.widest) + 8)
        present(view.selectionModel()).selectionChanged.connect(self._pick)
        view.activated.connect(lambda index: self.activated.emit(self.model.entries[index.row()].message.id))

    def _pick(self) -> None:
        if self._syncing:
            return
        model, rows = self.model, present(self.view.selectionModel()).selectedRows()
        emission_id = model.entries[rows[0].row()].message.id if rows else None
        is_emitter = emission_id is not None and model.rows.is_emitter(rows[0].row())
        self._of_emitter = (model.watch.run, emission_id) if is_emitter else None
        self.picked.emit(emission_id)
