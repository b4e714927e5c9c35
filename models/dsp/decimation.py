"""Keeping one sample in many, filtered around a band so that nothing folds onto it."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from models.core.arrays import IQ, Array
from models.dsp.kernels.polyphase import OUTPUTS_PER_VECTOR, filtered
from models.dsp.kernels.vectors import aligned

# Over this share of the new rate the filter is flat to 0.02 dB, and what folds in is over 70 dB down.
CLEAN_SHARE = 0.4

_TAPS_PER_OUTPUT = OUTPUTS_PER_VECTOR
_KAISER_BETA = 7.4
_PIECE_SAMPLES = 1 << 16


def margin(factor: int) -> int:
    """The input sample that the first output stands for."""
    return _TAPS_PER_OUTPUT * factor // 2


@lru_cache(maxsize=64)
def _low_pass(factor: int) -> Array:
    along = np.arange(_TAPS_PER_OUTPUT * factor) - margin(factor)
    return np.sinc(along / factor) * np.kaiser(len(along) + 1, _KAISER_BETA)[:-1] / factor


def decimate(read: Callable[[int, int], IQ], start: int, stop: int, center: float, factor: int) -> IQ:
    """The band keeps its frequency, `center` cycles per input sample, and so appears at an alias of it.

    Args:
        read: Gives the contiguous samples of a range. It is asked for short pieces, so that few need a copy.
    """
    along = np.arange(_TAPS_PER_OUTPUT * factor) - margin(factor)
    mirrored = (_low_pass(factor) * np.exp(2j * np.pi * center * along)).reshape(factor, 1, -1)
    taps = aligned(np.concatenate((mirrored, 1j * mirrored), axis=1).view(np.float64))
    count = max(0, (stop - start) // factor - _TAPS_PER_OUTPUT + 1)
    out = np.empty((-(-count // OUTPUTS_PER_VECTOR), OUTPUTS_PER_VECTOR), np.complex64)
    vectors_per_piece = _PIECE_SAMPLES // factor // OUTPUTS_PER_VECTOR + 1
    for vector in range(0, len(out), vectors_per_piece):
        part = out[vector : vector + vectors_per_piece]
        first, length = start + vector * OUTPUTS_PER_VECTOR * factor, (part.size + _TAPS_PER_OUTPUT - 1) * factor
        piece = np.ascontiguousarray(read(first, min(first + length, stop)), np.complex64)
        if len(piece) < length:
            piece = np.concatenate((piece, np.zeros(length - len(piece), np.complex64)))
        filtered()(piece, taps, part, len(part), factor)
    return out.ravel()[:count]
