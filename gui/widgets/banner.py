"""A coloured strip across the window, with a heading, a message and buttons."""

from collections.abc import Callable

from PyQt5.QtGui import QColor, QPalette
from PyQt5.QtWidgets import QHBoxLayout, QPushButton, QSizePolicy, QWidget

from gui.widgets.label import Line, Plain


class Banner(QWidget):
    def __init__(self, *, wrap: bool) -> None:
        super().__init__()
        self.title = Plain()
        self.message = Plain(wrap=True) if wrap else Line()
        bold = self.title.font()
        bold.setBold(True)
        self.title.setFont(bold)
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(8, 3, 4, 3)
        self._row.setSpacing(10)
        self._row.addWidget(self.title)
        self._row.addWidget(self.message, 1)
        self._colours = ("", "")
        self.setAutoFillBackground(True)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    def add_button(self, title: str, pressed: Callable[[], None]) -> QPushButton:
        button = QPushButton(title)
        button.clicked.connect(lambda: pressed())
        self._row.addWidget(button)
        self.title.setMinimumHeight(button.sizeHint().height())
        return button

    def say(self, title: str, message: str, fill: str, ink: str) -> None:
        self.title.setText(title)
        self.message.setText(message)
        if (fill, ink) != self._colours:
            self._colours = (fill, ink)
            palette = self.palette()
            palette.setColor(QPalette.ColorRole.Window, QColor(fill))
            palette.setColor(QPalette.ColorRole.WindowText, QColor(ink))
            self.setPalette(palette)
