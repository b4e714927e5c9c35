"""GSM (3GPP TS 45.002): the training sequences of its GMSK bursts."""

import numpy as np

from models.core.arrays import Array
from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import STEADY, Match, Matcher
from models.measure.protocols.sync import Hit, Track, bits_of, frequency_track, in_step

_RATE_HZ, _WIDTH_HZ, _MOST_S = 1625e3 / 6, 270e3, 0.015
_SLOT, _BEFORE_TRAINING = 156.25, 63
# The share of a symbol's turn of phase that falls in its own time and in its neighbours', with BT = 0.3.
_SPREAD = (0.19, 0.62, 0.19)
_FAIR, _CLEAN, _LONG_LIKENESS = 0.88, 0.95, 0.88


def _turns(*words: str) -> Array:
    """The frequency in each symbol of differentially encoded bits, as a share of the deviation."""
    return np.array([np.convolve(bits[1:] * bits[:-1], _SPREAD, "valid") for bits in map(bits_of, words)])


_TRAINING = _turns(
    "00100101110000100010010111",
    "00101101110111100010110111",
    "01000011101110100100001110",
    "01000111101101000100011110",
    "00011010111001000001101011",
    "01001110101100000100111010",
    "10100111110110001010011111",
    "11101111000100101110111100",
)
_LONG = {
    "synchronisation burst": "1011100101100010000001000000111100101101010001010111011000011011",
    "dummy burst": "1111101101110110000010100100111000001001000100000001111100011100",
}
_LONG_TURNS = _turns(*_LONG.values())


def _found(track: Track, words: Array, least: float) -> list[Hit]:
    return [hit for hit in track.find(words, least) if 0.7 < abs(hit.scale) / (_RATE_HZ / 4) < 1.3]


def _is_mid_burst(track: Track, hit: Hit) -> bool:
    start, stop = track.on_around(hit, _TRAINING.shape[1])
    return abs(start + _BEFORE_TRAINING + 2) < 7 and abs((stop - start + 10) % _SLOT - 6) < 10


def _evidence(track: Track) -> str | None:
    if hits := _found(track, _LONG_TURNS, _LONG_LIKENESS):
        return list(_LONG)[hits[0].word]
    hits = _found(track, _TRAINING, _FAIR)
    for code in {hit.word for hit in hits}:
        own = [hit for hit in hits if hit.word == code]
        placed = [hit for hit in own if _is_mid_burst(track, hit)]
        # Slots are 156 or 157 symbols long in some base stations.
        is_framed = in_step(own, _SLOT, 1.2) >= 4 or in_step(placed, _SLOT, 1.2) >= 2
        if is_framed or any(hit.likeness > _CLEAN for hit in placed):
            return "training sequence"
    return None


def _match(excerpt: Excerpt) -> Match | None:
    evidence = _evidence(frequency_track(excerpt, _RATE_HZ, _WIDTH_HZ, _MOST_S))
    parameters = {"symbol_rate_hz": _RATE_HZ, "levels": 2, "deviation_hz": _RATE_HZ / 4}
    return (f"270.8 kBd GMSK, GSM {evidence}", parameters) if evidence else None


MATCHER = Matcher("gsm", _match, (100e3, 520e3), 0.0003, (_RATE_HZ,), kurtoses=STEADY)
