"""Draws over the spectrum: bookmarks, marked bands, and the hatching of what has not been observed."""

from collections.abc import Iterable

from PyQt5.QtCore import QRect, Qt
from PyQt5.QtGui import QBrush, QColor, QPainter, QPen

from gui import theme
from gui.state.landmarks import Kind, Landmark
from gui.state.viewport import Viewport
from monitor.schema.settings import Band

COLOURS: dict[Kind, str] = {"bookmark": "#f29fe0", "protect": "#6cb6ff", "allow": "#6fd08c", "ignore": "#b9c2cc"}

_RIBBON = 4
_WIDEST_LABEL = 180
_LABEL_ROWS = 2


def paint_unobserved(painter: QPainter, area: QRect, view: Viewport, bands_hz: Iterable[Band]) -> None:
    words = "not observed"
    for band_hz in bands_hz:
        rect = _rect(area, view, band_hz)
        painter.fillRect(rect, QBrush(QColor(theme.GRID), Qt.BrushStyle.BDiagPattern))
        if rect.width() > 1.5 * painter.fontMetrics().horizontalAdvance(words):
            painter.setPen(QColor(theme.DIM))
            painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, words)


def paint_landmarks(painter: QPainter, area: QRect, view: Viewport, landmarks: Iterable[Landmark]) -> None:
    """They come from the lowest frequency up. A label that finds no room is left out."""
    metrics, free_from = painter.fontMetrics(), [area.left()] * _LABEL_ROWS
    for landmark in landmarks:
        rect, colour = _rect(area, view, landmark.band_hz), QColor(COLOURS[landmark.kind])
        if landmark.kind == "bookmark":
            painter.setPen(QPen(colour, 0, Qt.PenStyle.DotLine))
            painter.drawLine(rect.topLeft(), rect.bottomLeft())
        else:
            painter.fillRect(rect, QColor(colour.red(), colour.green(), colour.blue(), 35))
            painter.fillRect(rect.left() - 1, rect.top(), rect.width() + 2, _RIBBON, colour)
        label = metrics.elidedText(landmark.label, Qt.TextElideMode.ElideRight, _WIDEST_LABEL)
        width = metrics.horizontalAdvance(label) + 6
        left = min(rect.left() if rect.width() > width else rect.right() + 2, area.right() - width)
        if (row := next((row for row, free in enumerate(free_from) if left >= free), None)) is not None:
            free_from[row] = left + width
            tag = QRect(left, area.top() + _RIBBON + row * metrics.height(), width, metrics.height())
            painter.setPen(colour)
            painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, label)


def _rect(area: QRect, view: Viewport, band_hz: Band) -> QRect:
    shares = (min(max((edge_hz - view.low_hz) / view.width_hz, 0), 1) for edge_hz in band_hz)
    left, right = (round(share * area.width()) for share in shares)
    return QRect(area.left() + left, area.top(), max(right - left, 1), area.height())
