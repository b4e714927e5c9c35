"""P25 (TIA-102): the frame sync of phase 1, in C4FM or CQPSK, and that of a phase 2 downlink."""

from models.measure.excerpt import Excerpt
from models.measure.protocols import land_mobile
from models.measure.protocols.matcher import Match, Matcher
from models.measure.protocols.sync import dibits_of, in_step

# Every data unit of phase 1 is a whole number of 36 symbols long.
_RATE_HZ, _DEVIATION_HZ, _FRAME, _WORD = 4800, 1800, 36, dibits_of("5575F5FF77FF")
_TDMA_RATE_HZ, _TDMA_DEVIATION_HZ, _TDMA_SLOT, _TDMA_WORD = 6000, 2250, 180, dibits_of("575D57F7FF")
_TDMA_LIKENESS, _LEAST_TDMA_WORDS = 0.88, 3


def _match(excerpt: Excerpt) -> Match | None:
    # C4FM and CQPSK turn the phase alike from one symbol to the next. Only C4FM bears a large frequency error.
    for is_differential in (True, False):
        track = land_mobile.demodulate(excerpt, _RATE_HZ, is_differential=is_differential)
        if land_mobile.is_framed(track, land_mobile.find_words(track, _WORD, _DEVIATION_HZ), _FRAME):
            return "4800 Bd, P25 phase 1 frame sync", {"symbol_rate_hz": _RATE_HZ, "levels": 4}
    track = land_mobile.demodulate(excerpt, _TDMA_RATE_HZ, is_differential=True)
    hits = land_mobile.find_words(track, _TDMA_WORD, _TDMA_DEVIATION_HZ, _TDMA_LIKENESS)
    if in_step([hit for hit in hits if land_mobile.has_inner_levels(track, hit)], _TDMA_SLOT) >= _LEAST_TDMA_WORDS:
        return "6000 Bd, P25 phase 2 sync", {"symbol_rate_hz": _TDMA_RATE_HZ, "levels": 4}
    return None


MATCHER = Matcher("p25", _match, (4e3, 22e3), 0.02, (_RATE_HZ, _TDMA_RATE_HZ))
