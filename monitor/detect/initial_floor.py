"""The initial noise floor of a tuning. A span-wide signal leaves nothing to compare with, so a hint decides."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from models.core.arrays import IQ, Array
from models.dsp.bands import occupied_bins
from models.dsp.cutout import FFT_SAMPLES, RATE_PER_WIDTH, WINDOW_SAMPLES, Capture, fade_samples, tapered
from models.dsp.kernels.profiles import widen
from models.dsp.transforms import fast_size, long_fft, long_ifft
from models.simulation.basics import white
from monitor.detect.cfar import active_bins
from monitor.detect.hints import Comb, FloorHint, WideShape
from monitor.detect.masks import stretches
from monitor.detect.noise_floor import LEAST_POWER, NARROWEST_SHAPE, Floor, opening, quiet_level, shape_under
from monitor.detect.spectra import Resolution
from monitor.detect.wideband import wideband_interference

INITIAL_ROWS = 128

HintSource = Callable[[WideShape | Comb], FloorHint]

_SNAPSHOTS = 4
_MOST_HIDDEN = 0.6
_LEAST_TOP, _TOP_RATIO = 0.2, 2.0
_SPUR_RATIO = 12
# With no edge in sight, the floor is put this far under a signal that fills the span.
_GUESSED_SNR = 4.0


def _without(samples: IQ, hidden: Array, level: Array) -> IQ:
    """The samples with noise at `level` in place of the `hidden` bins, whose signals are found anyway, and of spurs."""
    spectrum = fft.fftshift(long_fft(tapered(samples)))
    bin_of = np.minimum((np.arange(len(samples)) * (len(level) / len(samples)) + 0.5).astype(int), len(level) - 1)
    expected = level[bin_of] * (len(level) * len(samples))
    ratio = np.abs(spectrum) ** 2 / expected
    where = hidden[bin_of] | widen(ratio > _SPUR_RATIO * max(1, np.median(ratio)), 2)
    spectrum[where] = white(np.random.default_rng(0), int(where.sum())) * np.sqrt(expected[where])
    fade = fade_samples(len(samples))
    return long_ifft(fft.ifftshift(spectrum))[fade : len(samples) - fade]


def _has_odd_envelope(x: IQ, is_coarse: bool) -> bool:
    """Whether it is as far from Gaussian noise as a signal is at 3 dB. A converter that `is_coarse` flattens noise."""
    power = np.abs(x) ** 2
    return not (1.4 if is_coarse else 1.7) < np.mean(power**2) / np.mean(power) ** 2 < 2.4


def _repeats(x: IQ) -> bool:
    """Whether its autocorrelation has a peak as high as that of a cyclic signal at an SNR of 3 dB."""
    echoes = np.abs(long_fft(np.abs(long_fft(x, fast_size(2 * len(x)))) ** 2)[: len(x) // 4])
    return bool(echoes[32:].max() > max(0.03, 4.5 / np.sqrt(len(x) / 2)) * echoes[0])


def _is_signal(samples: IQ, band: slice, hidden: Array, level: Array, hint_for: HintSource, is_whole: bool) -> bool:
    """Whether what is left of a band without its `hidden` bins is other than noise.

    A crowd of narrow signals is not noise either, so a band that is judged whole must pass for one known signal.
    """
    bins = len(level)
    width = (band.stop - band.start) / bins
    count = min(len(samples), int(FFT_SAMPLES / RATE_PER_WIDTH / width))
    starts = np.linspace(0, len(samples) - count, min(_SNAPSHOTS, -(-len(samples) // count))).astype(int)
    pieces = [samples[start : start + count] for start in starts]
    captures = [Capture(piece if is_whole else _without(piece, hidden, level)) for piece in pieces]
    cuts = [capture.cut_out((band.start + band.stop - 1) / 2 / bins - 0.5, width, 10.0) for capture in captures]
    cuts = [cut for cut in cuts if len(cut.samples) >= WINDOW_SAMPLES]
    # A receiver's own noise has faint rhythms, which a network can take for a signal too weak to matter.
    is_coarse = len(np.unique(samples[:4096].real)) <= 8
    is_odd = any(_has_odd_envelope(cut.samples, is_coarse) for cut in cuts)
    if not (is_odd or any(_repeats(cut.samples) for cut in cuts)):
        return False
    return hint_for(WideShape(cuts, is_odd, float(hidden[band].mean()), is_whole)) is FloorHint.SIGNAL


def _is_steady_and_wide(power: Array, floor: Array, band: slice) -> bool:
    """False where the floor has been seen after all: in pauses, or beside a signal that is much narrower."""
    mean = power.mean(axis=0)[band]
    low, high = occupied_bins(np.minimum(mean, 300 * np.median(mean)))
    return bool(np.median(mean / floor[band]) < 4 and high - low > 0.6 * len(mean))


@dataclass(frozen=True)
class InitialFloor:
    """
    Attributes:
        is_guessed: A signal fills the span, so the floor's level is a guess.
        undivided: The bins of a fast jammer, which must be tracked as one.
    """

    floor: Floor
    is_guessed: bool
    undivided: slice | None


def initial_floor(
    samples: IQ, power: Array, valid: slice, resolution: Resolution, hint_for: HintSource
) -> InitialFloor:
    bins, mean = resolution.bins, power.mean(axis=0)
    floor = np.full(bins, max(float(power.max()), LEAST_POWER), np.float32)
    floor[valid] = np.maximum(shape_under(quiet_level(power, resolution)[valid]), mean.max() * 1e-9)
    seen, level = floor.copy(), floor.copy()
    active = active_bins(power, mean, floor, floor, resolution)
    jammer = wideband_interference(samples, mean, floor, active, hint_for)
    hidden = widen(active, 2)
    # A weak signal is detected in cells, and what lies between them is part of it.
    hidden |= widen(ndimage.uniform_filter1d(hidden * 1.0, bins // 16) > 0.4, bins // 64)

    # A cut-out of the usable span also takes in what lies just beyond it.
    hidden[: valid.start] = hidden[valid.stop :] = True
    level[: valid.start], level[valid.stop :] = level[valid.start], level[valid.stop - 1]

    def holds_signal(band: slice, may_be_dome: bool = False) -> bool:
        # The floor cuts off the top of a dome, which then passes for a faint signal on it.
        is_dome = may_be_dome and hidden[band].mean() > _LEAST_TOP and mean[band].sum() < _TOP_RATIO * seen[band].sum()
        is_whole = bool(is_dome or hidden[band].mean() > _MOST_HIDDEN)
        return _is_steady_and_wide(power, seen, band) and _is_signal(samples, band, hidden, level, hint_for, is_whole)

    lower = floor.copy()
    lower[valid] = opening(floor[valid], 2 * NARROWEST_SHAPE + 0.05)
    for low, high in stretches(floor > 1.6 * lower):
        if high - low >= NARROWEST_SHAPE * len(floor[valid]) / 2 and holds_signal(slice(low, high), may_be_dome=True):
            floor[low:high] = level[low:high] = lower[low:high]
            hidden[max(0, low - (high - low) // 8) : high + (high - low) // 8] = True

    span = floor[valid]
    inside = valid.start + np.flatnonzero(span > np.median(span) / 10)
    band = slice(inside[0], inside[-1] + 1)
    has_edges = np.quantile(span, 0.02) < np.median(span) / _GUESSED_SNR
    covered = jammer.band if jammer and jammer.hides_floor else slice(0, 0)
    fills_span = covered.stop - covered.start > 0.75 * len(span) or (
        (has_edges or hidden[band].mean() <= _MOST_HIDDEN) and holds_signal(band)
    )
    if fills_span:
        floor[valid] = np.minimum(span, min(np.quantile(span, 0.02), np.median(span) / _GUESSED_SNR))
    if covered.stop:
        floor[covered] = np.minimum(floor[covered], np.quantile(mean[covered], 0.25) / _GUESSED_SNR)
    return InitialFloor(Floor(floor, seen, valid, resolution), fills_span, jammer.reach if jammer else None)
