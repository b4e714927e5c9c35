"""NAVTEX and other SITOR-B (ITU-R M.625): 100 Bd FSK, whose characters have four marks in seven and come twice."""

import numpy as np

from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import STEADY, Match, Matcher
from models.measure.protocols.sync import frequency_track

_RATE_HZ, _WIDTH_HZ, _MOST_S = 100, 400, 8.0
_CHARACTER_BITS, _REPEATED_AFTER, _LEAST_CHARACTERS = 7, 5, 30


def _match(excerpt: Excerpt) -> Match | None:
    for bits in frequency_track(excerpt, _RATE_HZ, _WIDTH_HZ, _MOST_S).slicings():
        for first in range(_CHARACTER_BITS):
            count = (len(bits) - first) // _CHARACTER_BITS
            characters = bits[first:][: count * _CHARACTER_BITS].reshape(count, _CHARACTER_BITS)
            marks = np.bincount(characters.sum(axis=1), minlength=8)
            if count < _LEAST_CHARACTERS or marks[3:5].max() < 0.85 * count:
                continue
            is_repeated = (characters[_REPEATED_AFTER:] == characters[:-_REPEATED_AFTER]).all(axis=1)
            is_text = len(np.unique(characters, axis=0)) > 6
            if is_text and max(is_repeated[::2].mean(), is_repeated[1::2].mean()) > 0.6:
                parameters: dict[str, float] = {"symbol_rate_hz": _RATE_HZ, "levels": 2, "deviation_hz": 85}
                return "100 Bd FSK, SITOR-B code and repetition", parameters
    return None


MATCHER = Matcher("navtex", _match, (170, 800), 2.2, (_RATE_HZ,), kurtoses=STEADY)
