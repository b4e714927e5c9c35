"""The alert banner and the list of alerts."""

from collections.abc import Mapping
from dataclasses import dataclass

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
from monitor.schema.messages import gravity

_TITLES = {
    "jamming": "! JAMMING",
    "unknown": "? UNKNOWN",
    "floor-rise": "! FLOOR RISE",
    "overload": "OVERLOAD",
    "source": "! SOURCE",
    "rule": "RULE",
    "storage": "! STORAGE",
    "overrun": "! OVERRUN: not all is judged",
    "new-emitter": "+ NEW EMITTER",
    "silent": "! SILENT SENSOR",
}
_GRAVE = ("jamming", "floor-rise", "source", "storage", "silent")
_POSTED = Qt.ItemDataRole.UserRole

Watches = Mapping[str, Watch]
"""By the title of their sensor."""


@dataclass(frozen=True)
class Posted:
    """An alert, and where it was raised. Among several sensors, its `words` start with its own sensor's title."""

    sensor: str
    watch: Watch
    record: Record
    words: str

    def acknowledge(self) -> None:
        self.watch.alerts.acknowledge([self.record])


class AlertBanner(Banner):
    """Always there, so that the plots do not jump when an alert comes. It shows the gravest one not yet seen."""

    shown = pyqtSignal(object)

    def __init__(self) -> None:
        super().__init__(wrap=False)
        self.show_button = self.add_button("Show", lambda: self.shown.emit(self._posted))
        self.acknowledge_button = self.add_button("Acknowledge", lambda: present(self._posted).acknowledge())
        self._posted: Posted | None = None
        self._drawn: object = None

    @property
    def record(self) -> Record | None:
        return self._posted.record if self._posted else None

    def refresh(self, watches: Watches) -> None:
        if _revision(watches) == self._drawn:
            return
        self._drawn, posted = _revision(watches), _posted(watches)
        waiting = [each for each in posted if not each.record.acknowledged]
        first = self._posted = max(
            waiting, key=lambda each: (each.record.standing, gravity(each.record.kind), each.record.id), default=None
        )
        self.acknowledge_button.setVisible(first is not None)
        self.show_button.setVisible(first is not None)
        if first is None:
            standing = [each.words for each in posted if each.record.standing]
            title = f"{len(standing)} acknowledged, still standing" if standing else "No new alerts"
            self.say(title, standing[-1] if standing else "", theme.WINDOW, theme.WARNING if standing else theme.DIM)
            return
        record = first.record
        over = "" if record.standing or record.kind == "new-emitter" else " (over)"
        more = f"  +{len(waiting) - 1} more" if len(waiting) > 1 else ""
        colours = (theme.DANGER_FILL, "#ffffff") if record.kind in _GRAVE else (_colour(record), "#000000")
        self.say(_TITLES.get(record.kind, record.kind[:40].upper()) + over + more, first.words, *colours)


class AlertList(QWidget):
    shown = pyqtSignal(object)

    def __init__(self) -> None:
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
        self._items: dict[tuple[str, str, int], QTreeWidgetItem] = {}
        self._drawn: object = None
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
        self.acknowledge_button.clicked.connect(lambda: present(self._current()).acknowledge())
        self.all_button.clicked.connect(self._acknowledge_all)

    def refresh(self, watches: Watches) -> None:
        if _revision(watches) == self._drawn:
            return
        self._drawn = _revision(watches)
        posted = {(each.sensor, each.watch.run, each.record.id): each for each in _posted(watches)}
        for gone in self._items.keys() - posted.keys():
            present(self.tree.invisibleRootItem()).removeChild(self._items.pop(gone))
        for key, each in posted.items():
            if key not in self._items:
                epoch, record = each.watch.epoch, each.record
                raised = text.moment(record.raised_s, epoch, 0 if epoch else 1)
                item = self._items[key] = QTreeWidgetItem([raised, record.kind, "", ""])
                item.setData(0, _POSTED, each)
                self.tree.insertTopLevelItem(0, item)
            self._items[key].setText(3, each.words)
            _mark(self._items[key], each.record)
        self._enable_buttons()

    def _current(self) -> Posted | None:
        item = self.tree.currentItem()
        return item.data(0, _POSTED) if item else None

    def _enable_buttons(self) -> None:
        posted = self._current()
        self.show_button.setEnabled(posted is not None)
        self.acknowledge_button.setEnabled(posted is not None and not posted.record.acknowledged)

    def _show(self) -> None:
        if posted := self._current():
            self.shown.emit(posted)

    def _acknowledge_all(self) -> None:
        for item in self._items.values():
            item.data(0, _POSTED).acknowledge()


def _revision(watches: Watches) -> object:
    return {title: (watch.run, watch.alerts.revision) for title, watch in watches.items()}


def _posted(watches: Watches) -> list[Posted]:
    return [
        Posted(title, watch, record, f"{title}: {record.message}" if len(watches) > 1 else record.message)
        for title, watch in watches.items()
        for record in watch.alerts.records.values()
    ]


def _colour(record: Record) -> str:
    return theme.DANGER if record.kind in _GRAVE else theme.OVERRUN if record.kind == "overrun" else theme.WARNING


def _mark(item: QTreeWidgetItem, record: Record) -> None:
    state = ("standing" if record.standing else "over") + ("" if record.acknowledged else "\nnew")
    if state != item.text(2):
        item.setText(2, state)
        colour = theme.DIM if record.acknowledged else _colour(record)
        for column in range(4):
            item.setForeground(column, QColor(colour))
