"""dPMR (ETSI TS 102 490): the sync word of a header, or a shorter one every 160 ms."""

from models.measure.excerpt import Excerpt
from models.measure.protocols import land_mobile
from models.measure.protocols.matcher import STEADY, Match, Matcher
from models.measure.protocols.sync import dibits_of, in_step

_RATE_HZ, _DEVIATION_HZ, _FRAME = 2400, 1050, 384
_HEADER_WORD, _PAYLOAD_WORD = dibits_of("57FF5F75D577"), dibits_of("5FF77D")
_PAYLOAD_LIKENESS, _LEAST_FRAMES = 0.965, 4


def _match(excerpt: Excerpt) -> Match | None:
    track = land_mobile.demodulate(excerpt, _RATE_HZ)
    hits = land_mobile.find_words(track, _PAYLOAD_WORD, _DEVIATION_HZ, _PAYLOAD_LIKENESS)
    # Half-way to the next word comes the colour code, which takes only the outer levels.
    hits = [hit for hit in hits if (abs(track.symbols(hit, _FRAME // 2, _FRAME // 2 + 12)) > 1.8).all()]
    has_payload = in_step([hit for hit in hits if land_mobile.has_inner_levels(track, hit)], _FRAME) >= _LEAST_FRAMES
    if has_payload or land_mobile.is_framed(track, land_mobile.find_words(track, _HEADER_WORD, _DEVIATION_HZ), _FRAME):
        return "2400 Bd 4FSK, dPMR frame sync", land_mobile.parameters(_RATE_HZ, _DEVIATION_HZ)
    return None


MATCHER = Matcher("dpmr", _match, (2e3, 10e3), 0.07, (_RATE_HZ,), kurtoses=STEADY)
