"""Small operations on series of samples. Frequencies are in cycles per sample."""

import numpy as np
from scipy import fft, ndimage

from models.core.arrays import IQ, Array

TINY = 1e-30
# Each band over which a spectrum's background is averaged is this much wider than its lower edge, or so many bins.
_BAND_RATIO, _LEAST_BAND_BINS = 1.15, 24
# The mean of an exponential variable over its geometric mean.
_MEAN_PER_GEOMETRIC = 1.781


def power_of(x: Array) -> Array:
    return np.square(x.real) + np.square(x.imag) if np.iscomplexobj(x) else np.square(x)


def moving_mean(x: Array, length: float) -> Array:
    """Centred, and as long as `x`."""
    return ndimage.uniform_filter1d(x, round(length)) if length >= 1.5 else x


def block_means(x: Array, length: int) -> Array:
    """The mean of each whole block of `length`."""
    return x[: len(x) // length * length].reshape(-1, length) @ np.full(length, 1 / length, x.dtype)


def levelled(x: IQ, length: int) -> IQ:
    """`x`, which has a mean power of 1, without the changes of level that are slower than `length`."""
    if len(x) < 4 * length:
        return x
    power = moving_mean(block_means(power_of(x), step := max(1, length // 8)), 9)
    gains = np.repeat(1 / np.sqrt(power + np.float32(0.05)), step)
    return x * np.pad(gains, (0, len(x) - len(gains)), "edge")


def lagged(x: IQ, lag: int) -> IQ:
    """x[n + lag] conj(x[n]). Its angle is the phase gained over `lag` samples."""
    return x[lag:] * x[: max(0, len(x) - lag)].conj()


def turning(frequency: float, count: int) -> IQ:
    """exp(2 pi j frequency n), as the outer product of two short tables."""
    side = int(count**0.5) + 1
    coarse, fine = (np.exp(2j * np.pi * frequency * step * np.arange(side)).astype(np.complex64) for step in (side, 1))
    return np.outer(coarse, fine).ravel()[:count]


def correlation(x: Array, lag: float) -> complex:
    """The autocorrelation at the nearest whole lag, from -1 to 1."""
    later, earlier = x[round(lag) :], x[: max(0, len(x) - round(lag))]
    return complex(np.vdot(earlier, later)) / (float(np.linalg.norm(earlier)) * float(np.linalg.norm(later)) + TINY)


def autocorrelation(x: Array, lags: int) -> Array:
    """The sums of x[n + lag] conj(x[n]), for the first `lags`."""
    spectrum = power_of(fft.fft(x, fft.next_fast_len(len(x) + lags)))
    return fft.rfft(spectrum, norm="forward")[:lags].conj()


def peaks_of(values: Array, least: float) -> Array:
    """The indices of the local maxima above `least`."""
    above = np.flatnonzero(values[1:-1] > least) + 1
    return above[(values[above] > values[above - 1]) & (values[above] >= values[above + 1])]


def vertex(values: Array, index: int) -> float:
    """Where the parabola through a peak and its two neighbours is highest."""
    if not 0 < index < len(values) - 1:
        return float(index)
    before, at, after = map(float, values[index - 1 : index + 2])
    return index + float(np.clip((after - before) / (2 * (2 * at - before - after) + TINY), -0.5, 0.5))


def over_background(power: Array) -> Array:
    """Each bin of a periodogram over the mean of its surroundings. Without a line it is exponential, with mean 1."""
    edges = [0]
    while (edge := max(edges[-1] + _LEAST_BAND_BINS, int(edges[-1] * _BAND_RATIO))) < len(power) - _LEAST_BAND_BINS:
        edges.append(edge)
    counts = np.diff([*edges, len(power)])
    logs = np.add.reduceat(np.log(power + np.float32(TINY)), edges) / counts
    # Where the spectrum slopes, the higher of two neighbouring bands is the safe guess.
    halves = np.stack((np.append(logs[0], logs[:-1]), np.append(logs[1:], logs[-1])), axis=1)
    levels = np.exp(np.maximum(logs[:, None], (halves + logs[:, None]) / 2)) * _MEAN_PER_GEOMETRIC
    lengths = np.stack((counts // 2, counts - counts // 2), axis=1)
    return power / np.repeat(levels.astype(np.float32).ravel(), lengths.ravel())


def refined_line(x: Array, frequency: float) -> tuple[float, complex]:
    """The frequency of the line within a bin of this one, and its mean complex amplitude from sample 0."""
    length = max(1, len(x) // 32)
    blocks = block_means(x * turning(-frequency, len(x)), length)
    offsets = np.linspace(-1, 1, 33) / len(x)
    times = (np.arange(len(blocks)) + 0.5) * length - 0.5
    best = vertex(sizes := np.abs(np.exp(-2j * np.pi * np.outer(offsets, times)) @ blocks), int(sizes.argmax()))
    offset = float(np.interp(best, np.arange(len(offsets)), offsets))
    return frequency + offset, complex(np.mean(blocks * np.exp(-2j * np.pi * offset * times)))


def folded(x: Array, period: float, bins: int) -> Array:
    """The mean of `x` in each of `bins` parts of the period."""
    turns = np.arange(len(x)) / period
    place = ((turns - np.floor(turns)) * bins).astype(np.intp)
    sums = np.bincount(place, x.real, bins) + (1j * np.bincount(place, x.imag, bins) if np.iscomplexobj(x) else 0)
    return sums / np.maximum(np.bincount(place, minlength=bins), 1)


def sampled(x: Array, positions: Array) -> Array:
    """`x` between its samples, by linear interpolation."""
    whole = np.clip(positions.astype(np.intp), 0, len(x) - 2)
    return x[whole] + (x[whole + 1] - x[whole]) * (positions - whole).astype(np.float32)
