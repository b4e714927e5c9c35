"""Samples to rows of power spectra."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from models.core.arrays import IQ, Array
from monitor.core.stream import Tuning

_BIN_HZ = 1000
_ROW_S = 0.0005
# From here on steps are longer: they cost the same at any length, and emissions are still announced within 100 ms.
_FAST_HZ = 10e6


@dataclass(frozen=True)
class Resolution:
    """Half-overlapping Hann frames are averaged into rows, which are searched a step at a time."""

    sample_rate_hz: float
    bins: int
    frames_per_row: int

    @classmethod
    def choose(cls, sample_rate_hz: float, samples: int | None = None) -> Self:
        """About 1 kHz by 0.5 ms. A stream that ends after `samples` gets coarser bins if it would have too few rows."""
        bins = int(np.clip(2 ** round(np.log2(sample_rate_hz / _BIN_HZ)), 512, 4096))
        frames_per_row = max(1, round(_ROW_S * sample_rate_hz / (bins / 2)))
        if samples is not None:
            while bins > 64 and samples < 16 * bins:
                bins //= 2
            frames_per_row = int(np.clip(samples // (32 * bins), 1, frames_per_row))
        return cls(sample_rate_hz, bins, frames_per_row)

    @cached_property
    def hop(self) -> int:
        return self.bins // 2

    @cached_property
    def row_samples(self) -> int:
        return self.hop * self.frames_per_row

    @cached_property
    def row_s(self) -> float:
        return self.row_samples / self.sample_rate_hz

    @cached_property
    def bin_hz(self) -> float:
        return self.sample_rate_hz / self.bins

    @property
    def rows_per_step(self) -> int:
        if self.sample_rate_hz >= _FAST_HZ:
            return 96
        return 64 if self.row_s < 0.00075 else 32

    def samples_for(self, rows: int) -> int:
        return rows * self.row_samples + self.hop

    def sample_at(self, row: int) -> int:
        """Where a row begins. Its first frame is centred half a hop later; row 0 also takes what lies before that."""
        return row * self.row_samples + self.hop // 2 if row else 0

    def usable_bins(self, tuning: Tuning) -> slice:
        """Those that the receiver passes, in whole groups of 32 so that they divide evenly."""
        low_hz, high_hz = tuning.offsets_hz
        middle, each_side = self.bins // 2, 32 if tuning.one_sided else 16
        below, above = (each_side * round(hz / self.bin_hz / each_side) for hz in (-low_hz, high_hz))
        return slice(middle - (max(below, each_side) if low_hz else 0), middle + max(above, each_side))

    def rows_in(self, seconds: float) -> int:
        return round(seconds / self.row_s)

    def independent(self, rows: float, bins: float) -> float:
        """How many independent noise powers a cell averages. Hann bins and overlapping frames are correlated."""
        frames = rows * self.frames_per_row
        return frames / (1.056 - 0.056 / frames) * bins / (1.944 - min(1 / bins, 0.944))


@dataclass(frozen=True)
class Spectra:
    """One step's rows.

    Attributes:
        power: float32 [rows, bins], lowest frequency first. The bins of a band sum to its power; 1 is 0 dBFS.
        gap: These rows do not continue the ones before.
    """

    power: Array
    start_s: float
    row_s: float
    tuning: Tuning
    gap: bool
    floor: Array
    epoch_s: float | None = None


@dataclass(frozen=True)
class SpectrogramBlock:
    """One step's rows, with what every track wants to know of them. No row exceeds `peak`."""

    power: Array
    peak: Array
    first_row: int
    floor: Array
    resolution: Resolution

    @cached_property
    def mean(self) -> Array:
        return np.full(len(self.power), 1 / len(self.power), np.float32) @ self.power

    @cached_property
    def surplus(self) -> Array:
        return self.mean - self.floor

    @property
    def stop_row(self) -> int:
        return self.first_row + len(self.power)

    def mean_of(self, rows: Array) -> Array:
        if len(rows) == len(self.power):
            return self.mean
        weights = np.zeros(len(self.power), np.float32)
        weights[rows] = 1 / len(rows)
        return weights @ self.power


@lru_cache(maxsize=8)
def _window(bins: int) -> Array:
    """Hann, scaled so that bins sum to power. Its alternating sign puts the lowest frequency first."""
    from models.dsp.kernels.vectors import aligned

    window = np.hanning(bins + 1)[:-1]
    return aligned(window / np.sqrt(bins * (window**2).sum()) * (-1) ** np.arange(bins))


def power_rows(samples: IQ, resolution: Resolution, device: str = "cpu") -> Array:
    """As many whole rows as `samples` hold, which must be one or more."""
    return rows_of_runs([samples], resolution, device)


def rows_of_runs(runs: Sequence[IQ], resolution: Resolution, device: str) -> Array:
    """Each run holds whole rows, and the next begins with its last hop."""
    from models.dsp.kernels.spectrogram import LEAST_BINS, fused_rows

    if device == "cpu":
        rows = fused_rows if resolution.bins >= LEAST_BINS else _short_rows
        return rows(runs, _window(resolution.bins), resolution.frames_per_row)
    from models.dsp.device_spectrogram import device_rows

    return device_rows(runs, _window(resolution.bins), resolution.frames_per_row, device)


def _short_rows(runs: Sequence[IQ], window: Array, frames_per_row: int) -> Array:
    """For frames too short for the kernel."""
    from scipy import fft

    bins = len(window)
    samples = np.concatenate([runs[0], *(run[bins // 2 :] for run in runs[1:])])
    frames = np.lib.stride_tricks.sliding_window_view(samples, bins)[:: bins // 2]
    spectra = fft.fft(frames[: len(frames) // frames_per_row * frames_per_row] * window, overwrite_x=True)
    return np.square(np.abs(spectra)).reshape(-1, frames_per_row, bins).mean(axis=1)


def noise_ceiling(independent: float, deviations: float) -> float:
    """What a mean of noise powers, over their expectation, exceeds as rarely as a normal variable does `deviations`.

    Wilson and Hilferty's approximation to the gamma distribution.
    """
    return float((1 - 1 / (9 * independent) + deviations / (3 * math.sqrt(independent))) ** 3)
