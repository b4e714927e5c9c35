"""FT8: eight tones at 6.25 Bd, with a Costas array of seven symbols every 36."""

import numpy as np

from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import Match, Matcher
from models.measure.protocols.tones import PER_SYMBOL, tone_powers

_RATE_HZ, _TONES, _MOST_S = 6.25, 8, 15.0
_COSTAS, _APART, _LEAST_RIGHT = (3, 1, 4, 0, 6, 5, 2), 36, 12


def _match(excerpt: Excerpt) -> Match | None:
    strongest = tone_powers(excerpt, _RATE_HZ, _TONES, _MOST_S).argmax(axis=2)
    count = max(0, len(strongest) - PER_SYMBOL * (_APART + len(_COSTAS) - 1))
    for tones in (strongest, _TONES - 1 - strongest):
        places = [(PER_SYMBOL * (first + k), tone) for first in (0, _APART) for k, tone in enumerate(_COSTAS)]
        if np.sum([tones[place:][:count] == tone for place, tone in places], axis=0).max(initial=0) >= _LEAST_RIGHT:
            parameters = {"symbol_rate_hz": _RATE_HZ, "levels": _TONES, "deviation_hz": 3.5 * _RATE_HZ}
            return "6.25 Bd 8FSK, FT8 Costas arrays", parameters
    return None


MATCHER = Matcher("ft8", _match, (30, 130), 7.0, (_RATE_HZ,))
