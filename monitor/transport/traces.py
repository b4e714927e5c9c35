"""The spectrum, reduced to what a page on a phone can show and a slow link can carry."""

import math
import time

import msgspec
import numpy as np

from monitor.schema.frames import Frame, pack_rows, pack_trace, unpack_trace
from monitor.schema.messages import SCHEMA

TOPIC = "trace"
MOST_BINS = 1024
EVERY_S = 0.2
WATCH_S = 10.0
"""How long traces are made after someone has last asked for them."""


class Trace(msgspec.Struct, frozen=True, kw_only=True, tag_field="type", tag=TOPIC):
    """Equal bins from `low_hz` to `high_hz`, which are offsets unless `tuned`. A scan's bins stand until revisited.

    Attributes:
        peak: One code for each bin, as in a picture's rows. 0 means no data.
        mean, floor: Little-endian float16, in dBFS/Hz.
    """

    schema: int = SCHEMA
    sensor: str
    run: str
    low_hz: float
    high_hz: float
    tuned: bool
    peak: bytes
    mean: bytes
    floor: bytes

    def __post_init__(self) -> None:
        bins = len(self.peak)
        if not (0 < bins <= MOST_BINS and len(self.mean) == len(self.floor) == 2 * bins):
            raise ValueError("a trace's arrays must match its number of bins")
        if not -1e13 < self.low_hz < self.high_hz < 1e13:
            raise ValueError("a trace needs a band")


class Tracer:
    """Gathers one sensor's frames. It keeps every peak, and averages power as power."""

    def __init__(self) -> None:
        self._grid = (0.0, 0.0, 0)
        self._due_at = 0.0
        # Rows: the peak, the sum of the mean, the sum of the floor, and the number of terms in those sums.
        self._gathered, self._shown = np.zeros((4, 0)), np.zeros((3, 0))

    def add(self, frame: Frame) -> Trace | None:
        """A trace, if one is due."""
        picture, scan = frame.picture, frame.scan
        grid = (picture.low_hz, picture.high_hz, min(picture.bins, MOST_BINS))
        if scan and scan.ranges_hz and scan.ranges_hz[0][0] < scan.ranges_hz[-1][1]:
            grid = (scan.ranges_hz[0][0], scan.ranges_hz[-1][1], MOST_BINS)
        if grid != self._grid:
            self._grid, self._gathered, self._shown = grid, np.zeros((4, grid[2])), np.zeros((3, grid[2]))
        self._gather(frame)
        if (now := time.monotonic()) < self._due_at:
            return None
        self._due_at = max(self._due_at + EVERY_S, now + EVERY_S / 2)
        peak, mean, floor, terms = self._gathered
        seen = terms > 0
        self._shown[:, seen] = peak[seen], mean[seen] / terms[seen], floor[seen] / terms[seen]
        self._gathered[:] = 0
        peak, mean, floor = self._shown
        return Trace(
            sensor=frame.sensor,
            run=frame.run,
            low_hz=grid[0],
            high_hz=grid[1],
            tuned=picture.center_hz is not None,
            peak=(np.frombuffer(pack_rows(peak), np.uint8) * (peak > 0)).tobytes(),
            mean=pack_trace(mean),
            floor=pack_trace(floor),
        )

    def _gather(self, frame: Frame) -> None:
        (low_hz, high_hz, bins), picture = self._grid, frame.picture
        cell_hz = (high_hz - low_hz) / bins
        first = max(math.floor((picture.low_hz - low_hz) / cell_hz + 1e-6), 0)
        stop = min(math.ceil((picture.high_hz - low_hz) / cell_hz - 1e-6), bins)
        if first >= stop:
            return
        edges = ((low_hz + np.arange(first, stop + 1) * cell_hz - picture.low_hz) / picture.bin_hz).round().astype(int)
        starts, end = edges[:-1].clip(0, picture.bins - 1), int(np.clip(edges[-1], 1, picture.bins))
        end = max(end, int(starts[-1]) + 1)
        levels_db = np.stack([unpack_trace(each)[:end] for each in (picture.peak, picture.mean, frame.floor)])
        density = 10 ** (np.nan_to_num(levels_db).clip(-200, 55) / 10)
        cells = self._gathered[:, first:stop]
        cells[0] = np.maximum(cells[0], np.maximum.reduceat(density[0], starts))
        cells[1:3] += np.add.reduceat(density[1:], starts, axis=1)
        cells[3] += np.maximum(np.diff(starts, append=end), 1)
