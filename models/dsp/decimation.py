"""Keeping one sample in many, filtered around a band so that nothing folds onto it."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from models.core.arrays import IQ, Array
from models.dsp.kernels.vectors import LANES, Function, aligned, lane_sums

# Over this share of the new rate the filter is flat to 0.02 dB, and what folds in is over 70 dB down.
CLEAN_SHARE = 0.4

_TAPS_PER_OUTPUT = _OUTPUTS_PER_VECTOR = LANES // 2
_PREFETCH_VECTORS = 32
_KAISER_BETA = 7.4
_PIECE_SAMPLES = 1 << 16


def margin(factor: int) -> int:
    """The input sample that the first output stands for."""
    return _TAPS_PER_OUTPUT * factor // 2


@lru_cache(maxsize=64)
def _low_pass(factor: int) -> Array:
    along = np.arange(_TAPS_PER_OUTPUT * factor) - margin(factor)
    return np.sinc(along / factor) * np.kaiser(len(along) + 1, _KAISER_BETA)[:-1] / factor


@cache
def _kernel() -> Callable[..., None]:
    """Each turn gives one vector of outputs. The taps of an output are `factor` vectors long."""
    kernel = Function(arrays=3, numbers=2)
    (samples, taps, out), (vectors, factor) = kernel.arrays, kernel.numbers
    with kernel.loop(vectors) as index:
        sums = [kernel.constant(0)] * LANES
        starts = [samples.skip(index, factor).skip_floats(2 * k, factor) for k in range(_OUTPUTS_PER_VECTOR)]
        with kernel.carrying(factor, sums) as tap:
            for_real, for_imag = taps.skip(tap, 2)[0], taps.skip(tap, 2)[1]
            starts[0].skip(factor, 3).skip(tap).prefetch(_PREFETCH_VECTORS)
            for k, start in enumerate(starts):
                x = start.skip(tap)[0]
                sums[2 * k], sums[2 * k + 1] = sums[2 * k] + x * for_real, sums[2 * k + 1] + x * for_imag
        out.skip(index)[0] = lane_sums(sums)
    return kernel.compile()


def decimate(read: Callable[[int, int], IQ], start: int, stop: int, center: float, factor: int) -> IQ:
    """The band keeps its frequency, `center` cycles per input sample, and so appears at an alias of it.

    Args:
        read: Gives the contiguous samples of a range. It is asked for short pieces, so that few need a copy.
    """
    along = np.arange(_TAPS_PER_OUTPUT * factor) - margin(factor)
    mirrored = (_low_pass(factor) * np.exp(2j * np.pi * center * along)).reshape(factor, 1, -1)
    taps = aligned(np.concatenate((mirrored, 1j * mirrored), axis=1).view(np.float64))
    count = max(0, (stop - start) // factor - _TAPS_PER_OUTPUT + 1)
    out = np.empty((-(-count // _OUTPUTS_PER_VECTOR), _OUTPUTS_PER_VECTOR), np.complex64)
    vectors_per_piece = _PIECE_SAMPLES // factor // _OUTPUTS_PER_VECTOR + 1
    for vector in range(0, len(out), vectors_per_piece):
        part = out[vector : vector + vectors_per_piece]
        first, length = start + vector * _OUTPUTS_PER_VECTOR * factor, (part.size + _TAPS_PER_OUTPUT - 1) * factor
        piece = np.ascontiguousarray(read(first, min(first + length, stop)), np.complex64)
        if len(piece) < length:
            piece = np.concatenate((piece, np.zeros(length - len(piece), np.complex64)))
        _kernel()(piece, taps, part, len(part), factor)
    return out.ravel()[:count]
