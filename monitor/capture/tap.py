"""A radio's samples as a scan takes them: counted, held against the clock, and mostly thrown away."""

import math
import time
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from monitor.sources.radio import HoppingRadio

_READ_TIMEOUT_S = 0.1
# A source that is never caught up with is not waited for any longer than this.
_MOST_DRAIN_S = 2.0
# Longer than the longest burst of any source: rtl_tcp sends 0.58 s at a time at its lowest rate.
_WINDOW_S = 1.0
# Further apart than any two crystals.
_MOST_DRIFT = 500e-6


class Tap:
    """Samples are numbered as they come.

    Sample n was taken no later than `origin + n / rate`, where the origin follows from the promptest of the latest
    reads. So the sample that was being taken at a retune is known, however many wait in buffers on the way.

    Attributes:
        position: The number of the next sample to leave.
        gaps: How often samples were lost.
        slip_s: How far the stream has fallen behind the clock, and stayed there. Samples were lost in silence, or they
            queue before a link that is too slow.
    """

    def __init__(self, radio: HoppingRadio, on_read: Callable[[bool], None]) -> None:
        """`on_read` is told whether data came, and may raise to end any wait."""
        self._radio, self._on_read = radio, on_read
        self.rate_hz, self._sample_bytes = radio.tuning.sample_rate_hz, radio.sample_format.sample_bytes
        self.position = self.gaps = 0
        self.slip_s = 0.0
        self._unread: bytes | memoryview = b""
        self._origin_s = self._window_origin_s = math.inf
        self._window_at_s = time.monotonic()

    def restart(self) -> None:
        """Samples have gone by uncounted."""
        self._unread = b""
        self._origin_s = self._window_origin_s = math.inf

    def taken_at_s(self, position: int) -> float:
        """By the monotonic clock."""
        return min(self._origin_s + position / self.rate_hz, time.monotonic())

    def retune(self, center_hz: float) -> tuple[int, int]:
        """Tune, and drop all that has come. Returns the samples that were being taken then, and that comes next.

        Raises InputError if the radio refuses.
        """
        self._radio.hop(center_hz)
        tuned_at_s = time.monotonic()
        self.drain()
        by_clock = (tuned_at_s - self._origin_s) * self.rate_hz
        return max(round(max(by_clock, 0)), self.position), self.position

    def drain(self, timeout_s: float = 0.0) -> None:
        """Drop what is waiting, or else the next to come within `timeout_s`."""
        deadline_s = time.monotonic() + _MOST_DRAIN_S
        self._pop(math.inf)
        while self._fill(timeout_s):
            self._pop(math.inf)
            timeout_s = 0.0
            if time.monotonic() > deadline_s:
                return

    def skip_to(self, position: float) -> None:
        while self.position < position:
            self._read(math.ceil(position - self.position))

    def _read(self, most: float) -> bytes | memoryview:
        """At least one sample. The bytes are valid until the next call."""
        while not self._unread:
            self._fill(_READ_TIMEOUT_S)
        return self._pop(most)

    def take(self, count: int, spare: int = 0) -> NDArray[np.complex64]:
        """So many samples with no loss among them, and up to `spare` more if they have come too."""
        held, gaps = bytearray(), self.gaps
        while (missing := count - len(held) // self._sample_bytes) > 0:
            data = self._read(missing + spare)
            if gaps != self.gaps:
                held, gaps = bytearray(), self.gaps
            held += data
        return self._radio.sample_format.decode(held)

    def _pop(self, most: float) -> bytes | memoryview:
        size = int(min(len(self._unread), most * self._sample_bytes))
        data, self._unread = self._unread[:size], self._unread[size:]
        self.position += size // self._sample_bytes
        return data

    def _fill(self, timeout_s: float) -> bool:
        """False if nothing was waiting, and nothing came."""
        chunk = self._radio.read(timeout_s)
        if chunk.gap:
            self.gaps += 1
            self.restart()
        self._unread = chunk.data
        if chunk.data:
            self._follow(time.monotonic(), self.position + len(chunk.data) // self._sample_bytes)
        self._on_read(bool(chunk.data))
        return bool(chunk.data) or chunk.gap

    def _follow(self, now_s: float, received: int) -> None:
        before_s, origin_s = self._origin_s, now_s - received / self.rate_hz
        self._window_origin_s = min(self._window_origin_s, origin_s)
        self._origin_s, drift_s = min(self._origin_s, origin_s), 0.0
        if (window_s := now_s - self._window_at_s) >= _WINDOW_S:
            self._origin_s, self._window_origin_s, self._window_at_s = self._window_origin_s, math.inf, now_s
            drift_s = _MOST_DRIFT * window_s
        if math.isfinite(before_s):
            self.slip_s = max(self.slip_s + self._origin_s - before_s - drift_s, 0.0)
