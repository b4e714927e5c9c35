"""The first floor of a stream. A signal as wide as the span leaves nothing to compare with, so the recognisers judge."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import fft

from models.arrays import IQ, Array
from models.cutout import FFT_SAMPLES, LEAST_SAMPLES, RATE_PER_WIDTH, Capture
from models.labels import WAVEFORMS
from models.simulation.basics import white
from monitor.analysis.detection import active_bins
from monitor.analysis.floor import LEAST_POWER, NARROWEST_SHAPE, Floor, opening, quiet_level, shape_under
from monitor.analysis.masks import stretches, widen
from monitor.spectrum import Resolution

if TYPE_CHECKING:
    from models.recognisers import Recognisers

SURVEY_ROWS = 128

_LOOKS = 4
_MOST_HIDDEN = 0.6
_MOST_NOISE_ODDS = 0.25
# With no edge in sight, the floor is put this far under a signal that fills the span.
_GUESSED_SNR = 4.0


def _without(samples: IQ, hidden: Array, level: Array) -> IQ:
    """The samples with noise at `level` in place of the `hidden` bins, whose signals are found anyway."""
    spectrum = fft.fftshift(fft.fft(samples))
    bin_of = np.minimum((np.arange(len(samples)) * (len(level) / len(samples)) + 0.5).astype(int), len(level) - 1)
    where = hidden[bin_of]
    filling = white(np.random.default_rng(0), int(where.sum()))
    spectrum[where] = filling * np.sqrt(level[bin_of[where]] * (len(level) * len(samples)))
    return fft.ifft(fft.ifftshift(spectrum))


def _is_signal(samples: IQ, low: int, high: int, hidden: Array, level: Array, recognisers: "Recognisers") -> bool:
    bins = len(level)
    if hidden[low:high].mean() > _MOST_HIDDEN:
        return False
    width = (high - low) / bins
    count = min(len(samples), int(FFT_SAMPLES / RATE_PER_WIDTH / width))
    starts = np.linspace(0, len(samples) - count, min(_LOOKS, -(-len(samples) // count))).astype(int)
    captures = [Capture(_without(samples[start : start + count], hidden, level)) for start in starts]
    cuts = [capture.cut_out((low + high - 1) / 2 / bins - 0.5, width, 10.0) for capture in captures]
    opinions = recognisers.judge([cut for cut in cuts if len(cut.samples) >= 8 * LEAST_SAMPLES])
    noise_odds = [each.waveform.probabilities[WAVEFORMS.index("noise")] for each in opinions]
    return bool(noise_odds) and float(np.mean(noise_odds)) < _MOST_NOISE_ODDS


def survey(
    samples: IQ, power: Array, valid: slice, resolution: Resolution, recognisers: "Recognisers"
) -> tuple[Floor, bool]:
    """The floor under these first samples, and whether a signal fills the span so that its level is a guess."""
    floor = np.full(resolution.bins, max(float(power.max()), LEAST_POWER), np.float32)
    floor[valid] = np.maximum(shape_under(quiet_level(power, resolution)[valid]), power.mean(axis=0).max() * 1e-9)
    level = floor.copy()
    hidden = widen(active_bins(power, floor, floor, resolution), 2)

    lower = floor.copy()
    lower[valid] = opening(floor[valid], 2 * NARROWEST_SHAPE + 0.05)
    for low, high in stretches(floor > 1.6 * lower):
        if high - low >= NARROWEST_SHAPE * len(floor[valid]) / 2 and _is_signal(
            samples, low, high, hidden, level, recognisers
        ):
            floor[low:high], level[low:high], hidden[low:high] = lower[low:high], lower[low:high], True

    span = floor[valid]
    inside = np.flatnonzero(span > np.median(span) / 10)
    low, high = valid.start + inside[0], valid.start + inside[-1] + 1
    fills_span = _is_signal(samples, low, high, hidden, level, recognisers)
    if fills_span:
        floor[valid] = np.minimum(span, min(np.quantile(span, 0.02), np.median(span) / _GUESSED_SNR))
    return Floor(floor, valid, resolution), fills_span
