"""The analytic form of a real-valued recording."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from monitor.sources.screening import usable

_HALF_TAPS = 512
_FFT_SIZE = 32768
_TILE = _FFT_SIZE - 2 * _HALF_TAPS


@cache
def _hilbert_response() -> NDArray[np.complex128]:
    """A Kaiser-windowed Hilbert transformer. Images are 80 dB down from 0.3% of the rate to 49.7%."""
    lags = np.arange(-_HALF_TAPS, _HALF_TAPS + 1)
    odd = lags % 2 == 1
    taps = np.zeros(len(lags))
    taps[odd] = 2 / (np.pi * lags[odd])
    return np.fft.rfft(taps * np.kaiser(len(lags), 8.0), _FFT_SIZE)


class AnalyticReader:
    """Reads x + jH(x), so a real tone of amplitude 1 becomes a complex tone of amplitude 1, with no delay.

    The filter runs on tiles at fixed places in the recording, which makes every sample the same to the last bit
    however it is asked for.
    """

    def __init__(self, read_real: Callable[[int, int], NDArray[np.float32]]) -> None:
        self._read_real = read_real
        self._latest: tuple[int, NDArray[np.complex64]] = (-1, np.empty(0, np.complex64))

    def read(self, first_sample: int, count: int) -> NDArray[np.complex64]:
        samples = np.empty(count, np.complex64)
        done = 0
        while done < count:
            index, skip = divmod(first_sample + done, _TILE)
            part = self._tile(index)[skip : skip + count - done]
            samples[done : done + len(part)] = part
            done += len(part)
        return samples

    def _tile(self, index: int) -> NDArray[np.complex64]:
        latest_index, tile = self._latest
        if latest_index == index:
            return tile
        first = index * _TILE - _HALF_TAPS
        lead = max(-first, 0)
        stored = self._read_real(first + lead, _FFT_SIZE - lead)
        real = np.zeros(_FFT_SIZE, np.float32)
        real[lead : lead + len(stored)] = stored
        # A bad value stays in the real part, to be counted, but does not spread through the filter.
        spectrum = np.fft.rfft(np.where(usable(real), real, 0))
        tile = np.empty(_TILE, np.complex64)
        tile.real = real[_HALF_TAPS:-_HALF_TAPS]
        tile.imag = np.fft.irfft(spectrum * _hilbert_response())[2 * _HALF_TAPS :]
        self._latest = (index, tile)
        return tile
