"""The spectrum, with its markers and cursors."""

import math
import time
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PyQt5.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, pyqtSignal
from PyQt5.QtGui import QContextMenuEvent, QPainter

from gui import theme
from gui.plots.landmarks import paint_landmarks, paint_unobserved
from gui.plots.waterfall import ZOOM_PER_NOTCH, axis_width
from gui.state import markers, text
from gui.state.landmarks import Landmark
from gui.state.levels import Scale
from gui.state.preferences import Preferences, Trace
from gui.state.traces import UNOBSERVED, Traces
from gui.state.watch import Watch
from monitor.schema.frames import CODE_ZERO_DB
from monitor.schema.settings import Band

TRACE_COLOURS: dict[Trace, str] = {
    "persistence": "#9a5cf5",
    "max-hold": "#c9803f",
    "live": "#7fd4ff",
    "average": "#9be564",
    "floor": "#ffffff",
}

_SHRINK_AFTER_S = 3.0

Points = tuple[NDArray[np.float64], NDArray[np.float32]]


class _FrequencyAxis(pg.AxisItem):
    tuned = True

    def tickSpacing(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, float]]:
        return [(text.round_step(max(maxVal - minVal, 1e-3) * 120 / max(size, 1)), 0)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        per, unit = text.frequency_unit(max(map(abs, self.range)))
        form = f"{'' if self.tuned else '+'}.{text.decimals(spacing / per)}f"
        return [f"{value / per:{form}} {unit}" if value or self.tuned else "centre" for value in values]


class _LevelAxis(pg.AxisItem):
    """The plot is in dBFS/Hz. The ticks are at round numbers once `offset_db` is added."""

    offset_db = 0.0

    def tickSpacing(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, float]]:
        return [(text.round_step(max(maxVal - minVal, 1) * 22 / max(size, 1)), -self.offset_db)]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{round(value + self.offset_db, 3) + 0:g}" for value in values]


class _View(pg.ViewBox):
    """Passes the mouse to the shared viewport, instead of moving by itself."""

    zoomed = pyqtSignal(float, float)
    panned = pyqtSignal(float)
    clicked = pyqtSignal(float)

    def wheelEvent(self, ev: Any, axis: int | None = None) -> None:
        ev.accept()
        self.zoomed.emit(ZOOM_PER_NOTCH ** (ev.delta() / 120), self.mapSceneToView(ev.scenePos()).x())

    def mouseDragEvent(self, ev: Any, axis: int | None = None) -> None:
        ev.accept()
        self.panned.emit(self.mapSceneToView(ev.lastScenePos()).x() - self.mapSceneToView(ev.scenePos()).x())

    def mouseClickEvent(self, ev: Any) -> None:
        if ev.button() == Qt.MouseButton.LeftButton:
            ev.accept()
            self.clicked.emit(self.mapSceneToView(ev.scenePos()).x())


