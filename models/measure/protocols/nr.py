"""5G NR (3GPP TS 38.211): its primary synchronisation signal, or its prefix at a spacing that LTE does not have."""

import numpy as np

from models.core.arrays import Array
from models.measure.excerpt import Excerpt
from models.measure.protocols import cellular
from models.measure.protocols.matcher import VARYING, Match, Matcher

_SPACINGS_HZ = (30e3, 15e3)
_LEAST_LIKENESS = 0.45
# Without the synchronisation signal, the prefix must be beyond doubt.
_LEAST_SIGNIFICANCE, _LEAST_COHERENCE, _MOST_LEAK, _LEAST_SYMBOLS = 6.5, 0.35, 0.15, 8


def _primary() -> Array:
    """The three shifts of the m-sequence of 127."""
    bits = [0, 1, 1, 0, 1, 1, 1]
    while len(bits) < 127:
        bits.append(bits[-3] ^ bits[-7])
    return np.array([np.roll(1 - 2 * np.array(bits), -43 * shift) for shift in range(3)])


_PRIMARY = _primary()


def _match(excerpt: Excerpt) -> Match | None:
    for spacing_hz in _SPACINGS_HZ:
        if not (carrier := cellular.find_carrier(excerpt, spacing_hz)):
            continue
        start, timing = f"{spacing_hz / 1e3:.0f} kHz OFDM, NR", carrier.timing
        if cellular.holds_sequence(carrier.steps, _PRIMARY, _LEAST_LIKENESS):
            return f"{start} primary synchronisation signal", cellular.parameters(spacing_hz)
        is_plain = timing.coherence > _LEAST_COHERENCE and timing.leak < _MOST_LEAK
        is_sure = timing.significance > _LEAST_SIGNIFICANCE and len(timing.starts) >= _LEAST_SYMBOLS
        if spacing_hz != cellular.BASE_SPACING_HZ and is_plain and is_sure:
            return f"{start} cyclic prefix", cellular.parameters(spacing_hz)
    return None


MATCHER = Matcher("nr", _match, (0.3e6, 110e6), 0.0001, spacings_hz=_SPACINGS_HZ, kurtoses=VARYING)
