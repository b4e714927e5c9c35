"""The waterfall as pixels: layers of history, and a screen-sized ring that new rows are written into."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from gui.state.history import BandPower, History, band_power
from gui.state.viewport import Viewport
from monitor.schema.frames import CODE_ZERO_DB, Picture
from monitor.schema.settings import Band

HISTORY_BYTES = 128 << 20
MAGNIFIED_BYTES = 16 << 20

_GAPS_REMEMBERED = 2000
_LEAST_RANGE_DB = 30.0


class Waterfall:
    """
    Attributes:
        pixels: uint8 codes [height, width], a ring. Pixel row `n` covers the time from `n * row_s`, and is stored at
            `-n % height`, so reading down from `top_index` (and round the end) goes from newest to oldest.
        gaps_s: From when to when the stream broke. A gap of unknown length has none here, but is drawn all the same.
    """

    def __init__(self) -> None:
        self.history = History(HISTORY_BYTES)
        self.gaps_s: deque[tuple[float, float]] = deque(maxlen=_GAPS_REMEMBERED)
        self.pixels: NDArray[np.uint8] = np.zeros((1, 1), np.uint8)
        self.top_index = 0
        self._magnified = History(MAGNIFIED_BYTES)
        self._detail = self._open = History(0)
        self._layout: tuple[float, ...] = ()
        self._rows = range(0)
        self._stop_s: float | None = None
        self._changed_from_s = math.inf
        self._get_open_row: Callable[[], Picture | None] | None = None

    @property
    def start_s(self) -> float:
        """Of the oldest row."""
        start_s = self.history.start_s
        return (self._open.start_s or 0.0) if start_s is None else start_s

    def add(self, picture: Picture, *, gap: bool = False, sampled: bool = False) -> None:
        if gap and self._stop_s is not None:
            self.gaps_s.append((self._stop_s, picture.start_s))
        self._stop_s = picture.stop_s
        self.history.add(picture, sampled=sampled)
        self._open, self._get_open_row = History(0), None
        self._changed_from_s = min(self._changed_from_s, picture.start_s)

    def add_magnified(self, picture: Picture) -> None:
        self._magnified.add(picture)
        self._changed_from_s = min(self._changed_from_s, picture.start_s)

    def set_detail(self, picture: Picture | None) -> None:
        """One picture of a still view, drawn over the rest."""
        self._detail = History.of(picture)
        self._layout = ()

    def open_row(self, get: Callable[[], Picture | None]) -> None:
        """The row that a scan is filling has changed. It is fetched when it is next drawn, and not for each visit."""
        self._get_open_row = get

    def band_power(self, band_hz: Band, start_s: float, stop_s: float, *, fine: bool) -> BandPower | None:
        """With `fine`, from the magnified rows if they hold the band."""
        magnified = band_power([self._magnified], band_hz, start_s, stop_s) if fine else None
        return magnified or band_power([self.history, self._open], band_hz, start_s, stop_s)

    def render(self, view: Viewport, width: int, height: int) -> list[NDArray[np.intp]]:
        """Brings `pixels` up to date, writing only the rows that changed, and returns where those are."""
        if self._get_open_row and (row := self._get_open_row()):
            self._open, self._get_open_row = History.of(row, sampled=True), None
            self._changed_from_s = min(self._changed_from_s, row.start_s)
        row_s = view.span_s / height
        top = math.ceil(view.top_s / row_s)
        rows = range(top - height, top)
        layout = (view.low_hz, view.high_hz, view.span_s, width, height)
        if self.pixels.shape != (height, width):
            self.pixels = np.zeros((height, width), np.uint8)
        if layout != self._layout:
            stale = [rows]
        else:
            changed = math.floor(min(self._changed_from_s / row_s, self._rows.stop))
            stale = [range(rows.start, min(self._rows.start, top)), range(max(changed, rows.start), top)]
        self._layout, self._rows, self._changed_from_s = layout, rows, math.inf
        self.top_index = -(top - 1) % height
        written = []
        for part in filter(None, stale):
            edges = np.arange(part.start, part.stop + 1)
            written.append(-edges[:-1] % height)
            self.pixels[written[-1]] = self._paint(edges.astype(np.float64) * row_s, view, width)
        return written

    def level_db(self, x: int, y: int) -> float | None:
        """The density drawn at a pixel, counted from the top left, or None in a gap."""
        height, width = self.pixels.shape
        code = int(self.pixels[(self.top_index + y) % height, min(x, width - 1)])
        return code + CODE_ZERO_DB if code else None

    def fitting_levels_db(self) -> tuple[float, float] | None:
        """Levels that put the noise on screen near the dark end, and its strongest signal at the bright end."""
        counts = np.bincount(self.pixels[::5, ::5].ravel(), minlength=256)[1:].cumsum()
        if not counts[-1]:
            return None
        low_db = 1 + int(counts.searchsorted(0.1 * counts[-1])) + CODE_ZERO_DB - 3
        return low_db, max(int(self.pixels.max()) + CODE_ZERO_DB - 3, low_db + _LEAST_RANGE_DB)

    def _paint(self, edges_s: NDArray[np.float64], view: Viewport, width: int) -> NDArray[np.uint8]:
        edges_hz = np.linspace(view.low_hz, view.high_hz, width + 1)
        out = self.history.paint(edges_s, edges_hz)
        if out is None:
            out = np.zeros((len(edges_s) - 1, width), np.uint8)
        zoomed = view.band_hz is not None and view.width_hz < 0.75 * (view.band_hz[1] - view.band_hz[0])
        for layer in (self._open, self._magnified, self._detail) if zoomed else (self._open, self._detail):
            finer = layer.paint(edges_s, edges_hz)
            if finer is not None:
                np.copyto(out, finer, where=finer > 0)
        return out
