"""FFTs, several times as fast as scipy's, which vectorises only across a batch."""

import math
from bisect import bisect_left, bisect_right
from functools import lru_cache

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array
from models.dsp.kernels import fourier

_LEAST_SAMPLES, _MOST_SAMPLES = 1 << 13, fourier.SIZES[-1]
_NEAR_SHARE = 0.015


def fast_size(count: int) -> int:
    """The length to pad to, where any will do."""
    is_long = _LEAST_SAMPLES <= count <= _MOST_SAMPLES
    return fourier.SIZES[bisect_left(fourier.SIZES, count)] if is_long else fft.next_fast_len(count)


def size_within(count: int) -> int:
    """The length to cut down to, where any will do."""
    is_long = _LEAST_SAMPLES <= count <= _MOST_SAMPLES
    return fourier.SIZES[bisect_right(fourier.SIZES, count) - 1] if is_long else fft.prev_fast_len(count)


def size_near(count: int) -> int:
    """A length that transforms quickly, and is within about 1.5% of this one."""
    at = bisect_left(fourier.SIZES, count)
    nearest = min(fourier.SIZES[max(0, at - 1) : at + 1], key=lambda size: abs(size - count))
    return nearest if abs(nearest - count) < _NEAR_SHARE * count else fft.next_fast_len(count)


def row_ffts(rows: Array) -> IQ:
    """As `scipy.fft.fft` along the last axis."""
    return fourier.transform_rows(rows) if fourier.has_kernel(rows) else fft.fft(rows)


@lru_cache(maxsize=16)
def _twiddles(size: int) -> IQ:
    rows = next(rows for rows in range(math.isqrt(size), 0, -1) if size % rows == 0)
    angle = np.outer(np.arange(size // rows, dtype=np.float32), np.arange(rows, dtype=np.float32))
    angle *= np.float32(-2 * np.pi / size)
    table = np.empty(angle.shape, np.complex64)
    table.real, table.imag = np.cos(angle), np.sin(angle)
    return table


def long_fft(x: Array, size: int | None = None) -> IQ:
    """As `scipy.fft.fft` of one series, padded to `size`. A size with no kernel is two batches of short ones."""
    size = size or len(x)
    x = x[:size] if len(x) >= size else np.concatenate((x, np.zeros(size - len(x), x.dtype)))
    if fourier.has_kernel(x) or not _LEAST_SAMPLES <= size <= _MOST_SAMPLES:
        return row_ffts(x)
    twiddles = _twiddles(size)
    halfway = fft.fft(x.reshape(twiddles.shape[::-1]).T, axis=1)
    halfway *= twiddles
    return fft.fft(halfway, axis=0, overwrite_x=True).ravel()


def long_ifft(spectrum: Array) -> IQ:
    """As `scipy.fft.ifft` of one series."""
    return long_fft(spectrum.conj()).conj() * np.float32(1 / len(spectrum))
