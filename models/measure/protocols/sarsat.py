"""Distress beacons on 406 MHz (Cospas-Sarsat T.001): 160 ms of carrier, then a frame sync in split-phase PM."""

import numpy as np
from scipy import fft

from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import Match, Matcher
from models.measure.protocols.sync import PER_SYMBOL, Track, bits_of, manchester
from models.measure.series import TINY, moving_mean, power_of, turning

# Half-bits, at 400 bit/s.
_RATE_HZ, _MOST_S = 800, 0.9
_FRAME_SYNCS = {"frame sync": "000101111", "self-test frame sync": "011010000"}
_BITS = np.array([bits_of("1" * 15 + word) for word in _FRAME_SYNCS.values()])
_LIKENESS, _CARRIER_SYMBOLS, _PHASE_SYMBOLS = 0.75, 100, 24


def _match(excerpt: Excerpt) -> Match | None:
    x = excerpt.cut(PER_SYMBOL * _RATE_HZ, PER_SYMBOL * _RATE_HZ, _MOST_S).samples
    size = fft.next_fast_len(len(x))
    x = x * turning(-int(np.abs(fft.fft(x, size)).argmax()) / size, len(x))
    carrier = moving_mean(x, _PHASE_SYMBOLS * PER_SYMBOL)
    quadrature = (x * carrier.conj()).imag / (np.abs(carrier) + np.float32(TINY))
    track = Track(moving_mean(quadrature, PER_SYMBOL), power_of(x))
    for hit in track.find(manchester(_BITS), _LIKENESS):
        halves, before = track.symbols(hit, 0, 2 * _BITS.shape[1]), track.symbols(hit, -_CARRIER_SYMBOLS, -2)
        is_exact = (np.sign(halves[::2] - halves[1::2]) == _BITS[hit.word])[2:].all()
        if is_exact and len(before) > 20 and before.std() < 0.6:
            evidence = f"400 bit/s split-phase PM, Cospas-Sarsat {list(_FRAME_SYNCS)[hit.word]}"
            return evidence, {"symbol_rate_hz": _RATE_HZ, "levels": 2}
    return None


MATCHER = Matcher("sarsat", _match, (400, 12e3), 0.15, (_RATE_HZ, _RATE_HZ / 2))
