"""HAFRNet's input: one 1024-sample window of I and Q, beside traces at three time scales.

A sweep or a hop slower than one window looks like a tone in it. Each trace is averaged down to 1024 points, and
gives the amplitude, the frequency and the frequency's slope: over the window, over a twelfth of the cut-out, and
over all of it.
"""

import numpy as np
from scipy import ndimage

from models.core.arrays import IQ, Array
from models.dsp.cutout import WINDOW_SAMPLES

CHANNELS = 11
# The channels that change sign when the spectrum is mirrored.
ODD_CHANNELS = (1, 3, 4, 6, 7, 9, 10)

MOST_WINDOWS = 3

_MIDDLE_SHARE = 1 / 12
SLOPE_POINTS = 5


def window_count(samples: int) -> int:
    """The traces of one window cover a short cut-out finely enough."""
    return MOST_WINDOWS if samples > 6 * WINDOW_SAMPLES else 1


def _pooled(step: Array) -> Array:
    """Averaged down to a window's length, along the last axis."""
    count = step.shape[-1]
    if count <= WINDOW_SAMPLES:
        return step
    starts = (np.arange(WINDOW_SAMPLES + 1) * (count / WINDOW_SAMPLES)).astype(np.intp)
    return np.add.reduceat(step, starts[:-1], axis=-1) / (starts[1:] - starts[:-1]).astype(np.float32)


def _traces(step: Array) -> Array:
    """[rows, 3, points], from rows of the products of each sample with the conjugate of the one before."""
    size = np.abs(step)
    amplitude = np.sqrt(size / (size.mean(axis=1, keepdims=True) + 1e-12))
    trust = np.minimum(amplitude, 1)
    smoothed = ndimage.uniform_filter1d(step, SLOPE_POINTS)
    slope = np.angle(np.roll(smoothed, -2, 1) * np.roll(smoothed, 2, 1).conj())
    usual = (np.vecdot(np.abs(slope), size) / (size.sum(axis=1) + 1e-12) + 1e-6)[:, None]
    return np.stack((2 * amplitude - 1.5, 1.5 * trust * np.angle(step), 2 * trust * np.tanh(slope / (1.5 * usual))), 1)


def _around(x: IQ, middles: list[int], count: int) -> IQ:
    return np.array([x[max(0, min(middle - count // 2, len(x) - count)) :][:count] for middle in middles])


def windows(samples: IQ, count: int = 1) -> Array:
    """float32 [count, CHANNELS, 1024], spread evenly over the cut-out's energy. A short one is padded with zeros."""
    energy = np.cumsum(samples.real**2 + samples.imag**2, dtype=np.float64)
    middles = np.searchsorted(energy, (np.arange(count) + 0.5) / count * energy[-1]).tolist()
    raw = _around(samples, middles, WINDOW_SAMPLES)
    raw = raw / np.sqrt(np.mean(np.abs(raw) ** 2, axis=1, keepdims=True) + 1e-12)
    step = samples[1:] * samples[:-1].conj()
    far = _around(step, middles, max(2 * WINDOW_SAMPLES, int(len(step) * _MIDDLE_SHARE)))
    traces = _traces(np.concatenate((_around(step, middles, WINDOW_SAMPLES), _pooled(far), _pooled(step[None]))))
    out = np.zeros((count, CHANNELS, WINDOW_SAMPLES), np.float32)
    out[:, 0, : raw.shape[1]], out[:, 1, : raw.shape[1]] = raw.real, raw.imag
    rest = out[:, 2:, : traces.shape[2]]
    rest[:, :3], rest[:, 3:6], rest[:, 6:] = traces[:count], traces[count:-1], traces[-1]
    return np.clip(out, -4, 4)
