"""The stages of a receiver. Each keeps what it needs of earlier samples, so that pieces join without a seam."""

import math
from collections import deque
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from models.core.arrays import IQ, Array
from models.dsp import decimation

_STOP_DB = 70
_RESAMPLER_TAPS, _RESAMPLER_PHASES = 16, 1024


class Downconverter:
    """Brings `offset_hz` to zero, and lowers the rate as far as leaves `width_hz` around it clean. It has no delay."""

    def __init__(self, rate_hz: float, offset_hz: float, width_hz: float) -> None:
        self._factor = max(int(decimation.CLEAN_SHARE * rate_hz / width_hz), 1)
        self.rate_hz = rate_hz / self._factor
        self._center = offset_hz / rate_hz
        self._held = np.zeros(decimation.margin(self._factor), np.complex64)
        self._count = 0

    def feed(self, samples: IQ) -> IQ:
        kept = self._decimate(samples) if self._factor > 1 else samples
        cycles = (self._count + np.arange(len(kept))) * (self._center * self._factor % 1)
        self._count += len(kept)
        return kept * phasor(-cycles)

    def _decimate(self, samples: IQ) -> IQ:
        held, total = self._held, len(self._held) + len(samples)

        def read(start: int, stop: int) -> IQ:
            new = samples[max(start - len(held), 0) : max(stop - len(held), 0)]
            return new if start >= len(held) else np.concatenate((held[start:stop], new))

        kept = decimation.decimate(read, 0, total, self._center, self._factor)
        self._held = read(len(kept) * self._factor, total).copy()
        return kept


class Fir:
    """A filter by overlap-save, for frames of up to `frame` samples. It starts as if it had long been fed `level`."""

    def __init__(self, taps: Array, frame: int, level: float = 0.0) -> None:
        self._held = np.full(len(taps) - 1, level, np.complex64)
        self._response = fft.fft(taps, fft.next_fast_len(frame + len(taps) - 1)).astype(np.complex64)

    def feed(self, frame: Array) -> IQ:
        joined = np.concatenate((self._held, frame), dtype=np.complex64)
        self._held = joined[len(frame) :]
        return fft.ifft(fft.fft(joined, len(self._response)) * self._response)[len(self._held) : len(joined)]


class LowPass(Fir):
    """Kaiser's design, with linear phase. It passes everything where the rate leaves it nothing to stop."""

    def __init__(self, rate_hz: float, pass_hz: float, stop_hz: float, frame: int) -> None:
        cutoff, skirt = (pass_hz + stop_hz) / 2 / rate_hz, (stop_hz - pass_hz) / rate_hz
        half = math.ceil((_STOP_DB - 7.95) / (14.36 * skirt) / 2) if cutoff < 0.5 else 0
        taps = np.sinc(2 * cutoff * np.arange(-half, half + 1)) * np.kaiser(2 * half + 1, 0.1102 * (_STOP_DB - 8.7))
        super().__init__(taps / taps.sum(), frame)
        self.delay_s = half / rate_hz


class Resampler:
    """Any rate to any other, with no delay. The input must lie within 0.38 of its rate, and fit the new one."""

    def __init__(self, rate_hz: float, new_rate_hz: float) -> None:
        self._step = rate_hz / new_rate_hz
        self._held = np.zeros(_RESAMPLER_TAPS // 2 - 1, np.complex64)
        self._used = self._made = 0

    def feed(self, samples: IQ) -> IQ:
        joined = np.concatenate((self._held, samples))
        windows = len(joined) - _RESAMPLER_TAPS + 1
        if windows <= 0:
            self._held = joined
            return joined[:0]
        places = np.arange(self._made, math.ceil((self._used + windows) / self._step) + 1) * self._step - self._used
        places = places[places < windows]
        whole = places.astype(np.intp)
        taps = _interpolators()[np.rint((places - whole) * _RESAMPLER_PHASES).astype(np.intp)]
        self._held, self._used, self._made = joined[windows:], self._used + windows, self._made + len(places)
        return np.vecdot(taps, sliding_window_view(joined, _RESAMPLER_TAPS)[whole])


class Agc:
    """Holds the peaks of the sound at `TARGET`. It waits before it raises the gain, so that pauses stay quiet."""

    TARGET, _CEILING = 0.5, 0.95
    _HANG_S, _RECOVERY_DB_PER_S = 0.6, 10.0

    def __init__(self, expected_peak: float, least_peak: float, frame_s: float) -> None:
        """Peaks under `least_peak` get no more gain than it does."""
        self._peak, self._least_peak = expected_peak, least_peak
        self._recent = deque([expected_peak], maxlen=max(round(self._HANG_S / frame_s), 1))
        self._decay = 10 ** (-self._RECOVERY_DB_PER_S * frame_s / 20)

    def feed(self, frame: Array, as_if: float = 0.0) -> Array:
        """The frame counts as having a peak of at least `as_if`."""
        self._recent.append(peak := max(float(np.abs(frame).max(initial=0)), as_if))
        before = max(self._peak, peak * self.TARGET / self._CEILING)
        self._peak = max(*self._recent, self._peak * self._decay, self._least_peak)
        return frame * np.linspace(self.TARGET / before, self.TARGET / self._peak, len(frame))


def phasor(cycles: Array) -> IQ:
    """exp(2 pi j cycles). Whole cycles are taken off first, so that single precision is enough."""
    angle = (cycles - np.rint(cycles)).astype(np.float32) * np.float32(2 * np.pi)
    out = np.empty(len(angle), np.complex64)
    out.real, out.imag = np.cos(angle), np.sin(angle)
    return out


@cache
def _interpolators() -> IQ:
    """Windowed sincs [fraction of a sample, tap]."""
    half = _RESAMPLER_TAPS // 2
    along = np.arange(1 - half, half + 1) - np.linspace(0, 1, _RESAMPLER_PHASES + 1)[:, None]
    taps = np.sinc(along) * np.i0(6 * np.sqrt(1 - (along / half) ** 2))
    return (taps / taps.sum(axis=1, keepdims=True)).astype(np.complex64)
