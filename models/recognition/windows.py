"""HAFRNet's input: one 1024-sample window of I and Q, beside traces at three time scales.

A sweep or a hop slower than one window looks like a tone in it. Each trace is averaged down to 1024 points, and
gives the amplitude, the frequency and the frequency's slope: over the window, over a twelfth of the cut-out, and
over all of it.
"""

import numpy as np

from models.core.arrays import IQ, Array
from models.dsp.cutout import WINDOW_SAMPLES
from models.dsp.kernels import traces

CHANNELS = 11
# The channels that change sign when the spectrum is mirrored.
ODD_CHANNELS = (1, 3, 4, 6, 7, 9, 10)

MOST_WINDOWS = 3

_MIDDLE_SHARE = 1 / 12


def window_count(samples: int) -> int:
    """The traces of one window cover a short cut-out finely enough."""
    return MOST_WINDOWS if samples > 6 * WINDOW_SAMPLES else 1


def _around(middle: int, count: int, whole: int) -> tuple[int, int]:
    """The first of at most `count` around the middle, and how many they are."""
    return max(0, min(middle - count // 2, whole - count)), min(count, whole)


def windows(samples: IQ, count: int = 1) -> Array:
    """float32 [count, CHANNELS, 1024], spread evenly over the cut-out's energy. A short one is padded with zeros."""
    samples, steps = np.require(samples, np.complex64, ["C", "W"]), len(samples) - 1
    middles = traces.energy_middles(samples, count).tolist()
    lengths = WINDOW_SAMPLES, max(2 * WINDOW_SAMPLES, int(steps * _MIDDLE_SHARE))
    spans = [*(_around(middle, length, steps) for length in lengths for middle in middles), (0, steps)]
    turns = np.empty((len(spans), 4, min(steps, WINDOW_SAMPLES)), np.float32)
    for span, row in zip(spans, turns, strict=True):
        traces.pool_turns(samples, *span, row)
    found = traces.traces(turns, np.arctan2(turns[:, 1::2], turns[:, ::2]))
    found[:, 2] = found[:, 3] * np.tanh(found[:, 2])
    out = np.zeros((count, CHANNELS, WINDOW_SAMPLES), np.float32)
    for middle, window in zip(middles, out, strict=True):
        raw = samples[_around(middle, WINDOW_SAMPLES, len(samples))[0] :][:WINDOW_SAMPLES]
        raw = raw * (float(np.vdot(raw, raw).real) / len(raw) + 1e-12) ** -0.5
        window[0, : len(raw)], window[1, : len(raw)] = raw.real, raw.imag
    rest = out[:, 2:, : found.shape[2]]
    rest[:, :3], rest[:, 3:6], rest[:, 6:] = found[:count, :3], found[count:-1, :3], found[-1, :3]
    return out.clip(-4, 4, out=out)