class SpectrumPlot(pg.PlotWidget):
    """`clicked` carries a frequency and the width of a pixel in hertz. `menu_asked` is as the waterfall's."""

    pointed = pyqtSignal(str)
    clicked = pyqtSignal(float, float)
    menu_asked = pyqtSignal(QPoint, float, float, object)

    def __init__(self, watch: Watch, preferences: Preferences) -> None:
        box, axis = _View(enableMenu=False, defaultPadding=0), _FrequencyAxis("bottom")
        super().__init__(background=theme.PLOT, viewBox=box, axisItems={"bottom": axis, "left": _LevelAxis("left")})
        self.watch = watch
        self.landmarks: list[Landmark] = []
        self.unobserved_hz: list[Band] = []
        self._scale = Scale()
        self._preferences = preferences
        self._box, self._axis = box, axis
        self._shown: tuple[object, ...] = ()
        self._band_hz = (0.0, 0.0)
        self._range_db = (0.0, 0.0)
        self._fitted_at = 0.0
        self._lay_out()
        self.curves = {
            name: pg.PlotCurveItem(pen=pg.mkPen(colour))
            for name, colour in TRACE_COLOURS.items()
            if name != "persistence"
        }
        self.persistence = pg.ImageItem(axisOrder="row-major", lut=_glow(), levels=(0, 255))
        self.cursors = pg.LinearRegionItem(brush=(255, 255, 255, 25), hoverBrush=(255, 255, 255, 40), pen=theme.TEXT)
        self._selection = pg.LinearRegionItem(brush=(77, 225, 255, 40), pen=(77, 225, 255, 90), movable=False)
        self._marks = pg.ScatterPlotItem(size=12, pen=pg.mkPen("k"))
        for item in (self.persistence, self._selection, *self.curves.values(), self.cursors, self._marks):
            box.addItem(item, ignoreBounds=True)
            item.hide()
        box.zoomed.connect(lambda factor, about_hz: self.watch.view.zoom_frequency(factor, about_hz))
        box.panned.connect(lambda by_hz: self.watch.view.pan_frequency(by_hz))
        box.clicked.connect(self._place_marker)
        self.cursors.sigRegionChanged.connect(self._move_cursors)
        self.scene().sigMouseMoved.connect(self._point)

    def refresh(self) -> None:
        """Redraws if anything on screen has changed."""
        watch, view, wanted = self.watch, self.watch.view, self._preferences.traces
        traces, entry = watch.traces(), watch.emissions.get(watch.selected)
        selected_hz = entry.band_hz if entry else None
        shown = (
            traces and (traces, traces.revision),
            (view.low_hz, view.high_hz, self.width()),
            frozenset(wanted),
            tuple(vars(watch.markers).values()),
            selected_hz,
            self.landmarks,
            watch.scale(),
        )
        if shown == self._shown:
            return
        self._shown = shown
        if (view.low_hz, view.high_hz) != self._band_hz:
            self._band_hz, self._axis.tuned = (view.low_hz, view.high_hz), watch.tuned
            self._box.setXRange(*self._band_hz, padding=0)
        if watch.scale() != self._scale:
            self._set_scale(watch.scale())
        self._draw_traces(traces)
        self._draw_persistence(traces if "persistence" in wanted else None)
        self._draw_markers()
        for region, band_hz in ((self._selection, selected_hz), (self.cursors, watch.markers.cursors_hz)):
            region.setVisible(band_hz is not None)
            if band_hz is not None:
                region.setRegion(band_hz)
        self.viewport().update()

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        view, area = self.watch.view, self._box.sceneBoundingRect().toRect()
        paint_unobserved(painter, area, view, self.unobserved_hz)
        if self.watch.tuned:
            in_view = (
                each for each in self.landmarks if each.band_hz[1] >= view.low_hz and each.band_hz[0] <= view.high_hz
            )
            paint_landmarks(painter, area, view, in_view)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        at = self.mapToScene(event.pos())
        if self.watch.frame is not None and self._box.sceneBoundingRect().contains(at):
            self.menu_asked.emit(event.globalPos(), self._box.mapSceneToView(at).x(), self._pixel_hz(), None)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        self.pointed.emit("")

    def _lay_out(self) -> None:
        plot = self.getPlotItem()
        plot.layout.setContentsMargins(0, 4, 0, 0)
        plot.hideButtons()
        plot.showGrid(x=True, y=True, alpha=0.35)
        self._box.disableAutoRange()
        for name in ("left", "bottom"):
            plot.getAxis(name).setPen(theme.GRID)
            plot.getAxis(name).setTextPen(theme.DIM)
            plot.getAxis(name).enableAutoSIPrefix(False)
        self._set_scale(self._scale)
        plot.getAxis("left").setWidth(axis_width(self.fontMetrics()))
        self.setMinimumHeight(110)
        self.setAccessibleName("Spectrum")

    def _pixel_hz(self) -> float:
        return self.watch.view.width_hz / max(float(self._box.width()), 1.0)

    def _set_scale(self, scale: Scale) -> None:
        axis = self.getPlotItem().getAxis("left")
        self._scale, axis.offset_db = scale, scale.offset_db
        axis.setLabel(f"{scale.unit}/Hz")

    def _draw_traces(self, traces: Traces | None) -> None:
        levels_db = []
        highest = self._points("max-hold", traces) if traces else None
        self.unobserved_hz = _unobserved_hz(self._band_hz, traces, highest) if traces else []
        for name, curve in self.curves.items():
            points = None
            if traces and name in self._preferences.traces:
                points = highest if name == "max-hold" else self._points(name, traces)
            curve.setVisible(points is not None)
            if points is not None:
                observed_db = points[1][points[1] > UNOBSERVED]
                if len(observed_db) == len(points[1]):
                    curve.setData(*points, connect="all", skipFiniteCheck=True)
                else:
                    curve.setData(*_as_steps(points), connect="finite", skipFiniteCheck=False)
                levels_db += [observed_db.min(), observed_db.max()]
        if highest and not levels_db:
            levels_db = [highest[1][highest[1] > UNOBSERVED].min() - 10, highest[1].max()]
        if levels_db:
            self._fit_range(float(min(levels_db)), float(max(levels_db)))

    def _points(self, name: Trace, traces: Traces) -> Points | None:
        """The part in view, thinned to the peak in each pixel or so. None if none of it was observed."""
        floor = self.watch.floor() if name == "floor" else None
        if name == "floor" and floor is None:
            return None
        at_hz, level_db = floor or (traces.frequencies_hz, traces.level_db(name))
        first, stop = at_hz.searchsorted(self._band_hz)
        inside = slice(max(first - 1, 0), stop + 1)
        at_hz, level_db = at_hz[inside], level_db[inside]
        share = round(len(at_hz) / max(self.width() // (4 if floor else 1), 1))
        if share > 1:
            starts = np.arange(0, len(at_hz), share)
            at_hz = at_hz[starts] + (share - 1) / 2 * (at_hz[1] - at_hz[0])
            level_db = np.maximum.reduceat(level_db, starts)
        return (at_hz, level_db) if len(at_hz) > 1 and level_db.max() > UNOBSERVED else None

    def _fit_range(self, low_db: float, high_db: float) -> None:
        """Grows at once and shrinks late, so that the axis stands still."""
        wanted = (10 * math.floor(max(low_db - 2, high_db - 130) / 10), 10 * math.ceil((high_db + 4) / 10))
        now, (bottom_db, top_db) = time.monotonic(), self._range_db
        still = self.watch.view.held or self.watch.ended
        if wanted == self._range_db:
            self._fitted_at = now
            return
        if not still and now - self._fitted_at < _SHRINK_AFTER_S:
            wanted = (min(wanted[0], int(bottom_db)), max(wanted[1], int(top_db)))
        if wanted != self._range_db:
            self._range_db, self._fitted_at = wanted, now
            self._box.setYRange(*wanted, padding=0)

    def _draw_persistence(self, traces: Traces | None) -> None:
        self.persistence.setVisible(traces is not None and traces.persistence is not None)
        if traces is not None and traces.persistence is not None:
            first, stop = (int(np.clip(level_db - CODE_ZERO_DB, 0, 255)) for level_db in self._range_db)
            # The fourth root keeps a burst that is on for a thousandth of the time visible beside the noise.
            glow = np.minimum(400 * np.sqrt(np.sqrt(traces.persistence[first : stop + 1])), 255).astype(np.uint8)
            self.persistence.setImage(glow, autoLevels=False)
            width_hz = traces.high_hz - traces.low_hz
            self.persistence.setRect(QRectF(traces.low_hz, first + CODE_ZERO_DB - 0.5, width_hz, len(glow)))

    def _draw_markers(self) -> None:
        placed = self.watch.markers
        spots = [
            {"pos": (at_hz, level_db), "symbol": symbol, "brush": colour}
            for at_hz, symbol, colour in ((placed.reference_hz, "d", theme.DIM), (placed.marker_hz, "t", theme.WARNING))
            if (level_db := markers.level_db(self.watch.traces(), self._preferences.traces, at_hz)) is not None
        ]
        self._marks.setVisible(bool(spots))
        if spots:
            self._marks.setData(spots)

    def _place_marker(self, at_hz: float) -> None:
        self.watch.markers.marker_hz = at_hz
        self.clicked.emit(at_hz, self._pixel_hz())

    def _move_cursors(self) -> None:
        self.watch.markers.cursors_hz = self.cursors.getRegion()

    def _point(self, position: QPointF) -> None:
        if self.watch.frame is not None and self._box.sceneBoundingRect().contains(position):
            at, resolution_hz = self._box.mapSceneToView(position), self.watch.view.width_hz / self.width()
            place = text.frequency(at.x(), resolution_hz, tuned=self.watch.tuned)
            self.pointed.emit(f"{place}   {self._scale.density(at.y())}")


def _as_steps(points: Points) -> Points:
    """A lone point, such as one channel in a wide scan, would draw no line."""
    at_hz, level_db = points
    half_hz = (at_hz[1] - at_hz[0]) / 2
    return np.add.outer(at_hz, (-half_hz, half_hz)).ravel(), level_db.repeat(2)


def _unobserved_hz(view_hz: Band, traces: Traces, highest: Points | None) -> list[Band]:
    """The parts of the view that have no level, to the nearest point of the trace."""
    if highest is None:
        return [] if traces.covers(*view_hz) and traces.max_hold_db.min() > UNOBSERVED else [view_hz]
    at_hz, level_db = highest
    half_hz = (at_hz[1] - at_hz[0]) / 2
    edges_hz = np.r_[view_hz[0], at_hz - half_hz, at_hz[-1] + half_hz, view_hz[1]]
    (turns,) = np.nonzero(np.diff(np.r_[False, True, level_db == UNOBSERVED, True, False]))
    return [(low_hz, high_hz) for low_hz, high_hz in edges_hz[turns].reshape(-1, 2) if high_hz - low_hz > half_hz]


def _glow() -> NDArray[np.uint8]:
    """One hue, from clear to solid, so that the traces stay visible over it."""
    colours = np.tile(np.array(pg.mkColor(TRACE_COLOURS["persistence"]).getRgb(), np.uint8), (256, 1))
    colours[:, 3] = np.arange(256)
    return colours
