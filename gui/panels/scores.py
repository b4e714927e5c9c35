"""One recogniser's verdict: its likeliest classes, and the novelty against the threshold."""

import math
from dataclasses import dataclass

from PyQt5.QtCore import QRect, Qt
from PyQt5.QtGui import QColor, QPainter, QPaintEvent
from PyQt5.QtWidgets import QWidget

from gui import theme

_CLASSES_SHOWN = 3
_NINES = 3.0


@dataclass(frozen=True)
class Verdict:
    label: str
    probabilities: dict[str, float]
    novelty: float
    threshold: float | None
    own_score: str


class Scores(QWidget):
    def __init__(self, title: str, tip: str) -> None:
        super().__init__()
        self.verdict: Verdict | None = None
        self.absent = ""
        self._title = title
        self._line = self.fontMetrics().height() + 1
        self.setFixedHeight((_CLASSES_SHOWN + 4) * self._line + 2)
        self.setToolTip(tip)

    def show_verdict(self, verdict: Verdict | None, absent: str) -> None:
        """`absent` is the word shown where there is no verdict."""
        if (verdict, absent) != (self.verdict, self.absent):
            self.verdict, self.absent = verdict, absent
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter, verdict = QPainter(self), self.verdict
        font = painter.font()
        font.setBold(True)
        painter.setFont(font)
        self._write(painter, 0, f"{self._title}: {verdict.label if verdict else self.absent}", theme.TEXT)
        painter.setFont(self.font())
        if verdict is None:
            return
        likeliest = sorted(verdict.probabilities.items(), key=lambda item: -item[1])[:_CLASSES_SHOWN]
        for row, (label, share) in enumerate(likeliest, 1):
            self._bar(painter, row, label, share, f"{share:.0%}", theme.ACCENT)
        row, threshold = _CLASSES_SHOWN + 1, verdict.threshold
        colour = theme.WARNING if threshold is not None and verdict.novelty > threshold else theme.DIM
        track = self._bar(painter, row, "novelty", _stretched(verdict.novelty), f"{verdict.novelty:.3f}", colour)
        if threshold is not None:
            x = track.left() + round(_stretched(threshold) * (track.width() - 2))
            painter.fillRect(x, track.top() - 3, 2, track.height() + 6, QColor("#ffffff"))
            self._write(painter, row + 1, f"unknown above the mark, {threshold:g}", theme.DIM)
        self._write(painter, row + 2, verdict.own_score, theme.DIM)

    def _write(self, painter: QPainter, row: int, text: str, colour: str, width: int | None = None) -> None:
        area = QRect(0, row * self._line, width or self.width(), self._line)
        painter.setPen(QColor(colour))
        shown = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, area.width())
        painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, shown)

    def _bar(self, painter: QPainter, row: int, label: str, share: float, value: str, colour: str) -> QRect:
        left, right = (self.fontMetrics().horizontalAdvance(text) + 6 for text in ("quadratic-sweep", "0.000"))
        top = row * self._line
        self._write(painter, row, label, theme.TEXT, left)
        painter.drawText(QRect(0, top, self.width(), self._line), Qt.AlignmentFlag.AlignRight, value)
        track = QRect(left, top + 3, self.width() - left - right, self._line - 6)
        painter.fillRect(track, QColor(theme.PLOT))
        painter.fillRect(QRect(track.left(), track.top(), round(share * track.width()), track.height()), QColor(colour))
        return track


def _stretched(novelty: float) -> float:
    """All that matters happens between 0.9 and 1, so each further nine gets an equal share of the bar."""
    return min(-math.log10(max(1 - novelty, 1e-9)) / _NINES, 1.0)
