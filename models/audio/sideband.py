"""Finds the suppressed carrier of SSB speech.

A voiced sound has lines at fc + k f0. So at the lag T = 1 / f0, where its autocorrelation is largest, that has the
phase 2 pi fc T. One sound leaves fc open by multiples of f0. Since the pitch varies, many agree only on the true fc.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from models.core.arrays import IQ, Array

_FRAME_S, _HOP_S = 0.04, 0.01
_PITCH_HZ = (70.0, 330.0)
_LAG_STEP_S = 1e-5
_VOICED, _VOICED_SIGMAS = 0.25, 2.2
"""A frame counts if its normalised autocorrelation at the pitch period is this large, and this far above noise."""
_LEAST_FRAMES = 12
_FIT_SIGMAS = 3.5
_LEAST_LEAD = 1.15
"""How much better the carrier must fit than any frequency over `_SAME_HZ` from it. A monotone fits many equally."""
_SAME_HZ = 60.0


def find_carrier(samples: IQ, rate_hz: float, band_hz: tuple[float, float], candidates_hz: Array) -> float | None:
    """The candidate on which the harmonics of the voice in `band_hz` line up. None where they do not."""
    lags_s, phasors = _pitch_peaks(samples, rate_hz, band_hz)
    if len(lags_s) < _LEAST_FRAMES:
        return None
    fits = (np.exp(-2j * np.pi * np.outer(candidates_hz, lags_s)) @ phasors).real / np.abs(phasors).sum()
    best = int(fits.argmax())
    rival = fits[np.abs(candidates_hz - candidates_hz[best]) > _SAME_HZ].max(initial=0)
    needed = max(_FIT_SIGMAS / np.sqrt(len(lags_s)), _LEAST_LEAD * rival)
    return float(candidates_hz[best]) if fits[best] > needed else None


def _pitch_peaks(samples: IQ, rate_hz: float, band_hz: tuple[float, float]) -> tuple[Array, Array]:
    """Each voiced frame's pitch period, and its normalised autocorrelation there."""
    length = round(_FRAME_S * rate_hz)
    if not _LEAST_FRAMES <= length <= len(samples):
        return np.empty(0), np.empty(0)
    frames = sliding_window_view(samples, length)[:: max(round(_HOP_S * rate_hz), 1)]
    size = fft.next_fast_len(2 * length)
    frequencies_hz = fft.fftfreq(size, 1 / rate_hz)
    inside = (frequencies_hz >= band_hz[0]) & (frequencies_hz <= band_hz[1])
    # The size in place of the power evens out the formants, which sharpens the peak.
    sizes = np.abs(fft.fft(frames * np.hanning(length).astype(np.float32), size))[:, inside]
    lags_s = np.arange(1 / _PITCH_HZ[1], 1 / _PITCH_HZ[0], _LAG_STEP_S)
    steering = np.exp(2j * np.pi * np.outer(frequencies_hz[inside], lags_s)).astype(np.complex64)
    correlation = sizes @ steering / np.maximum(sizes.sum(axis=1, keepdims=True), 1e-30)
    peaks = np.abs(correlation).argmax(axis=1)
    found = correlation[np.arange(len(peaks)), peaks]
    least = max(_VOICED, _VOICED_SIGMAS / np.sqrt(max((band_hz[1] - band_hz[0]) * _FRAME_S, 1)))
    is_voiced = (np.abs(found) > least) & (peaks > 0) & (peaks < len(lags_s) - 1)
    return lags_s[peaks[is_voiced]], found[is_voiced]
