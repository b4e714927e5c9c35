"""AX.25 packet radio and APRS on FM: 1200 Bd audio tones or 9600 Bd scrambled FSK, in a frame whose check holds."""

import numpy as np

from models.core.arrays import Array
from models.measure.excerpt import Excerpt
from models.measure.protocols import hdlc
from models.measure.protocols.matcher import STEADY, Match, Matcher
from models.measure.protocols.sync import PER_SYMBOL, Track, frequency_track
from models.measure.series import block_means, lagged, moving_mean, power_of, turning

_AUDIO_RATE_HZ, _TONES_HZ, _DIRECT_RATE_HZ = 1200, (1200, 2200), 9600
_OVERSAMPLING, _WIDTH_HZ, _MOST_S = 3, 18e3, 1.2
# Two addresses and a control octet. The lowest bit of an address octet is set only in the last.
_LEAST_OCTETS, _ADDRESS_OCTETS = 15, 13


def _audio_track(excerpt: Excerpt) -> Track:
    per_symbol = _OVERSAMPLING * PER_SYMBOL
    signal = excerpt.cut(per_symbol * _AUDIO_RATE_HZ, _WIDTH_HZ, _MOST_S)
    sound = np.angle(lagged(signal.samples, 1))
    mark, space = (
        np.abs(moving_mean(block_means(sound * turning(hz / signal.rate_hz, len(sound)), _OVERSAMPLING), PER_SYMBOL))
        for hz in _TONES_HZ
    )
    return Track(mark - space, block_means(power_of(signal.samples[1:]), _OVERSAMPLING))


def _has_frame(levels: Array) -> bool:
    return any(not bits[: 8 * _ADDRESS_OCTETS : 8].any() for _, bits in hdlc.frames(levels, _LEAST_OCTETS))


def _match(excerpt: Excerpt) -> Match | None:
    if any(map(_has_frame, _audio_track(excerpt).slicings())):
        return "1200 Bd AFSK, AX.25 frame check", {"symbol_rate_hz": _AUDIO_RATE_HZ, "levels": 2}
    # The scrambler is 1 + x^12 + x^17.
    slicings = frequency_track(excerpt, _DIRECT_RATE_HZ, _WIDTH_HZ, _MOST_S / 2).slicings()
    if any(_has_frame(bits[17:] ^ bits[5:-12] ^ bits[:-17]) for bits in slicings):
        return "9600 Bd FSK, AX.25 frame check", {"symbol_rate_hz": _DIRECT_RATE_HZ, "levels": 2}
    return None


# The audio tones alone look like symbols at twice their frequencies.
_RATES_HZ = (_AUDIO_RATE_HZ, _DIRECT_RATE_HZ, *(2 * hz for hz in _TONES_HZ))
MATCHER = Matcher("ax25", _match, (4e3, 24e3), 0.02, _RATES_HZ, kurtoses=STEADY)
