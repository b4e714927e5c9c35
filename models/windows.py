"""HAFRNet's input: one 1024-sample window of I and Q, beside traces at three time scales.

A sweep or a hop slower than one window looks like a tone in it. Each trace is averaged down to 1024 points, and
gives the amplitude, the frequency and the frequency's slope: over the window, over a twelfth of the cut-out, and
over all of it.
"""

import numpy as np
from scipy import ndimage

from models.arrays import IQ, Array
from models.cutout import WINDOW_SAMPLES

CHANNELS = 11
# The channels that change sign when the spectrum is mirrored.
ODD_CHANNELS = (1, 3, 4, 6, 7, 9, 10)

_MIDDLE_SHARE = 1 / 12
SLOPE_POINTS = 5


def _traces(step: Array) -> list[Array]:
    """From the products of each sample with the conjugate of the one before."""
    if len(step) > WINDOW_SAMPLES:
        starts = np.linspace(0, len(step), WINDOW_SAMPLES, endpoint=False).astype(np.intp)
        step = np.add.reduceat(step, starts) / np.diff(starts, append=len(step)).astype(np.float32)
    size = np.abs(step)
    amplitude = np.sqrt(size / (size.mean() + 1e-12))
    trust = np.minimum(amplitude, 1)
    smoothed = ndimage.uniform_filter1d(step, SLOPE_POINTS)
    slope = np.angle(np.roll(smoothed, -2) * np.roll(smoothed, 2).conj())
    usual = np.abs(slope) @ size / (size.sum() + 1e-12) + 1e-6
    return [2 * amplitude - 1.5, 1.5 * trust * np.angle(step), 2 * trust * np.tanh(slope / (1.5 * usual))]


def _around(x: IQ, middle: int, count: int) -> IQ:
    first = int(np.clip(middle - count // 2, 0, max(0, len(x) - count)))
    return x[first : first + count]


def windows(samples: IQ, count: int = 1) -> Array:
    """float32 [count, CHANNELS, 1024], spread evenly over the cut-out's energy. A short one is padded with zeros."""
    energy = np.cumsum(samples.real**2 + samples.imag**2, dtype=np.float64)
    step = samples[1:] * samples[:-1].conj()
    whole = _traces(step)
    out = np.zeros((count, CHANNELS, WINDOW_SAMPLES), np.float32)
    for window, middle in zip(out, np.searchsorted(energy, (np.arange(count) + 0.5) / count * energy[-1]), strict=True):
        raw = _around(samples, middle, WINDOW_SAMPLES)
        raw = raw / np.sqrt(np.mean(np.abs(raw) ** 2) + 1e-12)
        near = _traces(_around(step, middle, WINDOW_SAMPLES))
        far = _traces(_around(step, middle, max(2 * WINDOW_SAMPLES, int(len(step) * _MIDDLE_SHARE))))
        for channel, series in zip(window, (raw.real, raw.imag, *near, *far, *whole), strict=True):
            channel[: len(series)] = series
    return np.clip(out, -4, 4)
