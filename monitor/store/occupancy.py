"""How much of the observed time each part of the span is in use."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from models.core.arrays import Array
from monitor.core.stream import Tuning
from monitor.detect.spectra import Resolution, Spectra
from monitor.schema.frames import pack_rows
from monitor.store.records import CHANNELS, Occupancy

BUSY_DB = 5.0
"""How far above the noise floor a channel counts as occupied. More, where noise alone would reach that too often."""
LONGEST_PERIOD_S = 10.0

_SLOT_ROWS = 4
# A period has one clock, and no gap that a report would show.
_MOST_DRIFT_S, _LONGEST_GAP_S = 0.1, 1.0
_FALSE_SHARE = 1e-5
# Further below the strongest channel there is only the window's leakage and rounding, not noise.
_DYNAMIC_RANGE = 1e-8


class Meter:
    """Judges each channel in slots of four spectrum rows, about 2 ms, and hands over each period as it ends.

    Without a `period_s`, periods start at 0.1 s and lengthen with the run, so that a short run has detail too.
    """

    def __init__(self, on_period: Callable[[Occupancy], None], period_s: float | None = None) -> None:
        self._on_period, self._period_s = on_period, period_s
        self._tuning = Tuning(0.0, None)
        self._epoch_s: float | None = None
        self._start_s = self._stop_s = self._observed_s = self._total_s = 0.0
        self._busy_s, self._energy = np.zeros(CHANNELS), np.zeros(CHANNELS)

    def add(self, spectra: Spectra) -> None:
        rows, bins = spectra.power.shape
        if not rows:
            return
        period_s = self._period_s or min(max(self._total_s / 60, 0.1), LONGEST_PERIOD_S)
        tuning, rate_hz = spectra.tuning, spectra.tuning.sample_rate_hz
        is_redated = abs((spectra.epoch_s or 0) - (self._epoch_s or 0)) >= _MOST_DRIFT_S
        if (
            tuning != self._tuning
            or is_redated
            or spectra.start_s >= self._stop_s + _LONGEST_GAP_S
            or spectra.start_s >= self._start_s + period_s
        ):
            self.flush()
        if not self._observed_s:
            self._tuning, self._start_s, self._epoch_s = tuning, spectra.start_s, spectra.epoch_s

        whole = rows - rows % _SLOT_ROWS
        resolution = Resolution(rate_hz, bins, round(2 * spectra.row_s * rate_hz / bins))
        usable = resolution.usable_bins(tuning)
        floor = _channels(spectra.floor[None, usable])
        for part, slot_rows in ((spectra.power[:whole], _SLOT_ROWS), (spectra.power[whole:], rows - whole)):
            if len(part):
                power = _channels(part.reshape(-1, slot_rows, bins).sum(axis=1)[:, usable]) / slot_rows
                margin = _margin(resolution.independent(slot_rows, max((usable.stop - usable.start) / CHANNELS, 1)))
                is_busy = power > margin * np.maximum(floor, power.max() * _DYNAMIC_RANGE)
                self._busy_s += is_busy.sum(axis=0) * (slot_rows * spectra.row_s)
                self._energy += power.sum(axis=0) * (slot_rows * spectra.row_s / resolution.bin_hz)
        self._observed_s += rows * spectra.row_s
        self._total_s += rows * spectra.row_s
        self._stop_s = spectra.start_s + rows * spectra.row_s

    def flush(self) -> None:
        if not self._observed_s:
            return
        period = Occupancy(
            start_s=float(self._start_s),
            stop_s=float(self._stop_s),
            observed_s=float(self._observed_s),
            **_span(self._tuning),
            epoch_s=self._epoch_s,
            busy=np.rint(self._busy_s / self._observed_s * 65535).astype("<u2").tobytes(),
            level=pack_rows(self._energy / self._observed_s),
        )
        self._observed_s = self._busy_s[:] = self._energy[:] = 0.0
        self._on_period(period)


def outage(tuning: Tuning, stream_s: float, start_at: float, stop_at: float) -> Occupancy:
    """A period between two Unix times in which the sensor ran, and had no samples to analyse."""
    stop_s, epoch_s = stream_s + stop_at - start_at, start_at - stream_s
    return Occupancy(
        start_s=stream_s, stop_s=stop_s, observed_s=0.0, **_span(tuning), busy=b"", level=b"", epoch_s=epoch_s
    )


def _span(tuning: Tuning) -> dict[str, Any]:
    """The edges of the usable bins, to the nearest of which the tuning's own are rounded."""
    resolution = Resolution.choose(tuning.sample_rate_hz)
    usable = resolution.usable_bins(tuning)
    low_hz, high_hz = (
        (tuning.center_hz or 0.0) + (n / resolution.bins - 0.5) * tuning.sample_rate_hz
        for n in (usable.start, usable.stop)
    )
    return {"low_hz": low_hz, "high_hz": high_hz, "tuned": tuning.center_hz is not None}


def _channels(power: Array) -> Array:
    """The mean of each channel's bins."""
    rows, bins = power.shape
    if bins % CHANNELS:
        power = np.repeat(power, CHANNELS // math.gcd(bins, CHANNELS), axis=1)
    width = power.shape[1] // CHANNELS
    return (power.reshape(-1, width) @ np.full(width, 1 / width, np.float32)).reshape(rows, CHANNELS)


@lru_cache(maxsize=32)
def _margin(independent: float) -> float:
    return max(10 ** (BUSY_DB / 10), float(special.gammainccinv(independent, _FALSE_SHARE)) / independent)
