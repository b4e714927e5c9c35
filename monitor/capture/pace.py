"""Check the rate at which a live source delivers."""

from collections import deque

from monitor.core.units import format_hz

RATE_TOLERANCE = 0.1
_INTERVALS = 5


class RateCheck:
    """Finds a source that delivers another rate than it claims. A hiccup is slow and then fast, so it never counts."""

    def __init__(self, interval_s: float) -> None:
        self._interval_s = interval_s
        self._ratios: deque[float] = deque(maxlen=_INTERVALS)
        self._since_s: float | None = None
        self._samples = 0.0
        self.warning: str | None = None

    def interrupt(self) -> None:
        """Samples were lost or discarded, so the present interval says nothing."""
        self._since_s = None

    def observe(self, now_s: float, samples: float, rate_hz: float) -> None:
        if self._since_s is None:
            self._since_s, self._samples = now_s, 0.0
            return
        self._samples += samples
        if now_s - self._since_s < self._interval_s:
            return
        self._ratios.append(self._samples / (now_s - self._since_s) / rate_hz)
        self._since_s, self._samples = now_s, 0.0
        if len(self._ratios) < _INTERVALS:
            return
        median = sorted(self._ratios)[_INTERVALS // 2]
        if abs(median - 1) <= RATE_TOLERANCE / 2:
            self.warning = None
        elif self.warning is None and (
            min(self._ratios) > 1 + RATE_TOLERANCE or max(self._ratios) < 1 - RATE_TOLERANCE
        ):
            self.warning = (
                f"The source delivers about {format_hz(median * rate_hz, 2, 'S/s')}, not "
                f"{format_hz(rate_hz, unit='S/s')}: it runs at another rate, or loses samples on the way. "
                "Check --rate, or try a lower one."
            )
