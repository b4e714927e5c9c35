"""The waterfall's past, kept at full resolution: painted at any zoom without losing a peak, and measured."""

import math
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from monitor.schema.frames import Picture, unpack_trace
from monitor.schema.settings import Band

_STRIP_BYTES = 1 << 20
_STRIP_ROWS = 2048
# From so many bins in a pixel, one pass over each pixel's bins is quicker than one pass over the pixels for each bin.
_MANY_BINS = 16


class BandPower(NamedTuple):
    """The mean over whole pictures, which together last `length_s`. `sampled`: a scan saw only moments of some."""

    dbfs: float
    length_s: float
    sampled: bool


class _Strip:
    """Rows that share one frequency grid, oldest first, and the mean spectrum of each picture that they came in."""

    def __init__(self, picture: Picture, sampled: bool) -> None:
        self.sampled = sampled
        capacity = max(min(_STRIP_BYTES // picture.bins, _STRIP_ROWS), len(picture.codes))
        self.grid = (picture.low_hz, picture.bin_hz, picture.bins)
        self.codes = np.empty((capacity, picture.bins), np.uint8)
        self.starts_s = np.empty(capacity)
        self.stops_s = np.empty(capacity)
        self.count = 0
        self.start_s = self.stop_s = picture.start_s
        self.size_bytes = self.codes.nbytes
        self.means: list[bytes] = []
        self.times_s: list[tuple[float, float]] = []
        self._measured_hz: Band | None = None
        self._powers = np.empty((0, 4))

    def fits(self, picture: Picture) -> bool:
        same_grid = self.grid == (picture.low_hz, picture.bin_hz, picture.bins)
        return same_grid and self.count + len(picture.codes) <= len(self.codes)

    def append(self, picture: Picture) -> None:
        codes = picture.codes
        rows = slice(self.count, self.count + len(codes))
        edges_s = picture.start_s + picture.row_s * np.arange(len(codes) + 1)
        self.codes[rows], self.starts_s[rows], self.stops_s[rows] = codes, edges_s[:-1], edges_s[1:]
        self.count, self.stop_s = rows.stop, picture.stop_s
        self.means.append(picture.mean)
        self.times_s.append((picture.start_s, picture.stop_s))
        self.size_bytes += len(picture.mean)

    def powers(self, band_hz: Band) -> NDArray[np.float64]:
        """[picture, (start, stop, power, sampled)]. Part of a bin counts in part. NaN if any of the band was unseen."""
        low_hz, bin_hz, bins = self.grid
        low, high = ((edge_hz - low_hz) / bin_hz for edge_hz in band_hz)
        first, stop = max(math.floor(low), 0), min(math.ceil(high), bins)
        if low < -1 or high > bins + 1 or first >= stop:
            return np.empty((0, 4))
        if band_hz != self._measured_hz:
            self._measured_hz, self._powers = band_hz, np.empty((0, 4))
        if fresh := self.means[len(self._powers) :]:
            mean_db = unpack_trace(b"".join(mean[2 * first : 2 * stop] for mean in fresh)).reshape(len(fresh), -1)
            edges = np.arange(first, stop + 1.0).clip(low, high)
            powers = 10 ** (mean_db / 10) @ (edges[1:] - edges[:-1]) * bin_hz
            measured = np.column_stack(
                [np.array(self.times_s[len(self._powers) :]), powers, np.full(len(powers), self.sampled)]
            )
            self._powers = np.concatenate([self._powers, measured])
        return self._powers

    def paint(self, out: NDArray[np.uint8], edges_s: NDArray[np.float64], edges_hz: NDArray[np.float64]) -> None:
        low_hz, bin_hz, bins = self.grid
        # The margin keeps a bin that only touches a pixel's edge, by rounding, out of that pixel.
        at_bin = (edges_hz - low_hz) / bin_hz
        left = np.maximum(np.floor(at_bin[:-1] + 1e-6), 0).astype(np.intp)
        right = np.minimum(np.ceil(at_bin[1:] - 1e-6), bins).astype(np.intp)
        first = self.stops_s[: self.count].searchsorted(edges_s[:-1], "right")
        stop = self.starts_s[: self.count].searchsorted(edges_s[1:], "left")
        (columns,), (rows,) = np.nonzero(right > left), np.nonzero(stop > first)
        if not len(columns) or not len(rows):
            return
        left, right, first, stop = left[columns], right[columns], first[rows], stop[rows]
        codes = self.codes[first[0] : stop[-1], left[0] : right[-1]]
        ranges = ((first - first[0], stop - first[0]), (left - left[0], right - left[0]))
        # Where a row covers several pixels, as a scan's does, it is narrowed before it is repeated.
        for axis in (0, 1) if len(codes) > len(rows) else (1, 0):
            codes = _peaks(codes, *ranges[axis], axis)
        across = slice(columns[0], columns[-1] + 1)
        out[rows, across] = np.maximum(out[rows, across], codes)


class History:
    """Holds at most `limit_bytes` of pictures. The oldest go first, and `forgotten_rows` counts them."""

    def __init__(self, limit_bytes: int) -> None:
        self.forgotten_rows = 0
        self.size_bytes = 0
        self._limit_bytes = limit_bytes
        self._strips: deque[_Strip] = deque()

    @classmethod
    def of(cls, picture: Picture | None, *, sampled: bool = False) -> "History":
        history = cls(0)
        if picture is not None:
            history.add(picture, sampled=sampled)
        return history

    @property
    def start_s(self) -> float | None:
        return self._strips[0].start_s if self._strips else None

    def add(self, picture: Picture, *, sampled: bool = False) -> None:
        if not self._strips or not self._strips[-1].fits(picture):
            self._strips.append(_Strip(picture, sampled))
            self.size_bytes += self._strips[-1].size_bytes
        self._strips[-1].append(picture)
        self.size_bytes += len(picture.mean)
        while self.size_bytes > self._limit_bytes and len(self._strips) > 1:
            oldest = self._strips.popleft()
            self.size_bytes -= oldest.size_bytes
            self.forgotten_rows += oldest.count

    def paint(self, edges_s: NDArray[np.float64], edges_hz: NDArray[np.float64]) -> NDArray[np.uint8] | None:
        """Codes [time, frequency] for pixels with these rising edges: the peak of all that each touches, 0 for nothing.

        None where no row falls in that time.
        """
        out = None
        first_s, last_s = float(edges_s[0]), float(edges_s[-1])
        for strip in reversed(self._strips):
            if strip.stop_s <= first_s:
                break
            if strip.start_s < last_s:
                if out is None:
                    out = np.zeros((len(edges_s) - 1, len(edges_hz) - 1), np.uint8)
                strip.paint(out, edges_s, edges_hz)
        return out

    def means(self, grid: tuple[float, float, int]) -> list[tuple[float, bytes]]:
        """The start and the packed mean spectrum of each picture on this grid."""
        strips = (strip for strip in self._strips if strip.grid == grid)
        return [(time_s[0], mean) for strip in strips for time_s, mean in zip(strip.times_s, strip.means, strict=True)]

    def powers(self, band_hz: Band, start_s: float, stop_s: float) -> list[NDArray[np.float64]]:
        """For `band_power`."""
        return [strip.powers(band_hz) for strip in self._strips if strip.start_s < stop_s and strip.stop_s > start_s]


def band_power(histories: Iterable[History], band_hz: Band, start_s: float, stop_s: float) -> BandPower | None:
    """The mean power in a band, over the pictures that touch this time and hold all of the band."""
    parts = [part for history in histories for part in history.powers(band_hz, start_s, stop_s)]
    starts_s, stops_s, powers, sampled = np.concatenate([np.empty((0, 4)), *parts]).T
    counts = (starts_s < stop_s) & (stops_s > start_s) & (powers > 0)
    if not counts.any():
        return None
    lengths_s = (stops_s - starts_s)[counts]
    mean = np.average(powers[counts], weights=lengths_s)
    return BandPower(10 * math.log10(mean), lengths_s.sum(), bool(sampled[counts].any()))


def _peaks(codes: NDArray[np.uint8], first: NDArray[np.intp], stop: NDArray[np.intp], axis: int) -> NDArray[np.uint8]:
    """The maximum over each range along `axis`. Ranges may overlap by one, or repeat."""
    longest = int((stop - first).max())
    if axis == 0 and longest > len(first):
        return np.stack([codes[a:b].max(axis=0) for a, b in zip(first, stop, strict=True)])
    if axis == 1 and longest >= _MANY_BINS:
        return np.maximum(np.maximum.reduceat(codes, first, axis=1), codes.take(stop - 1, axis=1))

    def pick(at: NDArray[np.intp]) -> NDArray[np.uint8]:
        return codes[at] if axis == 0 else codes.take(at, axis=1)

    peaks = pick(first)
    for step in range(1, longest):
        np.maximum(peaks, pick(np.minimum(first + step, stop - 1)), out=peaks)
    return peaks
