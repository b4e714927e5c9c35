"""Draws each emission's box and label over the waterfall."""

from functools import lru_cache
from itertools import islice

from PyQt5.QtCore import QRect, Qt
from PyQt5.QtGui import QColor, QFontMetrics, QPainter, QPen, QPixmap
from PyQt5.QtWidgets import QApplication

from gui import theme
from gui.present import present
from gui.state.emissions import Entry, Kind
from gui.state.tags import Rect, TagLayout
from gui.state.watch import Watch

MOST_BOXES = 400
"""Beyond this, the oldest on screen go without a box."""

_MARGIN = 2
_RANK = {"jamming": 1, "unknown": 2, "ordinary": 3}
_TAG_COLOURS = {
    "ordinary": ("#14171c", theme.TEXT),
    "unknown": (theme.WARNING, "#000000"),
    "jamming": (theme.DANGER_FILL, "#ffffff"),
}


class Boxes:
    """
    Attributes:
        drawn: Each emission on screen and its box, as last painted.
        tags: Each emission that got a label, and the label's place.
    """

    def __init__(self) -> None:
        self.drawn: list[tuple[Entry, Rect]] = []
        self.tags: list[tuple[Entry, Rect]] = []
        self._ordinary = QPen(QColor("#dfe5ec"))
        self._unknown = QPen(QColor(theme.WARNING), 0, Qt.PenStyle.DashLine)
        self._jamming = QPen(QColor(theme.DANGER))
        self._selected = QPen(QColor(theme.SELECTED))

    def paint(self, painter: QPainter, watch: Watch, width: int, height: int) -> None:
        self._locate(watch, width, height)
        plain = [_qrect(box) for entry, box in self.drawn if entry.kind == "ordinary"]
        painter.setPen(self._ordinary)
        if plain:
            painter.drawRects(*plain)
        # Thick lines are drawn as nested hairlines, which Qt paints many times faster than a wide pen.
        for entry, box in self.drawn:
            if entry.kind == "unknown":
                _outline(painter, self._unknown, box, (0, 1))
            elif entry.kind == "jamming":
                _outline(painter, self._jamming, box, (0, 1, 4))
            if entry.message.id == watch.selected:
                _outline(painter, self._selected, box, (-2, -3))
        self._paint_tags(painter, watch.selected, width, height)

    def at(self, x: int, y: int) -> Entry | None:
        """The emission whose label is there, or else the one with the smallest box around that point."""
        for places, slack in ((self.tags, 0), (self.drawn, 3)):
            hits = [
                ((right - left) * (bottom - top), index)
                for index, (_, (left, top, right, bottom)) in enumerate(places)
                if left - slack <= x <= right + slack and top - slack <= y <= bottom + slack
            ]
            if hits:
                return places[min(hits)[1]][0]
        return None

    def _locate(self, watch: Watch, width: int, height: int) -> None:
        view = watch.view
        per_hz, per_s = width / view.width_hz, height / view.span_s
        self.drawn = []
        for entry in islice(watch.emissions.during(view.bottom_s, view.top_s), 5 * MOST_BOXES):
            low_hz, high_hz = entry.band_hz
            if high_hz < view.low_hz or low_hz > view.high_hz:
                continue
            # The sides stay on screen, so that a jammer as wide as the span still has a frame.
            box = (
                max(int((low_hz - view.low_hz) * per_hz) - _MARGIN, 0),
                max(int((view.top_s - entry.stop_s(view.now_s)) * per_s) - _MARGIN, -5),
                min(int((high_hz - view.low_hz) * per_hz) + _MARGIN, width - 1),
                min(int((view.top_s - entry.message.start_s) * per_s) + _MARGIN, height + 5),
            )
            self.drawn.append((entry, box))
            if len(self.drawn) == MOST_BOXES:
                break

    def _paint_tags(self, painter: QPainter, selected: int | None, width: int, height: int) -> None:
        def precedence(place: tuple[Entry, Rect]) -> tuple[int, bool, int]:
            entry = place[0]
            return 0 if entry.message.id == selected else _RANK[entry.kind], not entry.on_air, entry.message.id

        layout = TagLayout(width, height)
        scale = present(painter.device()).devicePixelRatioF()
        self.tags = []
        for entry, box in sorted(self.drawn, key=precedence):
            chosen = entry.message.id == selected
            if entry.message.waveform is None and entry.kind == "ordinary" and not chosen:
                continue
            label = entry.label
            pixmap, across, down = _tag(label, entry.kind, chosen, scale)
            if corner := layout.place(label, box, across, down, always=chosen):
                x, y = corner
                painter.drawPixmap(x, y, pixmap)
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


@lru_cache(maxsize=256)
def _tag(label: str, kind: Kind, selected: bool, scale: float) -> tuple[QPixmap, int, int]:
    font = QApplication.font()
    font.setBold(kind != "ordinary")
    metrics = QFontMetrics(font)
    label = metrics.elidedText(label, Qt.TextElideMode.ElideRight, 240)
    width, height = metrics.horizontalAdvance(label) + 8, metrics.height() + 1
    fill, ink = _TAG_COLOURS[kind]
    pixmap = QPixmap(round(width * scale), round(height * scale))
    pixmap.setDevicePixelRatio(scale)
    pixmap.fill(QColor(fill))
    painter = QPainter(pixmap)
    painter.setFont(font)
    painter.setPen(QColor(ink))
    painter.drawText(QRect(0, 0, width, height), Qt.AlignmentFlag.AlignCenter, label)
    painter.setPen(QColor(theme.SELECTED if selected else theme.GRID if kind == "ordinary" else fill))
    painter.drawRect(0, 0, width - 1, height - 1)
    painter.end()
    return pixmap, width, height
