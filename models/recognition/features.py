"""The numbers that describe a cut-out: its pooled 65536-point spectrum, and statistics that a spectrum lacks.

All are independent of level and carrier phase. A change here needs new weights and a new `VERSION`.

Every transform has a power of two as its length, so cut-outs come in a few shapes. A short cut-out's spectrum is
taken at no more than four times its length: the 65536-point one only interpolates that. Version 1, which the models of
0.2.1 read, has the same features from transforms of other lengths.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import NamedTuple

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array
from models.dsp.cutout import FFT_SAMPLES
from models.dsp.kernels import statistics
from models.dsp.transforms import long_fft, row_ffts

VERSION = 2
VERSIONS = (1, 2)

_QUANTILES = np.array([0.03, 0.15, 0.35, 0.5, 0.65, 0.85, 0.97])
# Histograms and short transforms settle long before the cut-out ends, so they take its strongest stretches only.
_STATISTICS_SAMPLES, _SYMBOL_SAMPLES = 16384, 8192
_LEAST_SPECTRUM = 2048
_MOST_STRONGEST = 1000
# Places in the vector.
_BEST_MATCH, _SIGNIFICANCE, _MEDIAN_KURTOSIS = 452, 454, 574
_BY_CHANCE, _SHOWS_PREFIX = 0.19, 16000
_LEAST_SHARPNESS_AND_ENERGY = np.array([[1e-6], [1e-4]], np.float32)


def _power_of_two(count: int) -> int:
    return max(256, 1 << (count - 1).bit_length())


@dataclass(frozen=True)
class _Shape:
    """The lengths of a cut-out's transforms.

    Attributes:
        rhythm_axis: The length of the transform whose bins set the groups of the envelope's and frequency's spectra.
        lines, match, clocks: From the length of a series to that of its transform.
    """

    spectrum: int
    rhythm: int
    rhythm_axis: int
    lines: Callable[[int], int] = _power_of_two
    match: Callable[[int], int] = _power_of_two
    clocks: Callable[[int], int] = _power_of_two

    @classmethod
    def of(cls, count: int, version: int) -> "_Shape":
        if version == 1:
            rhythm = FFT_SAMPLES if count > 16384 else 16384
            real_length = partial(fft.next_fast_len, real=True)
            return cls(FFT_SAMPLES, rhythm, rhythm, fft.prev_fast_len, fft.next_fast_len, real_length)
        size = _power_of_two(count)
        return cls(min(max(2 * size, _LEAST_SPECTRUM), FFT_SAMPLES), size, FFT_SAMPLES)


@lru_cache(maxsize=256)
def _starts(length: int, groups: int, geometric: bool = False, shrink: int = 1) -> Array:
    """Where each group of an axis starts, and where the last ends, on an axis that has `shrink` times fewer bins."""
    edges = np.geomspace(1, length, groups + 1) if geometric else np.linspace(0, length, groups + 1)
    return np.append(np.minimum(edges[:-1].astype(np.intp), length - 1) // shrink, -(-length // shrink))


@lru_cache(maxsize=256)
def _quantile_places(count: int) -> Array:
    return (_QUANTILES * count).astype(np.intp)


def _quantiles(values: Array) -> Array:
    return np.sort(values).take(_quantile_places(values.shape[-1]), axis=-1)


def _concentration(spectrum: Array) -> Array:
    spectrum = np.ascontiguousarray(spectrum)
    is_long = len(spectrum) > 4 * _MOST_STRONGEST
    strongest = np.partition(spectrum, -_MOST_STRONGEST)[-_MOST_STRONGEST:] if is_long else spectrum
    return statistics.concentration(np.sort(strongest), spectrum)


def _rhythms(x: IQ, level: Array, shape: _Shape) -> tuple[list[Array], Array]:
    """The spectra of the envelope and of the frequency, and the envelope's histogram."""
    pair, spreads, histogram = statistics.modulation(x, level, shape.rhythm)
    bins, shrink = shape.rhythm_axis // 2 + 1, shape.rhythm_axis // shape.rhythm
    pooled, spectra = statistics.rhythms(
        long_fft(pair), _starts(bins, 24, True, shrink), _starts(bins, 28, False, shrink)
    )
    depths = np.log10(spreads + np.float32(1e-3))
    return [part for k in (0, 1) for part in (pooled[k], _concentration(spectra[k]), depths[k : k + 1])], histogram


def _repetition(x: IQ, spectra: IQ, shape: _Shape) -> Array:
    """Autocorrelation by lag, and whether the match at the best lag comes and goes as a cyclic prefix does."""
    lags = FFT_SAMPLES // 2
    out, lag, match = statistics.repetition(x, long_fft(spectra), _starts(lags, 32, True), _starts(lags, 40, True))
    out[96] = statistics.symbol_line(long_fft(match, shape.match(2 * len(match))), lag)
    return out


