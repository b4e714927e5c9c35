"""A fast jammer that is on from the first sample, and that the spectrum alone would mistake.

A sweep repeats so exactly that its spectrum is a comb, whose lines would pass for many carriers or, where they lie
closer than the bins, for the floor. So would pulses that come faster than the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.core.arrays import IQ, Array
from models.dsp.bands import occupied_bins
from models.dsp.cutout import FFT_SAMPLES, RATE_PER_WIDTH, WINDOW_SAMPLES, Capture
from monitor.detect.hints import Comb, FloorHint
from monitor.detect.masks import stretches

_LEAST_LINES = 8
# A sweep's flyback puts fainter lines beyond the 99% band.
_SKIRT_SHARE = 0.12
_MOST_IN_A_SIXTH = 0.6
_KURTOSIS_OF_NOISE = (1.5, 2.5)


@dataclass(frozen=True)
class Wideband:
    """
    Attributes:
        band: Its 99% band.
        reach: The bins to track as one.
        hides_floor: Nothing shows between its lines or its pulses.
    """

    band: slice
    reach: slice
    hides_floor: bool


def _band(power: Array) -> slice:
    low, high = occupied_bins(power)
    return slice(max(0, round(low)), min(len(power), round(high) + 1))


def wideband_interference(
    samples: IQ, mean: Array, floor: Array, active: Array, hint_for: Callable[[Comb], FloorHint]
) -> Wideband | None:
    """`mean` is the samples' spectrum, and `active` are the bins in which something stands above the `floor`."""
    bins, excess = len(mean), np.maximum(mean - floor, 0) * active
    band = _band(excess)
    is_comb = excess.sum() > 0.3 * mean[band].sum() and len(stretches((mean > 3 * floor)[band])) >= _LEAST_LINES
    # One strong narrow signal has a constant envelope too, whatever lies beside it.
    low, high = occupied_bins(excess if is_comb else mean, 0.8)
    if high - low < 0.4 * (band.stop - band.start if is_comb else bins) or mean.max() > 0.25 * mean.sum():
        return None
    if not is_comb:
        # With no floor to go by, what lies 7 dB under the signal is taken for noise.
        band = _band(np.maximum(mean - 0.8 * mean.sum() / (high - low) / 5, 0))
    # A sweep spreads its power. One that is mostly in a sixth of the band is a strong signal among others.
    power = (excess if is_comb else mean)[band]
    if np.convolve(power, np.ones(len(power) // 6 + 1)).max() > _MOST_IN_A_SIXTH * power.sum():
        return None
    width = (band.stop - band.start) / bins
    capture = Capture(samples[: int(FFT_SAMPLES / RATE_PER_WIDTH / width)])
    cut = capture.cut_out((band.start + band.stop - 1) / 2 / bins - 0.5, width, 10.0)
    kurtosis = float(np.mean(np.square(np.square(np.abs(cut.samples)))))
    if len(cut.samples) < WINDOW_SAMPLES or _KURTOSIS_OF_NOISE[0] < kurtosis < _KURTOSIS_OF_NOISE[1]:
        return None
    if hint_for(Comb(cut, kurtosis, bool(excess.sum() < 0.3 * mean.sum()))) is not FloorHint.SIGNAL:
        return None
    skirt = round(_SKIRT_SHARE * width * bins)
    return Wideband(band, slice(max(0, band.start - skirt), min(bins, band.stop + skirt)), not is_comb)
