"""AIS (ITU-R M.1371): 9600 Bd GMSK with a training sequence, and a frame whose check holds."""

import numpy as np

from models.measure.excerpt import Excerpt
from models.measure.protocols import hdlc
from models.measure.protocols.matcher import STEADY, Match, Matcher
from models.measure.protocols.sync import bits_of, frequency_track

_RATE_HZ, _WIDTH_HZ, _MOST_S = 9600, 15e3, 0.6
# The last 16 bits of training and the flag, in NRZI. The alternation may end on either bit.
_OPENINGS = np.array([np.cumprod(bits_of(bits * 8 + "01111110")) for bits in ("01", "10")])
_LIKENESS, _LEAST_OCTETS, _LONGEST_BITS = 0.85, 9, 5 * 256


def _match(excerpt: Excerpt) -> Match | None:
    track = frequency_track(excerpt, _RATE_HZ, _WIDTH_HZ, _MOST_S)
    for hit in track.find(_OPENINGS, _LIKENESS):
        levels = track.symbols(hit, _OPENINGS.shape[1] - 9, _LONGEST_BITS) > 0
        if any(start == 8 for start, _ in hdlc.frames(levels, _LEAST_OCTETS)):
            parameters = {"symbol_rate_hz": _RATE_HZ, "levels": 2, "deviation_hz": _RATE_HZ / 4}
            return "9600 Bd GMSK, AIS training and frame check", parameters
    return None


MATCHER = Matcher("ais", _match, (6e3, 24e3), 0.015, (_RATE_HZ,), kurtoses=STEADY)
