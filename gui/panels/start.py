"""The first page: choose a radio, a recording or the demo."""

from pathlib import Path

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QAction, QGridLayout, QHBoxLayout, QListWidget, QPushButton, QVBoxLayout, QWidget

from gui.state.preferences import Recent
from gui.widgets.label import Plain
from monitor.sources.kind import is_path

_COLUMNS = 3


def describe(recent: Recent) -> str:
    path = Path(recent.source)
    return f"{path.name}  ({path.parent})" if is_path(recent.source) else recent.source


class StartPage(QWidget):
    chosen = pyqtSignal(object)

    def __init__(self, choices: dict[QAction, str]) -> None:
        super().__init__()
        self.buttons: list[QPushButton] = []
        self.recent = QListWidget()
        self.recent.setAccessibleName("Recent sources")
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.setFixedHeight(11 * self.fontMetrics().height())
        self._recent_title = Plain("Recent")
        self._sources: list[Recent] | None = None
        title = Plain("What should bandwatch watch?")
        font = title.font()
        font.setPointSizeF(1.8 * font.pointSizeF())
        title.setFont(font)
        grid = QGridLayout()
        for action, explanation in choices.items():
            button = QPushButton(f"{action.iconText()}\n\n{explanation}")
            button.setMinimumSize(230, 100)
            button.clicked.connect(action.trigger)
            grid.addWidget(button, *divmod(len(self.buttons), _COLUMNS))
            self.buttons.append(button)
        column = QVBoxLayout()
        column.setSpacing(12)
        column.addStretch(2)
        column.addWidget(title)
        column.addLayout(grid)
        for widget in (Plain("Or drop a recording anywhere in this window."), self._recent_title, self.recent):
            column.addWidget(widget)
        column.addStretch(3)
        layout = QHBoxLayout(self)
        layout.addStretch()
        layout.addLayout(column)
        layout.addStretch()
        self.recent.itemActivated.connect(lambda: self.chosen.emit((self._sources or [])[self.recent.currentRow()]))

    def refresh(self, sources: list[Recent]) -> None:
        if sources != self._sources:
            self._sources = sources
            self.recent.clear()
            self.recent.addItems(map(describe, sources))
            self.recent.setVisible(bool(sources))
            self._recent_title.setVisible(bool(sources))
