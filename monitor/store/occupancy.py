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
from monitor.scan.sweep import HopSpectra
from monitor.schema.frames import pack_rows
from monitor.store.records import CHANNELS, Occupancy

BUSY_DB = 5.0
"""How far above the noise floor a channel counts as occupied. More, where noise alone would reach that too often."""
LONGEST_PERIOD_S = 10.0

_SLOT_ROWS = 4
_PERIOD_PER_HOP_S, _LONGEST_SCAN_PERIOD_S = 2.0, 300.0
# A period has one clock, and no gap that a report would show.
_MOST_DRIFT_S, _LONGEST_GAP_S = 0.1, 1.0
_FALSE_SHARE = 1e-5
# Further below the strongest channel there is only the window's leakage and rounding, not noise.
_DYNAMIC_RANGE = 1e-8


class _Period:
    """The sums of one tuning."""

    def __init__(self, first: Spectra) -> None:
        self.tuning, self.start_s, self.epoch_s = first.tuning, first.start_s, first.epoch_s
        self.stop_s, self.observed_s = first.start_s, 0.0
        self._busy_s, self._energy = np.zeros(CHANNELS), np.zeros(CHANNELS)

    def add(self, spectra: Spectra) -> None:
        (rows, bins), rate_hz = spectra.power.shape, self.tuning.sample_rate_hz
        whole = rows - rows % _SLOT_ROWS
        resolution = Resolution(rate_hz, bins, round(2 * spectra.row_s * rate_hz / bins))
        usable = resolution.usable_bins(self.tuning)
        floor = _channels(spectra.floor[None, usable])
        for part, slot_rows in ((spectra.power[:whole], _SLOT_ROWS), (spectra.power[whole:], rows - whole)):
            if len(part):
                power = _channels(part.reshape(-1, slot_rows, bins).sum(axis=1)[:, usable]) / slot_rows
                margin = _margin(resolution.independent(slot_rows, max((usable.stop - usable.start) / CHANNELS, 1)))
                is_busy = power > margin * np.maximum(floor, power.max() * _DYNAMIC_RANGE)
                self._busy_s += is_busy.sum(axis=0) * (slot_rows * spectra.row_s)
                self._energy += power.sum(axis=0) * (slot_rows * spectra.row_s / resolution.bin_hz)
        self.observed_s += rows * spectra.row_s
        self.stop_s = spectra.start_s + rows * spectra.row_s

    def record(self) -> Occupancy:
        return Occupancy(
            start_s=float(self.start_s),
            stop_s=float(self.stop_s),
            observed_s=float(self.observed_s),
            **_span(self.tuning),
            epoch_s=self.epoch_s,
            busy=np.rint(self._busy_s / self.observed_s * 65535).astype("<u2").tobytes(),
            level=pack_rows(self._energy / self.observed_s),
        )


class Meter:
    """Judges each channel in slots of four spectrum rows, about 2 ms, and hands over each period as it ends.

    Without a `period_s`, periods start at 0.1 s and lengthen with the run, so that a short run has detail too. A scan
    has one open for each hop. The more hops, the longer they grow, so that its history fills no faster for them.
    """

    def __init__(self, on_period: Callable[[Occupancy], None], period_s: float | None = None) -> None:
        self._on_period, self._period_s = on_period, period_s
        self._periods: dict[Tuning, _Period] = {}
        self._total_s = 0.0
        self._scan_began_s: float | None = None

    def add(self, spectra: Spectra) -> None:
        if not len(spectra.power):
            return
        hops, period = spectra.hops if isinstance(spectra, HopSpectra) else 0, self._periods.get(spectra.tuning)
        if bool(hops) != (self._scan_began_s is not None) or (period is None and len(self._periods) >= hops):
            self.flush()
            period, self._scan_began_s = None, spectra.start_s if hops else None
        if period and self._is_over(period, spectra, hops):
            self._on_period(period.record())
            period = None
        period = self._periods[spectra.tuning] = period or _Period(spectra)
        period.add(spectra)
        self._total_s += len(spectra.power) * spectra.row_s

    def flush(self) -> None:
        periods, self._periods = self._periods, {}
        for period in periods.values():
            self._on_period(period.record())

    def _is_over(self, period: _Period, spectra: Spectra, hops: int) -> bool:
        if self._scan_began_s is not None:
            longest_s = min(max(_PERIOD_PER_HOP_S * hops, LONGEST_PERIOD_S), _LONGEST_SCAN_PERIOD_S)
            period_s = min(max((spectra.start_s - self._scan_began_s) / 10, 1.0), longest_s)
        elif spectra.start_s >= period.stop_s + _LONGEST_GAP_S:
            return True
        else:
            period_s = min(max(self._total_s / 60, 0.1), LONGEST_PERIOD_S)
        is_redated = abs((spectra.epoch_s or 0) - (period.epoch_s or 0)) >= _MOST_DRIFT_S
        return is_redated or spectra.start_s >= period.start_s + (self._period_s or period_s)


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
