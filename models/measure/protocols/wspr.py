"""WSPR: four tones at 1.46 Bd, whose lower bit follows a fixed sequence."""

import numpy as np

from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import Match, Matcher
from models.measure.protocols.sync import bits_of
from models.measure.protocols.tones import PER_SYMBOL, tone_powers
from models.measure.series import TINY

_RATE_HZ, _TONES, _MOST_S = 12000 / 8192, 4, 115.0
_SYNC = bits_of(
    "110000001000111000100101111000000010010100000010110011010001101000011010101010010"
    "010110001101010001000001001001110110011010001110000010100110000000110101100011000"
)
# In standard deviations of chance.
_LEAST_SIGNIFICANCE = 6.0


def _match(excerpt: Excerpt) -> Match | None:
    powers = tone_powers(excerpt, _RATE_HZ, _TONES, _MOST_S)
    odd = powers @ np.array([-1, 1, -1, 1]) / (powers.sum(axis=2) + TINY)
    for bits in (column[first::PER_SYMBOL] for column in odd.T for first in range(PER_SYMBOL)):
        if np.abs(np.correlate(bits, _SYNC, "full")).max() > _LEAST_SIGNIFICANCE * np.linalg.norm(bits):
            parameters = {"symbol_rate_hz": _RATE_HZ, "levels": _TONES, "deviation_hz": 1.5 * _RATE_HZ}
            return "1.46 Bd 4FSK, WSPR sync sequence", parameters
    return None


MATCHER = Matcher("wspr", _match, (3, 30), 27.0, (_RATE_HZ,))