def _lines(stretch: IQ, shape: _Shape) -> Array:
    size = shape.lines(len(stretch))
    transforms = row_ffts(statistics.nonlinearities(stretch[:size], size))
    return statistics.lines(transforms, _starts(size, 128 if size >= 1024 else 32))


@cache
def _hann(size: int) -> IQ:
    return np.hanning(size).astype(np.complex64)


def _short_time(x: IQ, size: int) -> Array:
    frames = len(x) // size
    if frames < 2:
        return np.zeros(30, np.float32)
    out, series = statistics.short_time(row_ffts(x[: frames * size].reshape(frames, size) * _hann(size)))
    out[8:22] = np.log10(_quantiles(series) + _LEAST_SHARPNESS_AND_ENERGY).ravel()
    return out


def _amplitude(x: IQ, size: int) -> tuple[Array, Array]:
    """The envelope's distribution within blocks, which gaps and fading do not change."""
    kurtosis, distribution = statistics.envelope_in_blocks(x, min(size, len(x) // 2))
    return _quantiles(kurtosis), distribution


def _symbols(stretch: IQ, shape: _Shape) -> list[Array]:
    x = stretch[: min(shape.lines(len(stretch)), _SYMBOL_SAMPLES)]
    series, clocks = statistics.symbol_clocks(x, shape.clocks(2 * len(x) - 2))
    return [statistics.symbol_levels(*each) for each in zip(series, row_ffts(clocks), strict=True)]


def _strongest_stretches(x: IQ, level: Array) -> IQ:
    if len(x) <= _STATISTICS_SAMPLES:
        return x
    size = _STATISTICS_SAMPLES // 8
    whole = len(x) // size * size
    energy = level[:whole].reshape(-1, size).sum(axis=1)
    # Spread over the whole cut-out, but never in its silences.
    loud = np.flatnonzero(energy >= min(0.5 * energy.mean(), np.sort(energy)[-8]))
    return x[:whole].reshape(-1, size)[loud[np.linspace(0, len(loud) - 1, 8).astype(int)]].ravel()


def extract(samples: IQ, version: int = VERSION) -> Array:
    """A float32 vector of fixed length for a cut-out of at least `LEAST_SAMPLES`; it reads 65536 at most."""
    samples = np.require(samples[:FFT_SAMPLES], np.complex64, ["C", "W"])
    count, shape = len(samples), _Shape.of(len(samples), version)
    padded, level = statistics.levelled(samples, shape.spectrum)
    x = padded[:count]
    brief = _strongest_stretches(x, level)
    # Lines need an unbroken stretch, unless that is mostly silence.
    stretch = x[:_STATISTICS_SAMPLES] if brief is x or level[:_STATISTICS_SAMPLES].mean() > 0.3 else brief
    passband, spectrum, spectra = statistics.spectrum_shape(long_fft(padded), count)
    rhythms, histogram = _rhythms(x, level, shape)
    parts = (
        passband,
        _concentration(spectrum[:: max(1, shape.spectrum // count)]),
        *rhythms,
        _repetition(x, spectra, shape),
        _lines(stretch, shape),
        histogram,
        *_amplitude(brief, 32),
        *_amplitude(brief, 256),
        statistics.frequency_spread(brief),
        statistics.coherence(brief),
        *_symbols(stretch, shape),
        _short_time(brief, 16),
        _short_time(brief, 64),
        _short_time(x, 256),
        _short_time(x, 2048),
        np.array([np.log2(count) / 4], np.float32),
    )
    return np.concatenate(parts)


def lacks_prefix(batch: Array) -> Array:
    """Which of these cut-outs are long enough to show a cyclic prefix, and repeat no more than noise does."""
    return (2 ** (4 * batch[:, -1].astype(np.float32)) >= _SHOWS_PREFIX) & (batch[:, _SIGNIFICANCE] <= _BY_CHANCE)


class Structure(NamedTuple):
    """What noise on top of a signal takes from it.

    Attributes:
        kurtosis: E|x|^4 / (E|x|^2)^2 within short blocks: 1 for FM and FSK, 1.2 to 1.5 for PSK and QAM, 2 for noise.
        repetition: The highest autocorrelation beyond 24 samples, which for OFDM is the prefix's share of a symbol.
        repeats: That is clearly more than noise of the same length would give.
    """

    kurtosis: float
    repetition: float
    repeats: bool


def structure(features: Array) -> Structure:
    return Structure(
        float(features[_MEDIAN_KURTOSIS]), float(features[_BEST_MATCH]), bool(features[_SIGNIFICANCE] > _BY_CHANCE)
    )
