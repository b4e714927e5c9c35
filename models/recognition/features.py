"""The numbers that describe a cut-out: its pooled 65536-point spectrum, and statistics that a spectrum lacks.

All are independent of level and carrier phase. A change here needs new weights and a new `VERSION`.
"""

from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy import fft, ndimage

from models.core.arrays import IQ, Array
from models.dsp.cutout import FFT_SAMPLES
from models.dsp.transforms import long_fft, row_ffts

VERSION = 1

_TINY = np.float32(1e-12)
_QUANTILES = np.array([0.03, 0.15, 0.35, 0.5, 0.65, 0.85, 0.97])
# Histograms and short transforms settle long before the cut-out ends, so they take its strongest stretches only.
_STATISTICS_SAMPLES = 16384


def _power(x: Array) -> Array:
    sizes = np.abs(x)
    return np.square(sizes, out=sizes)


def _doubled(z: IQ) -> IQ:
    """Twice the phase at the same size."""
    return z * z * (1 / (np.abs(z) + _TINY))


def _log(x: Array | float, least: float = 1e-6) -> Array:
    return np.log10(np.asarray(x, np.float32) + np.float32(least))


def _quantiles(values: Array) -> Array:
    return np.sort(values)[(_QUANTILES * len(values)).astype(int)]


@lru_cache(maxsize=256)
def _edges(length: int, groups: int, geometric: bool) -> tuple[Array, Array]:
    edges = np.geomspace(1, length, groups + 1) if geometric else np.linspace(0, length, groups + 1)
    starts = np.minimum(edges[:-1].astype(np.intp), length - 1)
    return starts, np.maximum(np.diff(starts, append=length), 1)


def _pool(values: Array, groups: int, geometric: bool = False) -> tuple[Array, Array]:
    """The mean and the largest of each group."""
    starts, sizes = _edges(values.shape[-1], groups, geometric)
    return np.add.reduceat(values, starts, -1) / sizes, np.maximum.reduceat(values, starts, -1)


def _concentration(spectrum: Array) -> Array:
    """The share of the power in the strongest 1, 3, 10... bins."""
    top = min(len(spectrum), 1000)
    strongest = np.cumsum(np.sort(np.partition(spectrum, -top)[-top:])[::-1])
    return strongest[np.minimum([0, 2, 9, 29, 99, 299, 999], top - 1)] / (spectrum.sum() + _TINY)


def _lines(series: IQ) -> Array:
    """For each row, its three strongest lines: share, prominence, and distance from the first."""
    spectrum = fft.fftshift(_power(row_ffts(series)), axes=1)
    groups = 128 if series.shape[1] >= 1024 else 32
    mean, peak = _pool(spectrum, groups)
    around = np.sort(mean[:, (np.arange(groups)[:, None] + np.arange(-3, 4)) % groups])[:, :, 3] + _TINY
    best = np.argsort(-peak / around)[:, :3]
    peak, around = np.take_along_axis(peak, best, 1), np.take_along_axis(around, best, 1)
    distances = np.abs(np.column_stack((best[:, 0] - (groups / 2 - 0.5), best[:, 1:] - best[:, :1]))) / groups
    total = spectrum.sum(axis=1, keepdims=True) + _TINY
    flatness = mean.max(axis=1) / (mean.sum(axis=1) + _TINY)
    return np.column_stack((_log(peak / total), _log(peak / around), distances, flatness)).ravel()


