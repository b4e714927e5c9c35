"""The waterfall's past, kept at full resolution and painted at any zoom without losing a peak."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from monitor.schema.frames import Picture

_STRIP_BYTES = 1 << 20
_STRIP_ROWS = 2048


class _Strip:
    """Rows that share one frequency grid, oldest first."""

    def __init__(self, picture: Picture) -> None:
        capacity = max(min(_STRIP_BYTES // picture.bins, _STRIP_ROWS), len(picture.codes))
        self.grid = (picture.low_hz, picture.bin_hz, picture.bins)
        self.codes = np.empty((capacity, picture.bins), np.uint8)
        self.starts_s = np.empty(capacity)
        self.stops_s = np.empty(capacity)
        self.count = 0
        self.start_s = self.stop_s = picture.start_s

    def fits(self, picture: Picture) -> bool:
        same_grid = self.grid == (picture.low_hz, picture.bin_hz, picture.bins)
        return same_grid and self.count + len(picture.codes) <= len(self.codes)

    def append(self, picture: Picture) -> None:
        codes = picture.codes
        rows = slice(self.count, self.count + len(codes))
        edges_s = picture.start_s + picture.row_s * np.arange(len(codes) + 1)
        self.codes[rows], self.starts_s[rows], self.stops_s[rows] = codes, edges_s[:-1], edges_s[1:]
        self.count, self.stop_s = rows.stop, picture.stop_s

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
        left, right = left[columns], right[columns]
        by_time = _peaks(self.codes[:, left[0] : right[-1]], first[rows], stop[rows], axis=0)
        pixels = _peaks(by_time, left - left[0], right - left[0], axis=1)
        across = slice(columns[0], columns[-1] + 1)
        out[rows, across] = np.maximum(out[rows, across], pixels)


class History:
    """Holds at most `limit_bytes` of rows. The oldest go first, and `forgotten_rows` counts them."""

    def __init__(self, limit_bytes: int) -> None:
        self.forgotten_rows = 0
        self.size_bytes = 0
        self._limit_bytes = limit_bytes
        self._strips: deque[_Strip] = deque()

    @property
    def start_s(self) -> float | None:
        return self._strips[0].start_s if self._strips else None

    def add(self, picture: Picture) -> None:
        if not self._strips or not self._strips[-1].fits(picture):
            self._strips.append(_Strip(picture))
            self.size_bytes += self._strips[-1].codes.nbytes
        self._strips[-1].append(picture)
        while self.size_bytes > self._limit_bytes and len(self._strips) > 1:
            oldest = self._strips.popleft()
            self.size_bytes -= oldest.codes.nbytes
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


def _peaks(codes: NDArray[np.uint8], first: NDArray[np.intp], stop: NDArray[np.intp], axis: int) -> NDArray[np.uint8]:
    """The maximum over each range along `axis`. Ranges may overlap or repeat, which rules out `reduceat`."""
    longest = int((stop - first).max())
    if axis == 0 and longest > len(first):
        return np.stack([codes[a:b].max(axis=0) for a, b in zip(first, stop, strict=True)])

    def pick(at: NDArray[np.intp]) -> NDArray[np.uint8]:
        return codes[at] if axis == 0 else codes.take(at, axis=1)

    peaks = pick(first)
    for step in range(1, longest):
        np.maximum(peaks, pick(np.minimum(first + step, stop - 1)), out=peaks)
    return peaks
