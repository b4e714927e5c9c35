"""FM broadcasting (ITU-R BS.450): the 19 kHz stereo pilot, alone in its part of the multiplex."""

import numpy as np
from scipy import fft

from models.core.arrays import Array
from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import STEADY, Match, Matcher
from models.measure.series import lagged, power_of, refined_line

PILOT_HZ = 19e3
MULTIPLEX_RATE_HZ = 12 * PILOT_HZ
_MOST_S = 0.06
# The standard allows 2 Hz, and a receiver's clock adds up to 200 ppm. Sound stops at 15 kHz and starts again at 23.
_MOST_ERROR_HZ, _CLEAR_HZ = 8.0, 2000.0
_LEAST_LINE, _LEAST_OVER_NEXT = 40.0, 3.0
_LEAST_DEVIATION_HZ, _MOST_DEVIATION_HZ = 2e3, 12e3


def multiplex(excerpt: Excerpt, most_s: float) -> Array:
    """The frequency in hertz, at `MULTIPLEX_RATE_HZ`."""
    signal = excerpt.cut(MULTIPLEX_RATE_HZ, MULTIPLEX_RATE_HZ, most_s)
    return np.angle(lagged(signal.samples, 1)) * np.float32(signal.rate_hz / (2 * np.pi))


def _match(excerpt: Excerpt) -> Match | None:
    sound = multiplex(excerpt, _MOST_S)
    size = fft.next_fast_len(len(sound), real=True)
    power = power_of(fft.rfft(sound * np.hanning(len(sound)).astype(np.float32), size))
    middle, reach = (round(size * hz / MULTIPLEX_RATE_HZ) for hz in (PILOT_HZ, _CLEAR_HZ))
    line, others = (
        power[middle - 1 : middle + 2].max(),
        np.delete(power[middle - reach : middle + reach], np.s_[reach - 3 : reach + 4]),
    )
    if line <= max(_LEAST_LINE * np.median(others), _LEAST_OVER_NEXT * others.max()):
        return None
    frequency, amplitude = refined_line(sound - sound.mean(), PILOT_HZ / MULTIPLEX_RATE_HZ)
    is_pilot = abs(frequency * MULTIPLEX_RATE_HZ - PILOT_HZ) < _MOST_ERROR_HZ
    if is_pilot and _LEAST_DEVIATION_HZ < 2 * abs(amplitude) < _MOST_DEVIATION_HZ:
        return "wide FM, 19 kHz stereo pilot", {}
    return None


MATCHER = Matcher("fm-broadcast", _match, (25e3, 400e3), 0.015, kurtoses=STEADY)
