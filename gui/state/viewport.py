"""The stretch of frequency and time on screen, shared by the spectrum and the waterfall."""

import math

from gui.state.text import round_step

SHORTEST_SPAN_S, LONGEST_SPAN_S = 1e-4, 300.0

_DEEPEST_ZOOM = 20_000
_GLIDE = 0.4
_FEWEST_PASSES = 10
_MOST_ROOM_HZ = 1e6


class Viewport:
    """
    Attributes:
        band_hz: The span being received, or None before the first frame.
        top_s: The stream time at the top of the waterfall. It follows `now_s` unless the view is `held`.
        earliest_s: The oldest moment that can be scrolled to.
    """

    def __init__(self, span_s: float) -> None:
        self.band_hz: tuple[float, float] | None = None
        self.low_hz, self.high_hz = 0.0, 1.0
        self.home_span_s = self.span_s = _clamp(span_s, SHORTEST_SPAN_S, LONGEST_SPAN_S)
        self.top_s = self.now_s = self.earliest_s = 0.0
        self.held = False
        self._reach_hz = (0.0, 1.0)
        self._is_scan = False
        self._scan_zoom: tuple[tuple[float, float], float, float] | None = None
        # The waterfall's length before a scan, and as fitted to it.
        self._spans_s: tuple[float, float] | None = None
        self._inherited: tuple[tuple[float, float] | None, float, float] | None = None

    @property
    def width_hz(self) -> float:
        return self.high_hz - self.low_hz

    @property
    def bottom_s(self) -> float:
        return self.top_s - self.span_s

    def receive(self, low_hz: float, high_hz: float, now_s: float, *, scan: bool = False) -> None:
        """Notes the newest frame. A retune moves the view to the new span, unless it is held.

        A small step keeps the zoom, and a scan that goes on gets back the zoom that it had.
        """
        first = self.band_hz is None
        if self.band_hz != (low_hz, high_hz):
            if self._is_scan:
                self._leave_scan()
            before_hz, self.band_hz, self._is_scan = self.band_hz, (low_hz, high_hz), scan
            reach = self.band_hz if first else self._reach_hz
            self._reach_hz = (min(reach[0], low_hz), max(reach[1], high_hz))
            if before_hz and not self.held and _is_step(before_hz, self.band_hz):
                self.pan_frequency(low_hz - before_hz[0])
            elif self._scan_zoom and self._scan_zoom[0] == self.band_hz and not self.held:
                _, self.low_hz, self.high_hz = self._scan_zoom
            elif first or not self.held:
                self.low_hz, self.high_hz = self.band_hz
        self.now_s = now_s
        if first:
            self.top_s = now_s
            self._inherit()

    def fit(self, duration_s: float) -> None:
        """Lets a short recording fill the waterfall."""
        self.home_span_s = self.span_s = _clamp(duration_s, SHORTEST_SPAN_S, self.home_span_s)

    def fit_passes(self, pass_s: float | None) -> None:
        """Lengthens the waterfall for a slow scan, until it is parked. A length that the user chose is left alone.

        The first passes are slow, since they name everything. It shortens as they quicken, and then stands still.
        """
        if not pass_s or self.held or self.span_s != self.home_span_s:
            return
        usual_s, fitted_s = self._spans_s or (self.span_s, math.inf)
        if fitted_s in (self.span_s, math.inf):
            fitted_s = _clamp(round_step(_FEWEST_PASSES * pass_s), usual_s, min(fitted_s, LONGEST_SPAN_S))
            self._spans_s, self.home_span_s, self.span_s = (usual_s, fitted_s), fitted_s, fitted_s

    def zoom_like(self, other: "Viewport") -> None:
        """Keeps the zoom in frequency across a seek."""
        self._inherited = (other.band_hz, other.low_hz, other.high_hz)
        self._inherit()

    def glide(self) -> None:
        """Moves part of the way to the present, once per screen frame, so that uneven arrivals scroll evenly."""
        if not self.held:
            behind_s = self.now_s - self.top_s
            near = self.span_s * 1e-4 < behind_s < self.span_s / 4
            self.top_s = self.top_s + _GLIDE * behind_s if near else self.now_s

    def hold(self, held: bool) -> None:
        self.held = held
        if not held:
            self.top_s = self.now_s
            if self.band_hz and (self.high_hz <= self.band_hz[0] or self.low_hz >= self.band_hz[1]):
                self.low_hz, self.high_hz = self.band_hz

    def go_home(self) -> None:
        """The whole span, the usual length of time, and the present."""
        self.low_hz, self.high_hz = self.band_hz or (self.low_hz, self.high_hz)
        self.span_s = self.home_span_s
        self.hold(False)

    def zoom_frequency(self, factor: float, about_hz: float) -> None:
        """A factor below 1 zooms in. `about_hz` stays where it is on screen."""
        width_hz = self._allowed_width_hz(self.width_hz * factor)
        self._place_band(about_hz - (about_hz - self.low_hz) * width_hz / self.width_hz, width_hz)

    def pan_frequency(self, by_hz: float) -> None:
        self._place_band(self.low_hz + by_hz, self.width_hz)

    def zoom_time(self, factor: float, about_s: float) -> None:
        """While following the stream, the present stays at the top instead."""
        before_s, self.span_s = self.span_s, _clamp(self.span_s * factor, SHORTEST_SPAN_S, LONGEST_SPAN_S)
        if self.held:
            self._place_top(about_s + (self.top_s - about_s) * self.span_s / before_s)

    def pan_time(self, by_s: float) -> None:
        """Scrolling back holds the view."""
        self.held = self.held or by_s < 0
        self._place_top(self.top_s + by_s)

    def show(self, low_hz: float, high_hz: float, start_s: float, stop_s: float) -> None:
        """Holds the view on a rectangle, with room around it."""
        room_hz = min(self._allowed_width_hz(math.inf) / 50, _MOST_ROOM_HZ)
        width_hz = self._allowed_width_hz(max(4 * (high_hz - low_hz), room_hz))
        self._place_band((low_hz + high_hz - width_hz) / 2, width_hz)
        self.span_s = _clamp(3 * (stop_s - start_s), min(0.01, self.home_span_s), self.home_span_s)
        self.held = True
        self._place_top((start_s + stop_s + self.span_s) / 2)

    def reveal(self, middle_hz: float, start_s: float, stop_s: float) -> None:
        """Pans, without zooming, only if the signal is off screen."""
        if not self.low_hz <= middle_hz <= self.high_hz:
            self._place_band(middle_hz - self.width_hz / 2, self.width_hz)
        if stop_s < self.bottom_s or (self.held and start_s > self.top_s):
            self.held = True
            self._place_top(stop_s + self.span_s / 2)

    def _leave_scan(self) -> None:
        self._scan_zoom = self.band_hz and (self.band_hz, self.low_hz, self.high_hz)
        if self._spans_s and self._spans_s[1] == self.home_span_s:
            self.home_span_s = self.span_s = self._spans_s[0]
        self._spans_s = None

    def _inherit(self) -> None:
        if self._inherited and self.band_hz and self._inherited[0] == self.band_hz:
            _, self.low_hz, self.high_hz = self._inherited

    def _allowed_width_hz(self, width_hz: float) -> float:
        full_hz = self.band_hz[1] - self.band_hz[0] if self.band_hz else 1.0
        return _clamp(width_hz, full_hz / _DEEPEST_ZOOM, full_hz)

    def _place_band(self, low_hz: float, width_hz: float) -> None:
        self.low_hz = _clamp(low_hz, self._reach_hz[0], self._reach_hz[1] - width_hz)
        self.high_hz = self.low_hz + width_hz

    def _place_top(self, top_s: float) -> None:
        self.top_s = _clamp(top_s, self.earliest_s + self.span_s, self.now_s)


def _is_step(before_hz: tuple[float, float], after_hz: tuple[float, float]) -> bool:
    """Whether the span has kept its width, and moved by less than half of it."""
    width_hz = before_hz[1] - before_hz[0]
    return math.isclose(after_hz[1] - after_hz[0], width_hz) and abs(after_hz[0] - before_hz[0]) < width_hz / 2


def _clamp(value: float, low: float, high: float) -> float:
    """`high` wins where the two cross."""
    return min(max(value, low), high)
