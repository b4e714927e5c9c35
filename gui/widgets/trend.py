"""A level over time, as a line with a dot for each sighting."""

from collections.abc import Sequence

from PyQt5.QtCore import QPointF, QRectF
from PyQt5.QtGui import QColor, QPainter, QPen, QPolygonF

_LEAST_RANGE_DB = 10.0


def level_range(levels: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """Wide enough that a steady level looks steady."""
    low, high = min(level for _, level in levels), max(level for _, level in levels)
    spare = max(_LEAST_RANGE_DB - (high - low), 0) / 2
    return low - spare, high + spare


def draw_trend(painter: QPainter, area: QRectF, levels: Sequence[tuple[float, float]], colour: str, dot: float) -> None:
    """`levels` are pairs of a time and dB, in order. They fill the width."""
    (low, high), first_s, length_s = level_range(levels), levels[0][0], levels[-1][0] - levels[0][0]
    points = QPolygonF(
        QPointF(
            area.left() + area.width() * ((at_s - first_s) / length_s if length_s else 0.5),
            area.bottom() - area.height() * (level - low) / (high - low),
        )
        for at_s, level in levels
    )
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(colour), 1))
    painter.drawPolyline(points)
    painter.setPen(QPen(QColor(colour), dot))
    painter.drawPoints(points)
    painter.restore()
