"""Reduces the engine's spectra to what a screen can show, keeping every peak."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from monitor.detect.spectra import Spectra
from monitor.scan.sweep import Sweep
from monitor.schema.frames import Picture, pack_rows, pack_trace

ROW_S = 0.004
FRAME_S = 0.025
"""The least clock time that a frame covers."""


@dataclass(frozen=True)
class Reduced:
    picture: Picture
    floor: bytes
    gap: bool


class Framer:
    """Gathers spectra into pictures. At `speed` times real time, rows and pictures cover that much more stream.

    Of a `one_sided` stream, the empty negative half is left out.
    """

    def __init__(self) -> None:
        self.speed = 1.0
        self._held: list[Spectra] = []

    def add(self, spectra: Spectra) -> list[Reduced]:
        if not len(spectra.power):
            return []
        done = self.flush() if spectra.gap else []
        self._held.append(spectra)
        if _stop_s(spectra) - self._held[0].start_s >= FRAME_S * self.speed:
            done += self.flush()
        return done

    def flush(self) -> list[Reduced]:
        if not self._held:
            return []
        held, self._held = self._held, []
        first = held[0]
        power = first.power if len(held) == 1 else np.concatenate([spectra.power for spectra in held])
        count, bins = power.shape
        bin_hz = first.tuning.sample_rate_hz / bins
        skipped = bins // 2 if first.tuning.one_sided else 0
        power = power[:, skipped:]
        rows = peak_rows(power, math.ceil(count * first.row_s / (ROW_S * self.speed))) / bin_hz
        picture = Picture(
            start_s=float(first.start_s),
            row_s=float(count * first.row_s / len(rows)),
            center_hz=first.tuning.center_hz,
            low_offset_hz=(skipped - (bins + 1) / 2) * bin_hz,
            bin_hz=bin_hz,
            bins=bins - skipped,
            rows=pack_rows(rows),
            mean=pack_trace(power.mean(axis=0) / bin_hz),
            peak=pack_trace(rows.max(axis=0)),
        )
        return [Reduced(picture, pack_trace(held[-1].floor[skipped:] / bin_hz), bool(first.gap))]


def reduce_sweep(sweep: Sweep) -> Reduced:
    """One visit of a scan, as one row."""
    peak = sweep.peak / sweep.bin_hz
    picture = Picture(
        start_s=sweep.start_s,
        row_s=sweep.duration_s,
        center_hz=sweep.tuning.center_hz,
        low_offset_hz=sweep.low_hz - (sweep.tuning.center_hz or 0.0),
        bin_hz=sweep.bin_hz,
        bins=len(peak),
        rows=pack_rows(peak),
        mean=pack_trace(sweep.mean / sweep.bin_hz),
        peak=pack_trace(peak),
    )
    return Reduced(picture, pack_trace(sweep.floor / sweep.bin_hz), gap=True)


def peak_rows(power: NDArray[np.float32], rows: int) -> NDArray[np.float32]:
    """At most `rows` rows, each the maximum of a nearly equal share of the input's."""
    if rows >= len(power):
        return power
    edges = np.linspace(0, len(power), max(rows, 1) + 1).round().astype(int)
    return np.stack([power[first:stop].max(axis=0) for first, stop in pairwise(edges)])


def _stop_s(spectra: Spectra) -> float:
    return spectra.start_s + len(spectra.power) * spectra.row_s
