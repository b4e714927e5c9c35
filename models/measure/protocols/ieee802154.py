"""IEEE 802.15.4 at 2.4 GHz: each four bits are one of sixteen sequences of 32 chips."""

import numpy as np

from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import STEADY, Match, Matcher
from models.measure.protocols.sync import bits_of, frequency_track, in_step

_CHIP_RATE_HZ, _WIDTH_HZ, _MOST_S = 2e6, 2.8e6, 0.001
_FIRST = bits_of("11011001110000110101001000101110")
# Half-sine O-QPSK is MSK. Read as frequency, the last eight sequences are the negatives of the first eight.
_CHIPS = np.array([np.roll(_FIRST, 4 * shift) for shift in range(8)])
_WORDS = _CHIPS[:, 1:] * _CHIPS[:, :-1] * (-1) ** np.arange(len(_FIRST) - 1)
_LIKENESS, _LEAST_SYMBOLS = 0.75, 8


def _match(excerpt: Excerpt) -> Match | None:
    track = frequency_track(excerpt, _CHIP_RATE_HZ, _WIDTH_HZ, _MOST_S)
    hits = [hit for hit in track.find(_WORDS, _LIKENESS) if 0.5 < abs(hit.scale) / (_CHIP_RATE_HZ / 4) < 1.3]
    if in_step(hits, len(_FIRST), 0.5) < _LEAST_SYMBOLS:
        return None
    return "2 Mchip/s O-QPSK, 802.15.4 chip sequences", {"symbol_rate_hz": _CHIP_RATE_HZ}


MATCHER = Matcher("ieee802154", _match, (1.3e6, 6e6), 0.00015, (_CHIP_RATE_HZ,), kurtoses=STEADY)
