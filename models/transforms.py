"""One long FFT as two batches of short ones, which takes half the time: scipy vectorises only across a batch."""

import math
from functools import lru_cache

import numpy as np
from scipy import fft

from models.arrays import IQ

_LEAST_SAMPLES, _MOST_SAMPLES = 1 << 13, 1 << 18


@lru_cache(maxsize=16)
def _twiddles(size: int) -> IQ:
    rows = next(rows for rows in range(math.isqrt(size), 0, -1) if size % rows == 0)
    angle = np.outer(np.arange(size // rows, dtype=np.float32), np.arange(rows, dtype=np.float32))
    angle *= np.float32(-2 * np.pi / size)
    table = np.empty(angle.shape, np.complex64)
    table.real, table.imag = np.cos(angle), np.sin(angle)
    return table


def long_fft(x: IQ, size: int | None = None) -> IQ:
    """As `scipy.fft.fft` of one series, padded to `size`."""
    size = size or len(x)
    if not _LEAST_SAMPLES <= size <= _MOST_SAMPLES:
        return fft.fft(x, size)
    if len(x) < size:
        x = np.concatenate((x, np.zeros(size - len(x), x.dtype)))
    twiddles = _twiddles(size)
    halfway = fft.fft(x[:size].reshape(twiddles.shape[::-1]).T, axis=1)
    halfway *= twiddles
    return fft.fft(halfway, axis=0, overwrite_x=True).ravel()
