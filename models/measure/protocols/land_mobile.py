"""What DMR, P25, NXDN and dPMR share: four levels, and a sync word at the start of each frame."""

import numpy as np

from models.core.arrays import Array
from models.measure.excerpt import Excerpt
from models.measure.protocols.sync import Hit, Track, frequency_track, in_step

_MOST_S = 1.3
_WIDTH_PER_RATE = 2.5
# Averaging over a symbol takes up to a quarter off the deviation.
_LEAST_DEVIATION, _MOST_DEVIATION = 0.6, 1.3
# One clean word of 24 symbols is enough, and so are two fair ones or three poor ones in step.
_CLEAN, _FAIR, POOR = 0.95, 0.89, 0.82


def demodulate(excerpt: Excerpt, symbol_rate_hz: float, *, is_differential: bool = False) -> Track:
    width_hz = _WIDTH_PER_RATE * symbol_rate_hz
    return frequency_track(excerpt, symbol_rate_hz, width_hz, _MOST_S, is_differential=is_differential)


def find_words(track: Track, words: Array, deviation_hz: float, least: float = POOR) -> list[Hit]:
    """Those at about the standard's deviation, which is that of the outer levels."""
    hits = track.find(words, least)
    return [hit for hit in hits if _LEAST_DEVIATION < 3 * abs(hit.scale) / deviation_hz < _MOST_DEVIATION]


def has_inner_levels(track: Track, hit: Hit) -> bool:
    """Whether the data around a word use all four levels. Two-level data would hold any word now and then."""
    levels = np.abs(track.symbols(hit, -48, 72))
    return bool(np.mean(levels < 1.6) > 0.2 and np.mean(levels < 4.2) > 0.9)


def is_framed(track: Track, hits: list[Hit], frame: int) -> bool:
    """For words of 24 symbols, which come whole multiples of `frame` symbols apart."""
    hits = [hit for hit in hits if has_inner_levels(track, hit)]
    clean, fair = ([hit for hit in hits if hit.likeness > least] for least in (_CLEAN, _FAIR))
    return bool(clean) or in_step(fair, frame) >= 2 or in_step(hits, frame) >= 3


def parameters(symbol_rate_hz: float, deviation_hz: float) -> dict[str, float]:
    return {"symbol_rate_hz": symbol_rate_hz, "levels": 4, "deviation_hz": deviation_hz}
