"""Draws each emission's box and label over the waterfall."""

from functools import lru_cache

from PyQt5.QtCore import QPoint, QRect, Qt
from PyQt5.QtGui import QColor, QFont, QFontMetrics, QPainter, QPen, QPixmap
from PyQt5.QtWidgets import QApplication

from gui import theme
from gui.state.crowd import Crowd
from gui.state.tags import Rect, TagLayout
from gui.state.watch import Watch
from gui.widgets.present import present
from monitor.client.entry import ORDINARY, UNJUDGED, Entry, Kind

MOST_TAGS = 60
"""More labels would hide the waterfall. The least important emissions go without."""

_RASTER_REACH = 100
"""With more boxes than `MOST_TAGS`, equal ordinary labels keep this many pixels apart."""

_SLACK = 3
_TIP = 7
_WIDEST_LABEL = 260
_TAG_COLOURS = {
    "ordinary": ("#14171c", theme.TEXT),
    "unknown": (theme.WARNING, "#000000"),
    "jamming": (theme.DANGER_FILL, "#ffffff"),
}


class Boxes:
    """
    Attributes:
        drawn: Each emission that got a box, and the box, as last painted. The most important come first.
        tags: Each emission that got a label, and the label's place.
    """

    def __init__(self) -> None:
        self.crowd = Crowd()
        self.drawn: list[tuple[Entry, Rect]] = []
        self.tags: list[tuple[Entry, Rect]] = []
        self._shadow = QPen(QColor(theme.PLOT))
        self._ordinary = QPen(QColor("#b9c2cc"))
        self._unknown = QPen(QColor(theme.WARNING), 0, Qt.PenStyle.DashLine)
        self._jamming = QPen(QColor(theme.DANGER))
        self._selected = QPen(QColor(theme.SELECTED))

    def paint(self, painter: QPainter, watch: Watch, width: int, height: int) -> None:
        self.drawn = self.crowd.choose(watch, width, height)
        if plain := [_qrect(box) for entry, box in self.drawn if entry.kind == "ordinary"]:
            # A dark line inside the light one keeps the box visible on the brightest colours too.
            painter.setPen(self._shadow)
            painter.drawRects(*(rect.adjusted(1, 1, -1, -1) for rect in plain))
            painter.setPen(self._ordinary)
            painter.drawRects(*plain)
        # Thick lines are drawn as nested hairlines, which Qt paints many times faster than a wide pen.
        for entry, box in reversed(self.drawn):
            if entry.kind == "unknown":
                _outline(painter, self._shadow, box, (0, 1))
                _outline(painter, self._unknown, box, (0, 1))
            elif entry.kind == "jamming":
                _outline(painter, self._jamming, box, (0, 1, 4))
            if entry.message.id == watch.selected:
                _outline(painter, self._selected, box, (-2, -3))
        self._paint_tags(painter, watch.selected, width, height)

    def at(self, watch: Watch, x: int, y: int) -> Entry | None:
        """The emission whose label is there, or else the smallest around that point. One with a box goes first."""
        for places, slack in ((self.tags, 0), (self.drawn, _SLACK)):
            hits = [
                ((right - left) * (bottom - top), index)
                for index, (_, (left, top, right, bottom)) in enumerate(places)
                if left - slack <= x <= right + slack and top - slack <= y <= bottom + slack
            ]
            if hits:
                return places[min(hits)[1]][0]
        return self.crowd.at(watch, x, y, _SLACK)

    def _paint_tags(self, painter: QPainter, selected: int | None, width: int, height: int) -> None:
        layout = TagLayout(width, height)
        for _, box in self.drawn:
            layout.spare(box)
        scale = present(painter.device()).devicePixelRatioF()
        self.tags = []
        for entry, box in self.drawn:
            if len(self.tags) == MOST_TAGS:
                break
            chosen, rank = entry.message.id == selected, entry.rank
            if rank == UNJUDGED and not chosen:
                continue
            label, kind = entry.label, entry.kind
            across, down = _tag_size(label, kind)
            reach = _RASTER_REACH if rank == ORDINARY and len(self.drawn) > MOST_TAGS else 0
            if corner := layout.place(label, box, across, down, always=chosen, reach=reach):
                x, y = corner
                painter.drawPixmap(x, y, _tag(label, kind, chosen, x < box[0], scale))
                self.tags.append((entry, (x, y, x + across, y + down)))


def _qrect(box: Rect) -> QRect:
    left, top, right, bottom = box
    return QRect(left, top, right - left, bottom - top)


def _outline(painter: QPainter, pen: QPen, box: Rect, insets: tuple[int, ...]) -> None:
    painter.setPen(pen)
    rect = _qrect(box)
    for inset in insets:
        # Inwards where there is room; a narrow box grows outwards instead, and leaves its signal visible.
        by = inset if min(rect.width(), rect.height()) > 24 else -abs(inset)
        painter.drawRect(rect.adjusted(by, by, -by, -by))


def _font(kind: Kind) -> QFont:
    font = QApplication.font()
    font.setBold(kind != "ordinary")
    return font


@lru_cache(maxsize=256)
def _tag_size(label: str, kind: Kind) -> tuple[int, int]:
    metrics = QFontMetrics(_font(kind))
    return min(metrics.horizontalAdvance(label), _WIDEST_LABEL) + 6 + _TIP, metrics.height() + 1


@lru_cache(maxsize=256)
def _tag(label: str, kind: Kind, selected: bool, points_right: bool, scale: float) -> QPixmap:
    """Shaped like a signpost, so that in a crowd it is plain which box it names."""
    (width, height), (fill, ink) = _tag_size(label, kind), _TAG_COLOURS[kind]
    pixmap = QPixmap(round(width * scale), round(height * scale))
    pixmap.setDevicePixelRatio(scale)
    pixmap.fill(Qt.GlobalColor.transparent)
    corners = [(0, height // 2), (_TIP, 0), (width - 1, 0), (width - 1, height - 1), (_TIP, height - 1)]
    painter = QPainter(pixmap)
    painter.setBrush(QColor(fill))
    painter.setPen(QColor(theme.SELECTED if selected else theme.DIM if kind == "ordinary" else theme.PLOT))
    painter.drawPolygon(*(QPoint(width - 1 - x if points_right else x, y) for x, y in corners))
    painter.setFont(_font(kind))
    painter.setPen(QColor(ink))
    shown = painter.fontMetrics().elidedText(label, Qt.TextElideMode.ElideRight, _WIDEST_LABEL)
    painter.drawText(
        QRect(1 if points_right else _TIP - 1, 0, width - _TIP, height), Qt.AlignmentFlag.AlignCenter, shown
    )
    painter.end()
    return pixmap
