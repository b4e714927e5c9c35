"""OFDM, known by its cyclic prefix: each symbol's start repeats one useful length later."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array
from models.measure.excerpt import Baseband
from models.measure.series import (
    TINY,
    autocorrelation,
    block_means,
    folded,
    lagged,
    over_background,
    peaks_of,
    power_of,
    turning,
    vertex,
)

_LEAST_CARRIERS, _LEAST_SYMBOLS = 10, 5
_LEAST_PEAK, _MOST_PEAKS = 8.0, 4
# A symbol over its useful length, from a prefix of 1/32 to that of DRM's mode D.
_SHORTEST, _LONGEST = 1.025, 1.82
_FOLD_BINS = 64
_LEAST_COHERENCE, _LEAST_SIGNIFICANCE, _MOST_LEAK = 0.15, 3.5, 0.4


@dataclass(frozen=True)
class Timing:
    """
    Attributes:
        starts: The first sample of each symbol's useful part.
        offset: The carriers' distance from multiples of their spacing, in cycles per sample.
        coherence: How alike a prefix and its copy are, from 0 to 1.
        significance: Their likeness in standard deviations of what chance gives.
        leak: The likeness outside the prefixes over that inside.
    """

    starts: Array
    offset: float
    coherence: float
    significance: float
    leak: float


def _symbol_length(x: IQ, lag: int, bandwidth: float) -> float | None:
    """The period with which the likeness at this lag comes and goes, if it is there for a prefix's length."""
    step = max(1, lag // _FOLD_BINS)
    products = block_means(lags := lagged(x, lag), step)
    mean = complex(products.mean())
    along = (products * np.complex64(mean.conjugate() / (abs(mean) + TINY))).real
    size = fft.next_fast_len(4 * len(along), real=True)
    power = power_of(fft.rfft(along - along.mean(), size))
    # A short prefix spreads over many harmonics.
    lines = np.arange(size * step / lag / _LONGEST, size * step / lag / _SHORTEST, 0.05 if len(x) < 100 * lag else 0.25)
    line = float(lines[np.interp(lines[:, None] * np.arange(1, 9), np.arange(len(power)), power).sum(axis=1).argmax()])
    period = size * step / line
    bins = int(min(_FOLD_BINS, period / step))
    width = max(1, round(bins * (1 - lag / period)))
    profile = folded(along, period / step, bins)
    first = int(np.convolve(np.tile(profile, 2), np.ones(width), "valid")[:bins].argmax())
    inside, outside = np.split(np.roll(profile, -first), [width])
    sizes, other_sizes = np.split(
        np.roll(folded(block_means(np.abs(lags), step), period / step, bins), -first), [width]
    )
    independent = len(x) * (1 - lag / period) * bandwidth
    chance = float(np.linalg.norm(lags)) / (2 * independent * len(x)) ** 0.5
    likeness = float(inside.mean())
    is_clear = likeness > max(_LEAST_COHERENCE, 6 * chance) and outside.mean() < _MOST_LEAK / 2 * likeness
    # A brief likeness once in a frame does not fill the window, and pulses are not on outside it.
    is_prefix = np.median(inside) > 0.6 * likeness and other_sizes.mean() > 0.6 * sizes.mean()
    return period if is_clear and is_prefix else None


def ofdm_parameters(signal: Baseband, bandwidth_hz: float) -> dict[str, float]:
    """The symbol rate counts the prefix."""
    x, bandwidth = signal.samples, bandwidth_hz / signal.rate_hz
    shortest, lags = int(_LEAST_CARRIERS / bandwidth), len(x) // _LEAST_SYMBOLS
    if lags < shortest + 64:
        return {}
    likeness = power_of(autocorrelation(x, lags))
    peaks = peaks_of(over_background(likeness), _LEAST_PEAK)
    peaks = peaks[peaks >= shortest]
    peaks = peaks[np.argsort(-likeness[peaks])[:_MOST_PEAKS]]
    # A strong peak has sidelobes.
    tallest = [peak for peak in peaks.tolist() if likeness[peak] >= likeness[int(0.95 * peak) : int(1.05 * peak)].max()]
    # A comb of pilots repeats within a symbol, so the longest lag that fits is the true one.
    for peak in sorted(tallest, reverse=True):
        if period := _symbol_length(x, peak, bandwidth):
            useful = vertex(likeness, peak)
            return {"subcarrier_spacing_hz": signal.rate_hz / useful, "symbol_rate_hz": signal.rate_hz / period}
    return {}


def find_timing(x: IQ, useful: int, prefixes: Sequence[float], bandwidth: float) -> Timing | None:
    """Where the symbols of a known format lie. None unless their prefixes show.

    Args:
        useful, prefixes: In samples. The prefixes are those of the symbols of one slot, whose length is whole.
        bandwidth: In cycles per sample.
    """
    if len(x) < 3 * useful:
        return None
    slot = round(sum(prefixes)) + useful * len(prefixes)
    stops = np.rint(np.cumsum(prefixes) + useful * np.arange(len(prefixes))).astype(np.intp)
    products, power = lagged(x, useful), power_of(x)
    # A steady line is alike at every lag.
    products -= np.median(block_means(products, useful // 2).real) + 1j * np.median(
        block_means(products, useful // 2).imag
    )

    def windows(values: Array) -> tuple[Array, complex]:
        """The sum over the prefixes for each start of the slot, and the sum of all."""
        fold = np.pad(values, (0, -len(values) % slot)).reshape(-1, slot).sum(axis=0)
        sums = np.cumsum(np.concatenate(([0], fold, fold)))
        width = int(min(prefixes))
        moving = sums[width:] - sums[:-width]
        return np.sum([moving[stop - width :][:slot] for stop in stops], axis=0), sums[slot]

    (inside, total), (variance, _) = windows(products), windows(power[useful:] * power[:-useful])
    energy, all_energy = windows((power[useful:] + power[:-useful]) / 2)
    best = int(np.abs(inside).argmax())
    coherence = float(abs(inside[best]) / (energy[best] + TINY))
    significance = float(abs(inside[best]) / np.sqrt(variance[best] / min(bandwidth, 1) + TINY))
    leak = float(abs(total - inside[best]) / (all_energy - energy[best] + TINY).real / (coherence + TINY))
    if coherence < _LEAST_COHERENCE or significance < _LEAST_SIGNIFICANCE or leak > _MOST_LEAK:
        return None
    starts = (best + stops + slot * np.arange(-2, len(x) // slot + 1)[:, None]).ravel()
    offset = float(np.angle(inside[best])) / (2 * np.pi * useful)
    return Timing(
        starts[(starts >= min(prefixes)) & (starts + useful <= len(x))], offset, coherence, significance, leak
    )


def resource_grid(x: IQ, timing: Timing, useful: int, early: int) -> IQ:
    """[symbols, carriers], lowest frequency first. Each window opens `early` samples inside the prefix."""
    rows = np.lib.stride_tricks.sliding_window_view(x, useful)[timing.starts - early]
    return fft.fftshift(fft.fft(rows * turning(-timing.offset, useful), norm="ortho"), axes=1)
