"""The window with the history, its emitters, the groups of unknowns and the taught classes."""

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QKeySequence, QShowEvent
from PyQt5.QtWidgets import QShortcut, QTabWidget, QVBoxLayout, QWidget

from gui.archive.names import ClassesPage, EmittersPage, GroupsPage
from gui.archive.records import RecordsPage
from gui.state.preferences import Preferences
from gui.widgets.label import Plain
from monitor.client.archive import Archive


class ArchiveWindow(QWidget):
    """A page is read when it comes into view, on F5 and after a change, so that rows never move under the pointer."""

    def __init__(self, parent: QWidget, archive: Archive, preferences: Preferences) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle(f"History in {archive.folder} - bandwatch")
        self.resize(1080, 680)
        self._archive, self._revision = archive, archive.revision
        self.note = Plain(wrap=True)
        self.records = RecordsPage(archive, preferences, self.note.setText)
        self.emitters = EmittersPage(archive, self.note.setText)
        self.groups = GroupsPage(archive, self.note.setText)
        self.classes = ClassesPage(archive, self.note.setText)
        self.tabs = QTabWidget()
        self.tabs.setDocumentMode(True)
        for page, title in (
            (self.records, "History"),
            (self.emitters, "Emitters"),
            (self.groups, "Unknown groups"),
            (self.classes, "Taught classes"),
        ):
            self.tabs.addTab(page, title)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 6)
        layout.addWidget(self.tabs, 1)
        layout.addWidget(self.note)
        self.note.setIndent(9)
        self.tabs.currentChanged.connect(self.reload)
        for names in (self.groups, self.classes):
            names.sought.connect(self._seek)
        QShortcut(QKeySequence("F5"), self).activated.connect(self.reload)

    def refresh(self) -> None:
        if self.isVisible() and self._revision != self._archive.revision:
            self.reload()

    def reload(self) -> None:
        self._revision = self._archive.revision
        (self.records, self.emitters, self.groups, self.classes)[self.tabs.currentIndex()].reload()

    def showEvent(self, event: QShowEvent | None) -> None:
        self.reload()

    def _seek(self, label: str) -> None:
        self.records.show_label(label)
        self.tabs.setCurrentWidget(self.records)
