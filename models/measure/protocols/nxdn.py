"""NXDN: a frame sync word every 192 symbols, at 2400 or 4800 Bd."""

import numpy as np

from models.measure.excerpt import Excerpt
from models.measure.protocols import land_mobile
from models.measure.protocols.matcher import STEADY, Match, Matcher
from models.measure.protocols.sync import Hit, Track, dibits_of, in_step

_DEVIATIONS_HZ = {2400: 1050, 4800: 2400}
_WORD, _FRAME, _LICH_SYMBOLS = dibits_of("CDF59"), 192, 8
_LIKENESS, _LEAST_FRAMES, _LEAST_SHARE = 0.94, 3, 0.3


def _opens_frame(track: Track, hit: Hit) -> bool:
    """Ten symbols often match by chance, but the link information after them takes only the outer levels."""
    length = _WORD.shape[1]
    levels = track.symbols(hit, 0, length + _LICH_SYMBOLS)
    is_exact = np.abs(levels[:length] - _WORD[0]).max() < 1.1
    return bool(is_exact and len(levels) == length + _LICH_SYMBOLS and np.abs(levels[length:]).min() > 1.8)


def _match(excerpt: Excerpt) -> Match | None:
    for rate_hz, deviation_hz in _DEVIATIONS_HZ.items():
        track = land_mobile.demodulate(excerpt, rate_hz)
        hits = land_mobile.find_words(track, _WORD, deviation_hz, _LIKENESS)
        hits = [hit for hit in hits if _opens_frame(track, hit) and land_mobile.has_inner_levels(track, hit)]
        if in_step(hits, _FRAME, 0.7) >= max(_LEAST_FRAMES, _LEAST_SHARE * len(hits)):
            return f"{rate_hz} Bd 4FSK, NXDN frame sync", land_mobile.parameters(rate_hz, deviation_hz)
    return None


MATCHER = Matcher("nxdn", _match, (2e3, 22e3), 0.085, tuple(_DEVIATIONS_HZ), kurtoses=STEADY)
