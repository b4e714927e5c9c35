"""Which part of an emission's cut-out to show, so that a person sees its structure."""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from monitor.core.stream import Block
from monitor.display.detail import fitted_picture
from monitor.schema.frames import Picture

SHORTEST = 16

_SMOOTHING = 8
# In power: 9 dB under the level while on.
_ON_SHARE = 0.12
_PERIODS_SHOWN, _LEAST_SHOWN = 6, 256
_HOP = SHORTEST // 4
# Between one period's spectrogram and the next one's. Random data stays under 0.2.
_LEAST_CORRELATION = 0.4

Samples = NDArray[np.complex64]


def is_on(samples: Samples) -> NDArray[np.bool_]:
    """For each sample. The level while on is the mean power weighted by power, which long pauses hardly lower."""
    power = _smooth_power(samples)
    return np.asarray(power > _ON_SHARE * (power @ power) / max(power.sum(), 1e-30))


def stretch_on_signal(samples: Samples, count: int) -> tuple[int, int]:
    """The start and stop of so many samples where the signal is on, from just before it comes on if that is near."""
    count, weights = min(count, len(samples)), np.cumsum(_smooth_power(samples) ** 2)
    middle = int(np.searchsorted(weights, weights[-1] / 3))
    earliest = max(middle - count // 2, 0)
    pauses = np.flatnonzero(~is_on(samples)[earliest:middle])
    first = earliest + int(pauses[-1]) - count // 10 if len(pauses) else earliest
    first = min(max(first, 0), len(samples) - count)
    return first, first + count


def legible_stretch(samples: Samples) -> tuple[int, int]:
    """All of the samples or, of a sweep or a pulse train that repeats too often to be drawn, a few periods."""
    period = _period(samples)
    return stretch_on_signal(samples, max(_PERIODS_SHOWN * period, _LEAST_SHOWN)) if period else (0, len(samples))


def cutout_picture(cutout: Block, stretch: tuple[int, int], bins: int, rows: int) -> Picture | None:
    """Its whole band, for a view of so many pixels. None for fewer than `SHORTEST` samples."""
    middle_hz, half_hz = cutout.center_hz or 0.0, cutout.sample_rate_hz / 2
    return fitted_picture(cutout.part(*stretch), (middle_hz - half_hz, middle_hz + half_hz), bins, rows)


def _smooth_power(samples: Samples) -> NDArray[np.float64]:
    return np.convolve(np.abs(samples).astype(float) ** 2, np.ones(_SMOOTHING) / _SMOOTHING, "same")


def _period(samples: Samples) -> int | None:
    """In samples, from the autocorrelation of a coarse spectrogram. None unless it fits well over a view's worth."""
    if len(samples) < 2 * _LEAST_SHOWN:
        return None
    window = np.hanning(SHORTEST).astype(np.float32)
    sizes = np.abs(scipy.fft.fft(sliding_window_view(samples, SHORTEST)[::_HOP] * window)).T
    longest = sizes.shape[1] // (2 * _PERIODS_SHOWN)
    length = scipy.fft.next_fast_len(sizes.shape[1] + longest, real=True)
    spectra = scipy.fft.rfft(sizes - sizes.mean(axis=1, keepdims=True), length)
    correlation = scipy.fft.irfft((np.abs(spectra) ** 2).sum(axis=0), length)[:longest]
    # A period's peak follows a dip. Its multiples stand about as high, so the first one counts.
    dips = np.flatnonzero(correlation < _LEAST_CORRELATION / 2 * correlation[0])
    if not len(dips) or (highest := correlation[dips[0] :].max()) < _LEAST_CORRELATION * correlation[0]:
        return None
    return _HOP * int(dips[0] + np.argmax(correlation[dips[0] :] >= 0.8 * highest))
