"""How much of the observed time each part of the span is in use."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import special

from models.core.arrays import Array
from monitor.detect.spectra import Resolution, Spectra
from monitor.schema.frames import pack_rows
from monitor.store.records import Occupancy

CHANNELS = 256
BUSY_DB = 5.0
"""How far above the noise floor a channel counts as occupied. More, where noise alone would reach that too often."""
LONGEST_PERIOD_S = 10.0

_SLOT_ROWS = 4
_FALSE_SHARE = 1e-5
# Further below the strongest channel there is only the window's leakage and rounding, not noise.
_DYNAMIC_RANGE = 1e-8


class Meter:
    """Judges each channel in slots of four spectrum rows, about 2 ms, and hands over each period as it ends.

    Without a `period_s`, periods start at 0.1 s and lengthen with the run, so that a short run has detail too.
    """

    def __init__(self, on_period: Callable[[Occupancy], None], period_s: float | None = None) -> None:
        self.one_sided = False
        self._on_period, self._period_s = on_period, period_s
        self._tuning: tuple[float | None, float, bool] = (None, 0.0, False)
        self._start_s = self._stop_s = self._observed_s = self._total_s = 0.0
        self._busy_s, self._energy = np.zeros(CHANNELS), np.zeros(CHANNELS)

    def add(self, spectra: Spectra) -> None:
        rows, bins = spectra.power.shape
        if not rows:
            return
        period_s = self._period_s or min(max(self._total_s / 60, 0.1), LONGEST_PERIOD_S)
        tuning = (spectra.center_hz, spectra.sample_rate_hz, self.one_sided)
        if tuning != self._tuning or spectra.start_s >= self._start_s + period_s:
            self.flush()
        if not self._observed_s:
            self._tuning, self._start_s = tuning, spectra.start_s

        first = bins // 2 if self.one_sided else 0
        whole = rows - rows % _SLOT_ROWS
        resolution = Resolution(spectra.sample_rate_hz, bins, round(2 * spectra.row_s * spectra.sample_rate_hz / bins))
        floor = _channels(spectra.floor[None, first:])
        for part, slot_rows in ((spectra.power[:whole], _SLOT_ROWS), (spectra.power[whole:], rows - whole)):
            if len(part):
                power = _channels(part.reshape(-1, slot_rows, bins).sum(axis=1)[:, first:]) / slot_rows
                margin = _margin(resolution.independent(slot_rows, max((bins - first) / CHANNELS, 1)))
                is_busy = power > margin * np.maximum(floor, power.max() * _DYNAMIC_RANGE)
                self._busy_s += is_busy.sum(axis=0) * (slot_rows * spectra.row_s)
                self._energy += power.sum(axis=0) * (slot_rows * spectra.row_s / resolution.bin_hz)
        self._observed_s += rows * spectra.row_s
        self._total_s += rows * spectra.row_s
        self._stop_s = spectra.start_s + rows * spectra.row_s

    def flush(self) -> None:
        if not self._observed_s:
            return
        center_hz, rate_hz, one_sided = self._tuning
        period = Occupancy(
            start_s=float(self._start_s),
            stop_s=float(self._stop_s),
            observed_s=float(self._observed_s),
            low_hz=(center_hz or 0.0) - (0 if one_sided else rate_hz / 2),
            high_hz=(center_hz or 0.0) + rate_hz / 2,
            tuned=center_hz is not None,
            busy=np.rint(self._busy_s / self._observed_s * 65535).astype("<u2").tobytes(),
            level=pack_rows(self._energy / self._observed_s),
        )
        self._observed_s = self._busy_s[:] = self._energy[:] = 0.0
        self._on_period(period)


def _channels(power: Array) -> Array:
    """The mean of each channel's bins."""
    rows, bins = power.shape
    if bins <= CHANNELS:
        return np.repeat(power, CHANNELS // bins, axis=1)
    width = bins // CHANNELS
    return (power.reshape(-1, width) @ np.full(width, 1 / width, np.float32)).reshape(rows, CHANNELS)


@lru_cache(maxsize=32)
def _margin(independent: float) -> float:
    return max(10 ** (BUSY_DB / 10), float(special.gammainccinv(independent, _FALSE_SHARE)) / independent)
