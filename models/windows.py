"""HAFRNet's input: one 1024-sample window of I and Q, beside three traces at longer time scales.

A sweep or a hop slower than one window looks like a tone in it. Each trace is the product of each sample with
the conjugate of the one before, averaged down to 1024 points: its size is the power and its angle the frequency.
"""

import numpy as np

from models.arrays import IQ, Array
from models.cutout import WINDOW_SAMPLES

CHANNELS = 8
_MIDDLE_SHARE = 1 / 12


def _trace(step: Array) -> Array:
    """Averaged down to one window. The square root keeps short, strong pulses in range."""
    if len(step) > WINDOW_SAMPLES:
        starts = np.linspace(0, len(step), WINDOW_SAMPLES, endpoint=False).astype(np.intp)
        step = np.add.reduceat(step, starts) / np.diff(starts, append=len(step)).astype(np.float32)
    size = np.abs(step)
    return step / np.sqrt((size + 1e-12) * (size.mean() + 1e-12))


def _around(x: IQ, middle: int, count: int) -> IQ:
    first = int(np.clip(middle - count // 2, 0, max(0, len(x) - count)))
    return x[first : first + count]


def windows(samples: IQ, count: int = 1) -> Array:
    """float32 [count, CHANNELS, 1024], spread evenly over the cut-out's energy. A short one is padded with zeros."""
    energy = np.cumsum(samples.real**2 + samples.imag**2, dtype=np.float64)
    step = samples[1:] * samples[:-1].conj()
    whole = _trace(step)
    out = np.zeros((count, CHANNELS, WINDOW_SAMPLES), np.float32)
    for window, middle in zip(out, np.searchsorted(energy, (np.arange(count) + 0.5) / count * energy[-1]), strict=True):
        raw = _around(samples, middle, WINDOW_SAMPLES)
        series = (
            raw / np.sqrt(np.mean(np.abs(raw) ** 2) + 1e-12),
            _trace(_around(step, middle, WINDOW_SAMPLES)),
            _trace(_around(step, middle, max(2 * WINDOW_SAMPLES, int(len(step) * _MIDDLE_SHARE)))),
            whole,
        )
        for row, z in enumerate(series):
            window[2 * row, : len(z)], window[2 * row + 1, : len(z)] = z.real, z.imag
    return np.clip(out, -4, 4)
