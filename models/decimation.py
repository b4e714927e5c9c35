"""Keeping one sample in many, filtered around a band so that nothing folds onto it."""

from collections.abc import Callable

import numpy as np

from models.arrays import IQ

# Over this share of the new rate the filter is flat to 0.02 dB, and what folds in is over 70 dB down.
CLEAN_SHARE = 0.4

_TAPS_PER_OUTPUT = 8
_KAISER_BETA = 7.4
_PIECE_SAMPLES = 1 << 16


def margin(factor: int) -> int:
    """The input sample that the first output stands for."""
    return _TAPS_PER_OUTPUT * factor // 2


def decimate(read: Callable[[int, int], IQ], start: int, stop: int, center: float, factor: int) -> IQ:
    """The band keeps its frequency, `center` cycles per input sample, and so appears at an alias of it.

    Args:
        read: Gives the contiguous samples of a range. It is asked for pieces that fit the cache.
    """
    along = np.arange(_TAPS_PER_OUTPUT * factor) - margin(factor)
    low_pass = np.sinc(along / factor) * np.kaiser(len(along) + 1, _KAISER_BETA)[:-1] / factor
    taps = (low_pass * np.exp(-2j * np.pi * center * along)).reshape(_TAPS_PER_OUTPUT, factor).T
    # As a real matrix, since one row of its 16 columns fills a vector register.
    matrix = (
        np.stack((taps, 1j * taps), axis=1).astype(np.complex64, order="C").view(np.float32).reshape(2 * factor, -1)
    )
    rows_per_piece = _PIECE_SAMPLES // max(factor, _TAPS_PER_OUTPUT) + 1
    rows = (stop - start) // factor
    out = np.zeros(rows + _TAPS_PER_OUTPUT - 1, np.complex64)
    for first in range(0, rows, rows_per_piece):
        piece = read(start + first * factor, start + min(rows, first + rows_per_piece) * factor)
        parts = (piece.view(np.float32).reshape(-1, 2 * factor) @ matrix).view(np.complex64)
        for delay, part in enumerate(parts.T[::-1]):
            out[first + delay : first + delay + len(part)] += part
    return out[_TAPS_PER_OUTPUT - 1 : rows]
