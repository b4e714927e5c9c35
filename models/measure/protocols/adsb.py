"""ADS-B and the other Mode S replies (ICAO Annex 10): four preamble pulses, and a parity that holds."""

import numpy as np

from models.core.arrays import Array
from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import VARYING, Match, Matcher
from models.measure.protocols.sync import remainder
from models.measure.series import moving_mean, peaks_of

_BIT_RATE_HZ, _PER_CHIP, _WIDTH_HZ, _MOST_S = 1e6, 3, 4e6, 0.012
_PULSES, _GAPS, _PREAMBLE_CHIPS = (0, 2, 7, 9), (4, 5, 11, 12, 13, 14), 16
_POLYNOMIAL, _LONG_BITS, _SHORT_BITS = 0x1FFF409, 112, 56
_SQUITTERS, _ALL_CALL, _INTERROGATOR_CODES = (17, 18), 11, 80
_ADDRESSED = (0, 4, 5, 16, 20, 21)
_MOST_REPLIES = 40


def _replies(amplitude: Array) -> list[Array]:
    """The bits after each of the strongest preambles, at the three nearest timings."""
    count = len(amplitude) - (_PREAMBLE_CHIPS + 2 * _SHORT_BITS) * _PER_CHIP
    if count < 3:
        return []
    pulses, gaps = (np.array([amplitude[k * _PER_CHIP :][:count] for k in chips]) for chips in (_PULSES, _GAPS))
    contrast = pulses.mean(axis=0) - gaps.mean(axis=0)
    starts = peaks_of(contrast, 0.3)
    starts = starts[pulses[:, starts].min(axis=0) > 1.3 * gaps[:, starts].max(axis=0)]
    starts = starts[np.argsort(-contrast[starts])[:_MOST_REPLIES]]
    chips = (starts[:, None] + np.array([0, -1, 1])).reshape(-1, 1) + _PER_CHIP * (
        _PREAMBLE_CHIPS + np.arange(2 * _LONG_BITS)
    )
    levels = amplitude.take(chips, mode="clip")
    return list((levels[:, ::2] > levels[:, 1::2]).astype(int))


def _kind(replies: list[Array]) -> str | None:
    kind, forms_by_address = None, dict[int, int]()
    for bits in replies:
        form = int(bits[:5] @ (16, 8, 4, 2, 1))
        if form not in (*_SQUITTERS, _ALL_CALL, *_ADDRESSED):
            continue
        parity = remainder(bits[: _LONG_BITS if form >= 16 else _SHORT_BITS], _POLYNOMIAL)
        if form in _SQUITTERS and parity == 0:
            return "ADS-B"
        # Other replies add the aircraft's address to the parity, so two different ones leave the same remainder.
        is_repeated = form in _ADDRESSED and parity and forms_by_address.setdefault(parity, form) != form
        if is_repeated or (form == _ALL_CALL and parity < _INTERROGATOR_CODES):
            kind = "Mode S"
    return kind


def _match(excerpt: Excerpt) -> Match | None:
    signal = excerpt.cut(2 * _PER_CHIP * _BIT_RATE_HZ, _WIDTH_HZ, _MOST_S)
    kind = _kind(_replies(moving_mean(np.abs(signal.samples), 2)))
    parameters = {"symbol_rate_hz": _BIT_RATE_HZ, "pulse_width_s": 0.5 / _BIT_RATE_HZ}
    return (f"1 Mbit/s PPM, {kind} preamble and parity", parameters) if kind else None


MATCHER = Matcher(
    "adsb", _match, (0.7e6, 16e6), 60e-6, (_BIT_RATE_HZ, 2 * _BIT_RATE_HZ), family="keyed", kurtoses=VARYING
)
