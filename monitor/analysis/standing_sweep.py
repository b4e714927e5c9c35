"""A fast sweep that is on from the first sample.

It repeats so exactly that its spectrum is a comb of lines. They would pass for many carriers or, where they lie closer
than the bins, for the floor.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from models.arrays import IQ, Array
from models.bands import occupied_bins
from models.cutout import FFT_SAMPLES, RATE_PER_WIDTH, WINDOW_SAMPLES, Capture
from models.labels import WAVEFORMS
from monitor.analysis.masks import stretches

if TYPE_CHECKING:
    from models.recognisers import Recognisers

_LEAST_LINES = 8
# The flyback puts fainter lines beyond the 99% band.
_SKIRT_SHARE = 0.12
_LEAST_CONFIDENCE, _MOST_NOVELTY = 0.8, 0.995
# The mean square of the power over its squared mean, which is 2 for noise, 1 for a sweep and more for one in pulses.
_NOISE_KURTOSIS = (1.5, 2.5)


@dataclass(frozen=True)
class StandingSweep:
    """`hides_floor`: nothing shows between its lines."""

    band: slice
    hides_floor: bool


def _band(power: Array) -> slice:
    low, high = occupied_bins(power)
    return slice(max(0, round(low)), round(high) + 1)


def standing_sweep(
    samples: IQ, mean: Array, floor: Array, active: Array, recognisers: "Recognisers"
) -> StandingSweep | None:
    """`mean` is the samples' spectrum, and `active` are the bins in which something stands above the `floor`."""
    bins, excess = len(mean), np.maximum(mean - floor, 0) * active
    band = _band(excess)
    is_comb = excess.sum() > 0.3 * mean[band].sum() and len(stretches((mean > 3 * floor)[band])) >= _LEAST_LINES
    if not is_comb:
        low, high = occupied_bins(mean, 0.8)
        if high - low < 0.5 * bins:
            return None
        band = _band(mean)
    width = (band.stop - band.start) / bins
    capture = Capture(samples[: int(FFT_SAMPLES / RATE_PER_WIDTH / width)])
    cut = capture.cut_out((band.start + band.stop - 1) / 2 / bins - 0.5, width, 10.0)
    kurtosis = np.mean(np.square(np.square(np.abs(cut.samples))))
    if len(cut.samples) < WINDOW_SAMPLES or _NOISE_KURTOSIS[0] < kurtosis < _NOISE_KURTOSIS[1]:
        return None
    opinion = recognisers.judge([cut])[0].waveform
    if opinion.probabilities[WAVEFORMS.index("lfm")] < _LEAST_CONFIDENCE or opinion.novelty > _MOST_NOVELTY:
        return None
    skirt = round(_SKIRT_SHARE * width * bins)
    return StandingSweep(slice(max(0, band.start - skirt), min(bins, band.stop + skirt)), not is_comb)
