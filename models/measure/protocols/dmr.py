"""DMR (ETSI TS 102 361-1): a sync word in the middle of a 30 ms slot."""

from models.measure.excerpt import Excerpt
from models.measure.protocols import land_mobile
from models.measure.protocols.matcher import STEADY, Match, Matcher
from models.measure.protocols.sync import dibits_of

_RATE_HZ, _DEVIATION_HZ, _SLOT = 4800, 1944, 144
# For voice from a base station, from a mobile, and in the two slots of direct mode. Those for data are their negatives.
_WORDS = dibits_of("755FD7DF75F7", "7F7D5DD57DFD", "5D577F7757FF", "7DFFD5F55D5F")


def _match(excerpt: Excerpt) -> Match | None:
    track = land_mobile.demodulate(excerpt, _RATE_HZ)
    if not land_mobile.is_framed(track, land_mobile.find_words(track, _WORDS, _DEVIATION_HZ), _SLOT):
        return None
    return "4800 Bd 4FSK, DMR sync", land_mobile.parameters(_RATE_HZ, _DEVIATION_HZ)


MATCHER = Matcher("dmr", _match, (4e3, 22e3), 0.02, (_RATE_HZ,), kurtoses=STEADY)
