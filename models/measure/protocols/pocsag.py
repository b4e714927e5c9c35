"""POCSAG paging (ITU-R M.584): a sync codeword, and valid codewords after it."""

import numpy as np

from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import STEADY, Match, Matcher
from models.measure.protocols.sync import PER_SYMBOL, Track, bits_of, remainder
from models.measure.series import block_means, lagged, moving_mean, power_of

# 38.4 kS/s is a whole multiple of five samples a symbol at 512 Bd. For the other rates it is 36 kS/s.
_SAMPLE_RATES_HZ = {1200: 36000, 2400: 36000, 512: 38400}
_WIDTH_HZ, _MOST_S = 18e3, 1.3
_SYNC, _POLYNOMIAL, _LIKENESS, _CODEWORDS = bits_of(f"{0x7CD215D8:032b}")[None], 0x769, 0.85, 3


def _match(excerpt: Excerpt) -> Match | None:
    for rate_hz, sample_rate_hz in _SAMPLE_RATES_HZ.items():
        x, step = excerpt.cut(sample_rate_hz, _WIDTH_HZ, _MOST_S).samples, sample_rate_hz // rate_hz // PER_SYMBOL
        turns = moving_mean(block_means(np.angle(lagged(x, 1)), step), PER_SYMBOL)
        track = Track(turns, block_means(power_of(x[1:]), step))
        for hit in track.find(_SYNC, _LIKENESS):
            bits = (track.symbols(hit, 32, 32 * (1 + _CODEWORDS)) > 0).astype(int)
            words = bits[: len(bits) // 32 * 32].reshape(-1, 32)
            if sum(word.any() and remainder(word[:31], _POLYNOMIAL) == 0 for word in words) >= _CODEWORDS - 1:
                return f"{rate_hz} Bd FSK, POCSAG sync", {"symbol_rate_hz": rate_hz, "levels": 2}
    return None


MATCHER = Matcher("pocsag", _match, (6e3, 24e3), 0.05, tuple(_SAMPLE_RATES_HZ), kurtoses=STEADY)
