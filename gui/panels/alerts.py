"""The alert banner and the list of alerts."""

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtGui import QColor
from PyQt5.QtWidgets import (
    QCheckBox,
    QHBoxLayout,
    QHeaderView,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from gui import theme
from gui.state import text
from gui.state.watch import Watch
from gui.widgets.banner import Banner
from gui.widgets.present import present
from monitor.client.alerts import Record

_TITLES = {
    "jamming": "! JAMMING",
    "unknown": "? UNKNOWN",
    "floor-rise": "! FLOOR RISE",
    "overload": "OVERLOAD",
    "source": "! SOURCE",
    "rule": "RULE",
    "storage": "! STORAGE",
    "overrun": "! OVERRUN: not all is judged",
}
_GRAVE = ("jamming", "floor-rise", "source", "storage")
_ID = Qt.ItemDataRole.UserRole


class AlertBanner(Banner):
    """Always there, so that the plots do not jump when an alert comes. It shows the gravest one not yet seen."""

    shown = pyqtSignal(object)

    def __init__(self, watch: Watch) -> None:
        super().__init__(wrap=False)
        self.show_button = self.add_button("Show", lambda: self.shown.emit(self.record))
        self.acknowledge_button = self.add_button("Acknowledge", self._acknowledge)
        self.record: Record | None = None
        self._watch = watch
        self._drawn: tuple[object, ...] = ()

    def refresh(self, watch: Watch) -> None:
        self._watch = watch
        if (watch.run, watch.alerts.revision) == self._drawn:
            return
        self._drawn = (watch.run, watch.alerts.revision)
        waiting = watch.alerts.unacknowledged()
        record = self.record = waiting[0] if waiting else None
        self.acknowledge_button.setVisible(record is not None)
        self.show_button.setVisible(record is not None)
        if record is None:
            standing = [each.message for each in watch.alerts.records.values() if each.standing]
            title = f"{len(standing)} acknowledged, still standing" if standing else "No new alerts"
            self.say(title, standing[-1] if standing else "", theme.WINDOW, theme.WARNING if standing else theme.DIM)
            return
        over = "" if record.standing else " (over)"
        more = f"  +{len(waiting) - 1} more" if len(waiting) > 1 else ""
        colours = (theme.DANGER_FILL, "#ffffff") if record.kind in _GRAVE else (_colour(record), "#000000")
        self.say(_TITLES[record.kind] + over + more, record.message, *colours)

    def _acknowledge(self) -> None:
        if self.record:
            self._watch.alerts.acknowledge([self.record])


class AlertList(QWidget):
    shown = pyqtSignal(object)

    def __init__(self, watch: Watch) -> None:
        super().__init__()
        self.tree = QTreeWidget()
        self.tree.setRootIsDecorated(False)
        self.tree.setAlternatingRowColors(True)
        self.tree.setWordWrap(True)
        self.tree.setHeaderLabels(["Raised", "Kind", "State", "What happened"])
        self.tree.setAccessibleName("Alerts")
        for column in range(3):
            present(self.tree.header()).setSectionResizeMode(column, QHeaderView.ResizeMode.ResizeToContents)
        self.show_button = QPushButton("Show")
        self.acknowledge_button = QPushButton("Acknowledge")
        self.all_button = QPushButton("Acknowledge all")
        self.sound = QCheckBox("Sound")
        self.sound.setToolTip("Ring the system bell for each new alert")
        self.sound.setStyleSheet(theme.TOGGLES)
        self._watch = watch
        self._items: dict[int, QTreeWidgetItem] = {}
        self._drawn = -1
        buttons = QHBoxLayout()
        for button in (self.show_button, self.acknowledge_button, self.all_button):
            buttons.addWidget(button)
        buttons.addStretch()
        buttons.addWidget(self.sound)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.addLayout(buttons)
        layout.addWidget(self.tree)
        self.tree.itemActivated.connect(self._show)
        self.tree.currentItemChanged.connect(self._enable_buttons)
        self.show_button.clicked.connect(self._show)
        self.acknowledge_button.clicked.connect(lambda: self._watch.alerts.acknowledge(filter(None, [self._current()])))
        self.all_button.clicked.connect(lambda: self._watch.alerts.acknowledge(self._watch.alerts.records.values()))

    def refresh(self, watch: Watch) -> None:
        if watch is not self._watch:
            self._watch, self._items, self._drawn = watch, {}, -1
            self.tree.clear()
        if watch.alerts.revision == self._drawn:
            return
        self._drawn, records = watch.alerts.revision, watch.alerts.records
        for gone in self._items.keys() - records.keys():
            present(self.tree.invisibleRootItem()).removeChild(self._items.pop(gone))
        for record in records.values():
            if record.id not in self._items:
                raised = text.moment(record.raised_s, watch.epoch, 0 if watch.epoch else 1)
                item = self._items[record.id] = QTreeWidgetItem([raised, record.kind, "", record.message])
                item.setData(0, _ID, record.id)
                self.tree.insertTopLevelItem(0, item)
            _mark(self._items[record.id], record)
        self._enable_buttons()

    def _current(self) -> Record | None:
        item = self.tree.currentItem()
        return self._watch.alerts.records.get(item.data(0, _ID)) if item else None

    def _enable_buttons(self) -> None:
        record = self._current()
        self.show_button.setEnabled(record is not None)
        self.acknowledge_button.setEnabled(record is not None and not record.acknowledged)

    def _show(self) -> None:
        if record := self._current():
            self.shown.emit(record)


def _colour(record: Record) -> str:
    return theme.DANGER if record.kind in _GRAVE else theme.OVERRUN if record.kind == "overrun" else theme.WARNING


def _mark(item: QTreeWidgetItem, record: Record) -> None:
    state = ("standing" if record.standing else "over") + ("" if record.acknowledged else "\nnew")
    if state != item.text(2):
        item.setText(2, state)
        colour = theme.DIM if record.acknowledged else _colour(record)
        for column in range(4):
            item.setForeground(column, QColor(colour))
