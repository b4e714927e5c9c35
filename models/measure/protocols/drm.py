"""Digital Radio Mondiale (ETSI ES 201 980, modes A to D): the prefix of a mode, and three steady pilots."""

import numpy as np
from scipy import fft

from models.core.arrays import IQ
from models.measure.excerpt import Excerpt
from models.measure.ofdm import find_timing
from models.measure.protocols.matcher import VARYING, Match, Matcher
from models.measure.series import TINY, moving_mean, power_of

# The useful part and the prefix, in samples.
_RATE_HZ, _MODES = 24000, {"A": (576, 64), "B": (512, 128), "C": (352, 128), "D": (224, 176)}
_MOST_S = 2.0
# The pilots lie 750, 2250 and 3000 Hz above the reference frequency.
_PILOTS_HZ, _BIN_HZ = (0, 1500, 2250), 750 / 256
_BACKGROUND_HZ, _LEAST_PILOT, _MOST_LINE_BINS = 200, 3.5, 60


def _has_pilots(x: IQ) -> bool:
    size = round(_RATE_HZ / _BIN_HZ)
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(x, (0, size // 2)), size)[:: size // 2]
    power = fft.fftshift(power_of(fft.fft(frames, 2 * size)).mean(axis=0))
    lines = power / (moving_mean(power, 2 * _BACKGROUND_HZ / _BIN_HZ) + 0.02 * power.mean() + TINY)
    steps = [round(2 * hz / _BIN_HZ) for hz in _PILOTS_HZ]
    weakest = max(
        np.min([each[step:][: len(each) - steps[-1]] for step in steps], axis=0).max() for each in (lines, lines[::-1])
    )
    # Among the many lines of a signal that repeats itself, three lie at any distances.
    return bool(weakest > _LEAST_PILOT and np.count_nonzero(lines > 0.7 * weakest) <= _MOST_LINE_BINS)


def _match(excerpt: Excerpt) -> Match | None:
    x = excerpt.cut(_RATE_HZ, 1.25 * excerpt.bandwidth_hz, _MOST_S).samples
    if not _has_pilots(x):
        return None
    bandwidth = excerpt.bandwidth_hz / _RATE_HZ
    for mode, (size, prefix) in _MODES.items():
        if find_timing(x, size, [prefix], bandwidth):
            parameters = {"subcarrier_spacing_hz": _RATE_HZ / size, "symbol_rate_hz": _RATE_HZ / (size + prefix)}
            return f"OFDM, DRM mode {mode} prefix and pilots", parameters
    return None


_SPACINGS_HZ = tuple(_RATE_HZ / size for size, _ in _MODES.values())
MATCHER = Matcher("drm", _match, (3e3, 24e3), 0.35, spacings_hz=_SPACINGS_HZ, kurtoses=VARYING)
