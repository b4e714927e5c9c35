"""Asks the engine for more detail when the view is zoomed past what the frames hold."""

import time
from collections.abc import Callable

from gui.state import measuring
from gui.state.history import History, band_power
from gui.state.watch import Watch
from monitor.schema import control
from monitor.schema.frames import Picture

_SETTLE_S = 0.15
# A frame lasts 25 ms, so over a longer time the frames give band power well enough.
_LONGEST_EXACT_S = 1.0
_EXACT_BINS = 64


class Refiner:
    """A moving view gets a stream of magnified rows. A still one gets one picture, fitted to its pixels.

    The band power of a short time that stands still is measured from a picture of its own.
    """

    def __init__(self, send: Callable[[control.Request], None]) -> None:
        self._send = send
        self._view: tuple[object, ...] = ()
        self._changed_at = 0.0
        self._magnify = control.Magnify(None)
        self._shown: control.AskDetail | None = None
        self._asked: control.AskDetail | None = None
        self._measured: control.AskDetail | None = None
        self._measuring: control.AskDetail | None = None

    def update(self, watch: Watch, width: int, height: int, *, resting: bool) -> None:
        view, frame, status = watch.view, watch.frame, watch.status
        if frame is None or status is None:
            return
        if watch.sweeping:
            self._ask_to_magnify(watch, control.Magnify(None))
            self._drop_detail(watch)
            return
        band_hz, picture = (view.low_hz, view.high_hz), frame.picture
        still = view.held or ((resting or watch.ended) and view.top_s == view.now_s)
        now = (band_hz, width, height, still and (view.top_s, view.span_s))
        if now != self._view:
            self._view, self._changed_at = now, time.monotonic()
        if not still:
            self._drop_detail(watch)
        if time.monotonic() - self._changed_at < _SETTLE_S:
            return

        zoomed = view.width_hz < 0.75 * (picture.high_hz - picture.low_hz)
        few_bins = view.width_hz / picture.bin_hz < 0.7 * width
        self._ask_to_magnify(watch, control.Magnify(band_hz, width) if zoomed and few_bins else control.Magnify(None))
        if still or watch.markers.cursors_s:
            self._ask_for_power(watch, status.sample_rate_hz)

        start_s = max(view.bottom_s, view.earliest_s)
        coarse = (zoomed and few_bins) or view.span_s / picture.row_s < 0.5 * height
        if not (still and coarse and 0 < (view.top_s - start_s) * status.sample_rate_hz <= control.MOST_SAMPLES):
            self._drop_detail(watch)
            return
        rows = max(round(height * (view.top_s - start_s) / view.span_s), 1)
        wanted = control.AskDetail(watch.run, start_s, view.top_s, band_hz, width, rows)
        # One question at a time, so that a busy engine is never handed a backlog of views long since left.
        if self._asked is None and wanted != self._shown:
            self._asked = wanted
            self._send(wanted)

    def take_magnified(self, watch: Watch, picture: Picture) -> None:
        if self._magnify.band_hz is not None:
            watch.take_magnified(picture)

    def take_detail(self, watch: Watch, detail: control.Detail) -> None:
        if detail.request == self._asked:
            self._shown, self._asked = self._asked, None
            watch.take_detail(detail.picture)
        if (request := detail.request) == self._measuring:
            self._measured, self._measuring = request, None
            history, time_s = History.of(detail.picture), (request.start_s, request.stop_s)
            power = band_power([history], request.band_hz, *time_s)
            # Of a time that the engine has partly forgotten, the frames know more.
            if power and power.length_s > 0.6 * (request.stop_s - request.start_s):
                watch.exact_power = (request.band_hz, time_s, power)

    def _ask_to_magnify(self, watch: Watch, magnify: control.Magnify) -> None:
        if magnify != self._magnify:
            self._magnify = magnify
            watch.stop_magnifying()
            self._send(magnify)

    def _ask_for_power(self, watch: Watch, sample_rate_hz: float) -> None:
        band_hz, (start_s, stop_s) = watch.markers.cursors_hz, measuring.measured_s(watch)
        longest_s = min(_LONGEST_EXACT_S, control.MOST_SAMPLES / sample_rate_hz)
        if band_hz is None or band_hz[0] >= band_hz[1] or not 0 < stop_s - start_s <= longest_s:
            self._measuring = None
            return
        wanted = control.AskDetail(watch.run, start_s, stop_s, band_hz, _EXACT_BINS, 1)
        if self._measuring is None and wanted != self._measured:
            self._measuring = wanted
            self._send(wanted)

    def _drop_detail(self, watch: Watch) -> None:
        self._shown = self._asked = None
        if watch.detail is not None:
            watch.take_detail(None)