def _real_transforms(envelope: Array, frequency: Array, spectrum: Array) -> tuple[list[Array], Array]:
    """The power spectra of the two series, and the size of the autocorrelation, plain and flattened."""
    size = FFT_SAMPLES if len(envelope) > 16384 else 16384
    rhythms = [_power(long_fft(each - each.mean(), size)[: size // 2 + 1]) for each in (envelope, frequency)]
    # Flattening the spectrum first keeps lines and a narrow band from hiding the peaks.
    mean = spectrum.reshape(256, -1).mean(axis=1, keepdims=True)
    flattened = np.minimum(spectrum.reshape(256, -1) / (mean + 0.05 * mean.mean()), 6).ravel()
    return rhythms, np.stack([np.abs(long_fft(each)[: FFT_SAMPLES // 2]) for each in (spectrum, flattened)])


def _rhythm(series: Array, spectrum: Array) -> Array:
    """The spectrum of a real series, on a log axis for slow patterns and a linear one for symbol rates."""
    spectrum /= spectrum.mean() + _TINY
    slow, slow_peak = _pool(spectrum, 24, geometric=True)
    fast, fast_peak = _pool(spectrum, 28)
    return np.concatenate(
        (
            _log(slow),
            _log(slow_peak[8:] / (slow[8:] + _TINY)),
            _log(fast),
            _log(fast_peak / (fast + _TINY)),
            _concentration(spectrum),
            _log(series.std(keepdims=True), 1e-3),
        )
    )


def _histogram(values: Array, low: float, high: float, bins: int, weights: Array | None = None) -> Array:
    index = np.clip((values - low) * np.float32(bins / (high - low)), 0, bins - 1).astype(np.intp)
    counts = np.bincount(index, weights, bins)
    return np.sqrt(counts / (counts.sum() + _TINY))


def _repetition(x: IQ, echoes: Array) -> Array:
    """Autocorrelation by lag, and whether the match at the best lag comes and goes as a cyclic prefix does."""
    count = len(x)
    lags = min(count * 3 // 4, FFT_SAMPLES // 2)
    padded = echoes / (echoes[:, :1] + _TINY)
    padded[:, lags:] = 0
    plain, flat = padded[:, :lags]
    mean_plain, peak_plain = _pool(padded[0], 32, geometric=True)
    peak_flat = _pool(padded[1], 40, geometric=True)[1]

    lag = 24 + int(np.argmax(flat[24:]))
    product = x[lag:] * x[:-lag].conj()
    step = max(1, lag // 48)
    pooled = (
        product
        if step == 1
        else product[: len(product) // step * step].reshape(-1, step) @ np.full(step, 1 / step, np.complex64)
    )
    size = fft.next_fast_len(2 * len(pooled))
    # A symbol lasts from 1.02 to 1.3 times the lag.
    first, last = (int(size * step / lag / ratio) for ratio in (1.3, 1.02))
    cycles = _power(long_fft(pooled - pooled.mean(), size)[: 4 * last + 8])
    symbol_line = cycles[first : last + 2].max(initial=0) / (cycles.mean() + _TINY)
    best = [np.log10(lag), flat[lag], plain[lag], flat[lag] * np.sqrt(count) / 30, np.log10(symbol_line + 0.1)]
    multiples = [flat[max(0, k - 2) : k + 3].max(initial=0) for k in (lag // 2, 2 * lag, 3 * lag)]
    return np.concatenate(
        (_log(mean_plain[4:], 1e-3), _log(peak_plain, 1e-3), _log(peak_flat[8:], 1e-3), best, multiples)
    )


@cache
def _hann(size: int) -> IQ:
    return np.hanning(size).astype(np.complex64)


def _short_time(x: IQ, size: int) -> Array:
    """How concentrated short transforms are, and how their ridge moves."""
    frames = len(x) // size
    if frames < 2:
        return np.zeros(30, np.float32)
    grid = _power(row_ffts(x[: frames * size].reshape(frames, size) * _hann(size)))
    energy = np.einsum("fk->f", grid) + _TINY
    weights = energy / energy.sum()
    share = grid / energy[:, None]
    sharpness = np.einsum("fk,fk->f", share, share)
    mean = np.einsum("fk->k", grid) / frames
    flicker = np.einsum("fk,fk->k", grid, grid) / frames / (mean**2 + _TINY)
    ridge = grid.argmax(axis=1)
    moves = (np.diff(ridge) + size // 2) % size - size // 2
    both = np.minimum(weights[1:], weights[:-1])
    likeness = np.einsum("fk,fk->f", share[1:], share[:-1]) / np.sqrt(sharpness[1:] * sharpness[:-1] + _TINY)
    visits = np.bincount(ridge, weights, size)
    overall = [
        np.log10(weights @ sharpness * size + 1e-3),
        weights @ share[np.arange(frames), ridge],
        np.log10(flicker @ mean / (mean.sum() + _TINY) + 1e-3),
        np.log10((mean**2).sum() / (mean.sum() ** 2 + _TINY) * size + 1e-3),
        likeness @ both / (both.sum() + _TINY),
        abs(np.sign(moves) @ both) / (both.sum() + _TINY),
        (np.abs(np.diff(moves)) <= 1) @ (both[1:] * (moves[1:] != 0)) / (both.sum() + _TINY),
        np.log10((visits**2).sum() * size + 1e-3),
    ]
    return np.concatenate(
        (
            overall,
            _log(_quantiles(sharpness) * size),
            _log(_quantiles(energy) / energy.mean(), 1e-4),
            _histogram(np.log2(1 + np.abs(moves)), 0, np.log2(size / 2), 8, both),
        )
    )


def _strongest_stretches(x: IQ, level: Array) -> IQ:
    if len(x) <= _STATISTICS_SAMPLES:
        return x
    size = _STATISTICS_SAMPLES // 8
    whole = len(x) // size * size
    energy = level[:whole].reshape(-1, size).sum(axis=1)
    # Spread over the whole look, but never in its silences.
    loud = np.flatnonzero(energy >= min(0.5 * energy.mean(), np.sort(energy)[-8]))
    return x[:whole].reshape(-1, size)[loud[np.linspace(0, len(loud) - 1, 8).astype(int)]].ravel()


def _amplitude(x: IQ) -> Array:
    """The envelope's distribution within stretches, which gaps and fading do not change."""
    level = _power(x)
    parts: list[Any] = []
    for size in (32, 256):
        size = min(size, len(x) // 2)
        blocks = level[: len(x) // size * size].reshape(-1, size)
        mean = blocks.mean(axis=1) + _TINY
        loud = mean >= 0.4 * mean.mean()
        relative = blocks[loud] / mean[loud, None]
        kurtosis = (relative**2).mean(axis=1)
        parts += [_quantiles(kurtosis), [kurtosis.mean()], _histogram(np.sqrt(relative.ravel()), 0, 2.4, 14)]
    return np.concatenate(parts)


def _frequency(x: IQ) -> Array:
    """The distribution of the instantaneous frequency, raw and smoothed, and of its slope."""
    step = x[1:] * x[:-1].conj()
    parts: list[Any] = []
    for size, bins in ((1, 24), (3, 32), (16, 24)):
        pooled = step if size == 1 else ndimage.uniform_filter1d(step, size)
        weights, angle = np.abs(pooled), np.angle(pooled)
        middle = angle @ weights / (weights.sum() + _TINY)
        spread = np.sqrt((angle - middle) ** 2 @ weights / (weights.sum() + _TINY)) + 1e-4
        slope = (angle[size:] - angle[:-size]) / spread
        parts += [
            _histogram((angle - middle) / spread, -2.8, 2.8, bins, weights),
            _histogram(_log(np.abs(slope), 1e-3), -2.2, 0.8, 8, weights[size:]),
            [middle, np.log10(spread), abs(np.sign(slope) @ weights[size:]) / (weights.sum() + _TINY)],
        ]
    return np.concatenate(parts)


def _symbols(x: IQ) -> Array:
    """Sampled at the strongest symbol-rate line, keyed signals show a few levels; analogue ones do not."""
    step = x[1:] * x[:-1].conj()
    angle = np.angle(step) * np.minimum(np.abs(step), 1)
    parts: list[Any] = []
    for series, is_frequency in ((_power(x[1:]), False), ((angle - angle.mean()) ** 2, True)):
        size = fft.next_fast_len(2 * len(series), real=True)
        spectrum = long_fft(series - series.mean(), size)[: size // 2 + 1]
        strength = _power(spectrum)
        ratio = strength / (ndimage.uniform_filter1d(strength, max(16, size // 128)) + _TINY)
        first = size // 50
        line = first + int(np.argmax(ratio[first : int(size * 0.49)] * strength[first : int(size * 0.49)] ** 0.15))
        rate = line / size
        times = (np.arange(1, int(len(series) * rate) - 1) - np.angle(spectrum[line]) / (2 * np.pi)) / rate
        if len(times) < 4:
            parts += [np.zeros(20)]
            continue
        values = np.interp(times, np.arange(len(series)), angle if is_frequency else np.sqrt(series))
        values = (values - values.mean()) / (values.std() + 1e-6)
        parts += [
            _histogram(values, -2.2, 2.2, 16),
            [
                rate,
                np.log10(ratio[line] + 1e-3),
                np.mean(np.square(values * values)) / 3,
                np.mean(values[1:] * values[:-1]),
            ],
        ]
    return np.concatenate(parts)


def _levelled(samples: IQ) -> tuple[IQ, Array, IQ, IQ]:
    """The samples at a mean power of 1, their power, their strongest stretches, and one unbroken stretch."""
    x = samples[:FFT_SAMPLES]
    level = _power(x)
    scale = np.float32(level.mean() + _TINY)
    x, level = x * (1 / np.sqrt(scale)), level / scale
    brief = _strongest_stretches(x, level)
    stretch = x[:_STATISTICS_SAMPLES] if level[:_STATISTICS_SAMPLES].mean() > 0.3 else brief
    return x, level, brief, stretch[: fft.prev_fast_len(len(stretch))]


def long_features(samples: IQ) -> tuple[Array, Array]:
    """Those that need long transforms: what comes before the `brief_features`, and what comes after."""
    x, level, _, stretch = _levelled(samples)
    envelope = np.sqrt(level)
    spectrum = _power(long_fft(x, FFT_SAMPLES)) / np.float32(len(x)) + _TINY
    centred = fft.fftshift(spectrum)
    # The cut-out's filter is shut beyond 0.4 of its rate.
    passband = centred[FFT_SAMPLES // 8 : -FFT_SAMPLES // 8]
    coarse, peak = _pool(passband, 48)
    step = x[1:] * x[:-1].conj()
    frequency = np.angle(step) * np.minimum(envelope[1:] * envelope[:-1], 1)
    rhythms, echoes = _real_transforms(envelope, frequency, spectrum)
    squared = _doubled(stretch)
    delayed = [stretch * np.roll(stretch, lag).conj() for lag in (4, 16, 64, 512)]
    before = (
        _log(_pool(passband, 96)[0], 1e-4),
        _log(peak / coarse),
        _concentration(spectrum[:: max(1, FFT_SAMPLES // len(x))]),
        _rhythm(envelope, rhythms[0]),
        _rhythm(frequency, rhythms[1]),
        _repetition(x, echoes),
        _lines(np.stack((stretch, squared, _doubled(squared), *delayed))),
        _histogram(envelope, 0, 3.2, 20),
    )
    return np.concatenate(before), np.concatenate((_short_time(x, 256), _short_time(x, 2048), [np.log2(len(x)) / 4]))


def brief_features(samples: IQ) -> Array:
    _, _, brief, stretch = _levelled(samples)
    steady = brief * (1 / np.sqrt(np.abs(brief) + _TINY))
    squared = steady * steady
    powers = (steady, squared, _doubled(squared))
    parts: list[Any] = [
        _amplitude(brief),
        _frequency(brief),
        [abs(np.vdot(z[:-k], z[k:])) / (len(z) - k) for z in powers for k in (1, 2, 3, 5, 8, 16)],
        _symbols(stretch[:8192]),
        _short_time(brief, 16),
        _short_time(brief, 64),
    ]
    return np.concatenate(parts)


def joined(long: tuple[Array, Array], brief: Array) -> Array:
    return np.concatenate((long[0], brief, long[1]), dtype=np.float32, casting="unsafe")


def extract(samples: IQ) -> Array:
    """A float32 vector of fixed length for a cut-out of at least `LEAST_SAMPLES`; it reads 65536 at most."""
    return joined(long_features(samples), brief_features(samples))
