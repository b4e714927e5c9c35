"""FT8: eight tones at 6.25 Bd, with a Costas array of seven symbols every 36."""

import numpy as np

from models.core.arrays import Array
from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import Match, Matcher
from models.measure.protocols.tones import PER_SYMBOL, tone_powers
from models.measure.series import TINY

_RATE_HZ, _TONES, _MOST_S = 6.25, 8, 15.0
_COSTAS, _APART, _LEAST_RIGHT, _CLEAN_SHARE = (3, 1, 4, 0, 6, 5, 2), 36, 12, 0.7


def _has_arrays(powers: Array) -> bool:
    """One clean array, or two with few errors."""
    count = len(powers) - PER_SYMBOL * (len(_COSTAS) - 1)
    shares = powers / (powers.sum(axis=2, keepdims=True) + TINY)
    places = [(shares[PER_SYMBOL * k :][:count], tone) for k, tone in enumerate(_COSTAS)]
    right = np.sum([each.argmax(axis=2) == tone for each, tone in places], axis=0)
    is_clean = np.min([each[:, :, tone] for each, tone in places], axis=0).max() > _CLEAN_SHARE
    return bool(is_clean or (right[PER_SYMBOL * _APART :] + right[: -PER_SYMBOL * _APART] >= _LEAST_RIGHT).any())


def _match(excerpt: Excerpt) -> Match | None:
    powers = tone_powers(excerpt, _RATE_HZ, _TONES, _MOST_S)
    if not (_has_arrays(powers) or _has_arrays(powers[:, :, ::-1])):
        return None
    return "6.25 Bd 8FSK, FT8 Costas array", {
        "symbol_rate_hz": _RATE_HZ,
        "levels": _TONES,
        "deviation_hz": 3.5 * _RATE_HZ,
    }


MATCHER = Matcher("ft8", _match, (30, 130), 3.0, (_RATE_HZ,))
