"""Itron ERT utility meters: the preamble and the check of a standard consumption message, in Manchester OOK."""

import numpy as np

from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import VARYING, Match, Matcher
from models.measure.protocols.sync import PER_SYMBOL, Track, bits_of, manchester, remainder
from models.measure.series import moving_mean, power_of

_CHIP_RATE_HZ, _MOST_S = 32768, 0.03
_PREAMBLE, _LIKENESS = manchester(bits_of(f"{0x1F2A60:021b}"))[None], 0.8
_BITS, _UNCHECKED_BITS, _POLYNOMIAL = 96, 16, 0x16F63


def _match(excerpt: Excerpt) -> Match | None:
    x = excerpt.cut(PER_SYMBOL * _CHIP_RATE_HZ, excerpt.bandwidth_hz, _MOST_S).samples
    track = Track(moving_mean(np.abs(x), PER_SYMBOL), power_of(x))
    for hit in track.find(_PREAMBLE, _LIKENESS):
        chips = track.symbols(hit, 2 * _UNCHECKED_BITS, 2 * _BITS)
        if len(chips) == 2 * (_BITS - _UNCHECKED_BITS) and not remainder((chips[::2] > chips[1::2]) + 0, _POLYNOMIAL):
            return "32768 chip/s OOK, ERT preamble and check", {"symbol_rate_hz": _CHIP_RATE_HZ, "levels": 2}
    return None


MATCHER = Matcher("ert", _match, (25e3, 500e3), 0.0058, (_CHIP_RATE_HZ,), family="keyed", kurtoses=VARYING)
