"""The tones of the slow weak-signal modes, whose spacing equals their symbol rate."""

import numpy as np
from scipy import fft

from models.core.arrays import Array
from models.measure.excerpt import Excerpt
from models.measure.series import power_of

PER_SYMBOL = 4
_SAMPLES_PER_SYMBOL, _PER_SPACING = 32, 2


def tone_powers(excerpt: Excerpt, rate_hz: float, tones: int, most_s: float) -> Array:
    """[time, lowest tone's frequency, tone], at `PER_SYMBOL` times in a symbol and two frequencies in a spacing."""
    x = excerpt.cut(_SAMPLES_PER_SYMBOL * rate_hz, 3 * tones * rate_hz, most_s).samples
    windows = np.lib.stride_tricks.sliding_window_view
    frames = windows(x, _SAMPLES_PER_SYMBOL)[:: _SAMPLES_PER_SYMBOL // PER_SYMBOL]
    power = fft.fftshift(power_of(fft.fft(frames, _PER_SPACING * _SAMPLES_PER_SYMBOL)), axes=1)
    sets = windows(power, _PER_SPACING * (tones - 1) + 1, axis=1)[:, :, ::_PER_SPACING]
    # A set that holds little of the power is a neighbour's.
    totals = sets.sum(axis=(0, 2))
    return sets[:, totals >= 0.6 * totals.max()]
