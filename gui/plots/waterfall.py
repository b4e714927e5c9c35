"""The waterfall: time runs down, frequency across."""

import math
import time

import numpy as np
from numpy.typing import NDArray
from PyQt5.QtCore import QEvent, QPoint, QRect, Qt, pyqtSignal
from PyQt5.QtGui import QBrush, QColor, QContextMenuEvent, QFontMetrics, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PyQt5.QtWidgets import QApplication, QWidget

from gui import theme
from gui.plots import colours
from gui.plots.boxes import Boxes
from gui.state import text
from gui.state.preferences import Preferences
from gui.state.watch import Watch

ZOOM_PER_NOTCH = 0.8

_LEVELS_EVERY_S = 0.5
_TICK_SPACING = 60
_GRIP = 5


def axis_width(metrics: QFontMetrics) -> int:
    """The width left of both plots, so that their frequencies line up."""
    return metrics.horizontalAdvance("00:00:00.0") + 12


class WaterfallPlot(QWidget):
    """A plain widget: its rows are screen pixels, so a frame is two copies and no scaling.

    Attributes:
        paints: How many times it has been painted.
        menu_asked: Carries the place on screen, its frequency, the width of a pixel in hertz, and the emission there.
    """

    picked = pyqtSignal(object)
    pointed = pyqtSignal(str)
    menu_asked = pyqtSignal(QPoint, float, float, object)

    def __init__(self, watch: Watch, preferences: Preferences) -> None:
        super().__init__()
        self.watch = watch
        self.boxes = Boxes()
        self.paints = 0
        self._preferences = preferences
        self._colours: NDArray[np.uint32] = np.zeros((1, 1), np.uint32)
        self._table: NDArray[np.uint32] = np.zeros(256, np.uint32)
        self._style: tuple[object, ...] = ()
        self._shown: tuple[object, ...] = ()
        self._levels_at = 0.0
        self._pressed: QPoint | None = None
        self._dragged_to: QPoint | None = None
        self._pointer: QPoint | None = None
        self._other_cursor_s: float | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumSize(300, 120)
        self.setAccessibleName("Waterfall")

    @property
    def area(self) -> QRect:
        """Where the picture is, right of the time axis."""
        return self.rect().adjusted(axis_width(self.fontMetrics()), 0, 0, 0)

    def refresh(self) -> None:
        """Repaints if anything on screen has changed."""
        watch, preferences = self.watch, self._preferences
        changed = self._render()
        emissions, cursors_s = watch.emissions, watch.markers.cursors_s
        shown = (watch.run, emissions.revision, watch.selected, preferences.boxes, watch.view.held, cursors_s)
        if changed or shown != self._shown:
            self._shown = shown
            self.update()
            self._point()

    def position(self, at_hz: float, at_s: float) -> QPoint:
        view, area = self.watch.view, self.area
        across, down = (at_hz - view.low_hz) / view.width_hz, (view.top_s - at_s) / view.span_s
        return area.topLeft() + QPoint(round(across * area.width()), round(down * area.height()))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        area = self.area
        if self._colours.shape != (area.height(), area.width()):
            self._render()
        self.paints += 1
        painter = QPainter(self)
        painter.fillRect(0, 0, area.left(), area.height(), QColor(theme.PLOT))
        image, top = colours.image_of(self._colours), self.watch.waterfall.top_index
        painter.drawImage(area.left(), 0, image, 0, top)
        if top:
            painter.drawImage(area.left(), area.height() - top, image, 0, 0, -1, top)
        # Before the oldest row there is nothing that could have been observed, so no hatching.
        oldest_y = max(self._y(self.watch.view.earliest_s) + 1, 0) if self.watch.frame else 0
        painter.fillRect(area.translated(0, oldest_y).intersected(area), QColor(theme.PLOT))
        if self.watch.frame is not None:
            self._paint_axis(painter, area)
            painter.setClipRect(area)
            painter.translate(area.topLeft())
            self._paint_gaps(painter, area)
            if self._preferences.boxes:
                self.boxes.paint(painter, self.watch, area.width(), area.height())
            self._paint_cursors(painter, area)
        painter.end()

    def contextMenuEvent(self, event: QContextMenuEvent | None) -> None:
        assert event is not None
        at, area = event.pos() - self.area.topLeft(), self.area
        if self.watch.frame is not None and area.contains(event.pos()):
            entry = self.boxes.at(self.watch, at.x(), at.y()) if self._preferences.boxes else None
            pixel_hz = self.watch.view.width_hz / area.width()
            self.menu_asked.emit(event.globalPos(), self._coordinates(event.pos())[0], pixel_hz, entry)

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        assert event is not None
        view, notches = self.watch.view, event.angleDelta().y() / 120
        at_hz, at_s = self._coordinates(event.pos())
        if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            view.pan_time(notches * view.span_s / 8)
        elif event.modifiers() & Qt.KeyboardModifier.ControlModifier or event.x() < self.area.left():
            view.zoom_time(ZOOM_PER_NOTCH**notches, at_s)
        else:
            view.zoom_frequency(ZOOM_PER_NOTCH**notches, at_hz)

    def mousePressEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        if event.button() == Qt.MouseButton.LeftButton:
            self._other_cursor_s = self._cursor_opposite(event.y())
            self._pressed, self._dragged_to = event.pos() if self._other_cursor_s is None else None, None

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        self._pointer = event.pos()
        if (other_s := self._other_cursor_s) is not None:
            view = self.watch.view
            at_s = min(max(self._coordinates(event.pos())[1], view.bottom_s), view.top_s)
            self.watch.markers.cursors_s = (min(at_s, other_s), max(at_s, other_s))
        elif self._pressed is not None:
            self._drag(self._pressed, event.pos())
        is_on_cursor = self._cursor_opposite(event.y()) is not None
        self.setCursor(Qt.CursorShape.SplitVCursor if is_on_cursor else Qt.CursorShape.ArrowCursor)
        self._point()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        if self._pressed is not None and self._dragged_to is None and self._preferences.boxes:
            at = self._pressed - self.area.topLeft()
            entry = self.boxes.at(self.watch, at.x(), at.y())
            self.picked.emit(entry.message.id if entry else None)
        self._pressed = self._other_cursor_s = None

    def leaveEvent(self, event: QEvent | None) -> None:
        self._pointer = None
        self.pointed.emit("")

    def _drag(self, pressed: QPoint, to: QPoint) -> None:
        whole, view, area = to - pressed, self.watch.view, self.area
        if self._dragged_to is None and whole.manhattanLength() < QApplication.startDragDistance():
            return
        step = to - (pressed if self._dragged_to is None else self._dragged_to)
        self._dragged_to = to
        view.pan_frequency(-step.x() * view.width_hz / area.width())
        # A sideways drag is never quite level, and must not stop the waterfall.
        if view.held or abs(whole.y()) > abs(whole.x()):
            view.pan_time(step.y() * view.span_s / area.height())

    def _y(self, at_s: float) -> int:
        """Kept near the picture, since Qt's pixels have only 32 bits."""
        view, height = self.watch.view, self.area.height()
        return round(min(max((view.top_s - at_s) / view.span_s, -1), 2) * height)

    def _cursor_opposite(self, y: int) -> float | None:
        """If a time cursor is at this height, the time of the other one."""
        if (cursors_s := self.watch.markers.cursors_s) is None:
            return None
        nearer_s, other_s = sorted(cursors_s, key=lambda at_s: abs(self._y(at_s) - y))
        return other_s if abs(self._y(nearer_s) - y) <= _GRIP else None

    def _coordinates(self, point: QPoint) -> tuple[float, float]:
        view, area = self.watch.view, self.area
        across, down = (point.x() - area.left()) / area.width(), point.y() / area.height()
        return view.low_hz + across * view.width_hz, view.top_s - down * view.span_s

    def _point(self) -> None:
        watch, area, point = self.watch, self.area, self._pointer
        if point is None or watch.frame is None or not area.contains(point):
            return
        at_hz, at_s = self._coordinates(point)
        level_db = watch.waterfall.level_db(point.x() - area.left(), point.y())
        parts = (
            text.frequency(at_hz, watch.view.width_hz / area.width(), tuned=watch.tuned),
            text.moment(at_s, watch.epoch, min(text.decimals(watch.view.span_s / area.height()), 6)),
            "not observed" if level_db is None else watch.scale(at_s).density(level_db, 0),
        )
        self.pointed.emit("   ".join(parts))

    def _render(self) -> bool:
        waterfall, preferences, area = self.watch.waterfall, self._preferences, self.area
        written = waterfall.render(self.watch.view, max(area.width(), 1), max(area.height(), 1))
        if preferences.auto_levels and time.monotonic() - self._levels_at > _LEVELS_EVERY_S:
            self._fit_levels()
        style = (preferences.colour_map, preferences.low_db, preferences.high_db)
        if style != self._style or self._colours.shape != waterfall.pixels.shape:
            self._style, self._table = style, colours.table(*style)
            self._colours = colours.coloured(self._table, waterfall.pixels, np.arange(len(waterfall.pixels)))
            return True
        for rows in written:
            self._colours[rows] = colours.coloured(self._table, waterfall.pixels[rows], rows)
        return bool(written)

    def _fit_levels(self) -> None:
        preferences = self._preferences
        if levels_db := self.watch.waterfall.fitting_levels_db():
            self._levels_at = time.monotonic()
            low_db, high_db = (min(max(round(level_db), -200), 60) for level_db in levels_db)
            # Small changes are ignored, or the whole picture would flicker.
            if abs(low_db - preferences.low_db) > 1 or abs(high_db - preferences.high_db) > 4:
                preferences.low_db, preferences.high_db = low_db, high_db

    def _paint_axis(self, painter: QPainter, area: QRect) -> None:
        view, epoch, line = self.watch.view, self.watch.epoch, self.fontMetrics().height()
        step_s = text.round_step(view.span_s * _TICK_SPACING / area.height())
        places = text.decimals(step_s)
        phase_s = epoch.second + epoch.microsecond / 1e6 if epoch else 0.0
        right = int(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        painter.setPen(QColor(theme.DIM))
        painter.drawText(QRect(0, area.height() - line, area.left() - 8, line), right, "UTC" if epoch else "Time")
        first = math.ceil((max(view.bottom_s, 0.0) + phase_s) / step_s)
        for tick in range(first, math.floor((view.top_s + phase_s) / step_s) + 1):
            at_s = tick * step_s - phase_s
            y = self._y(at_s)
            painter.drawLine(area.left() - 4, y, area.left() - 1, y)
            if line / 2 <= y <= area.height() - 1.5 * line:
                label = text.moment(at_s, epoch, places)
                if epoch and places > 1:
                    label = label[label.rindex(":") :] if places > 3 else label[3:]
                painter.drawText(QRect(0, y - line // 2, area.left() - 8, line), right, label)

    def _paint_cursors(self, painter: QPainter, area: QRect) -> None:
        for y in map(self._y, self.watch.markers.cursors_s or ()):
            painter.fillRect(0, y - 1, area.width(), 3, QColor(theme.PLOT))
            painter.fillRect(0, y, area.width(), 1, QColor(theme.TEXT))
            painter.fillRect(0, y - 3, 16, 7, QColor(theme.TEXT))

    def _paint_gaps(self, painter: QPainter, area: QRect) -> None:
        view, line = self.watch.view, self.fontMetrics().height()
        per_s, labelled_y = area.height() / view.span_s, -math.inf
        for from_s, to_s in reversed(self.watch.waterfall.gaps_s):
            if to_s < view.bottom_s:
                break
            top = max(round((view.top_s - to_s) * per_s), -2)
            bottom = min(round((view.top_s - from_s) * per_s), area.height())
            if bottom < 0 or top - labelled_y < 4:
                continue
            band = QRect(0, top, area.width(), max(bottom - top, 2))
            painter.fillRect(band, QColor(theme.PLOT))
            painter.fillRect(band, QBrush(QColor(theme.DIM), Qt.BrushStyle.BDiagPattern))
            if top - labelled_y > 3 * line:
                tag = QRect(0, band.center().y() - line // 2, self.fontMetrics().horizontalAdvance(" gap "), line)
                painter.fillRect(tag, QColor(theme.GRID))
                painter.setPen(QColor(theme.TEXT))
                painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, "gap")
            labelled_y = top
