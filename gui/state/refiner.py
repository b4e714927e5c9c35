"""Asks the engine for more detail when the view is zoomed past what the frames hold."""

import time
from collections.abc import Callable

from gui.state.watch import Watch
from monitor.schema import control
from monitor.schema.frames import Picture

_SETTLE_S = 0.15


class Refiner:
    """A moving view gets a stream of magnified rows. A still one gets one picture, fitted to its pixels."""

    def __init__(self, send: Callable[[control.Request], None]) -> None:
        self._send = send
        self._view: tuple[object, ...] = ()
        self._changed_at = 0.0
        self._magnify = control.Magnify(None)
        self._shown: control.AskDetail | None = None
        self._asked: control.AskDetail | None = None

    def update(self, watch: Watch, width: int, height: int, *, resting: bool) -> None:
        view, frame, status = watch.view, watch.frame, watch.status
        if frame is None or status is None:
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
        magnify = control.Magnify(band_hz, width) if zoomed and few_bins else control.Magnify(None)
        if magnify != self._magnify:
            self._magnify = magnify
            watch.stop_magnifying()
            self._send(magnify)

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

    def _drop_detail(self, watch: Watch) -> None:
        self._shown = self._asked = None
        if watch.detail is not None:
            watch.take_detail(None)
