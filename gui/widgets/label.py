"""Labels that are safe for any text."""

from PyQt5.QtCore import Qt
from PyQt5.QtGui import QPainter, QPaintEvent
from PyQt5.QtWidgets import QLabel, QSizePolicy


class Plain(QLabel):
    """Never reads its text as markup, so a file or sensor may be called anything."""

    def __init__(self, text: str = "", *, wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        self.setText(text)


class Line(Plain):
    """One line that takes the room it is given and ends in an ellipsis, rather than widening the window."""

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)

    def paintEvent(self, event: QPaintEvent | None) -> None:
        area = self.contentsRect()
        shown = self.fontMetrics().elidedText(
            " ".join(self.text().split("\n")), Qt.TextElideMode.ElideRight, area.width()
        )
        QPainter(self).drawText(area, int(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter), shown)


def literal(text: str) -> str:
    """For a button or menu entry, where `&` would mark a shortcut."""
    return text.replace("&", "&&")
