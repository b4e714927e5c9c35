"""Bluetooth Low Energy (Core specification, volume 6), at 1 or 2 Mbit/s."""

import numpy as np

from models.core.arrays import Array
from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import STEADY, Match, Matcher
from models.measure.protocols.sync import Hit, Track, bits_of, frequency_track

_MOST_BITS, _WIDTH_PER_RATE = 5000, 1.6
# Advertising and test packets have a fixed access address.
_FIXED = {"advertising": 0x8E89BED6, "test": 0x71764129}
_FIXED_WORDS = np.array([bits_of(f"{address:032b}"[::-1]) for address in _FIXED.values()])
_FIXED_WORDS = np.hstack((np.outer(_FIXED_WORDS[:, 0], bits_of("10101010")), _FIXED_WORDS))
_FIXED_LIKENESS, _PREAMBLE_LIKENESS = 0.86, 0.9
# The modulation index may be 0.45 to 0.55. Gaussian shaping and the mean over a symbol take a fifth off.
_LEAST_DEVIATION, _MOST_DEVIATION = 0.17, 0.222
# Nordic's radios can send a fifth octet of address.
_ADDRESS_BITS, _HEADER_BITS, _CRC_BITS = (32, 40), 16, 24
_LONGEST_LEAD, _LONGEST_TAIL = 40, 7


def _whitening(channel: int) -> list[int]:
    register, bits = [1, *map(int, f"{channel:06b}")], []
    for _ in range(_HEADER_BITS):
        bits.append(out := register.pop())
        register.insert(0, out)
        register[4] ^= out
    return bits


_WHITENING = np.array([_whitening(channel) for channel in range(40)])


def _is_address(bits: Array) -> bool:
    """The standard's rules for a connection's access address."""
    changes = np.flatnonzero(np.diff(bits))
    return bool(
        len(changes) <= 24 and np.diff(changes, prepend=-1, append=31).max() <= 6 and (changes >= 26).sum() >= 2
    )


def _is_packet(track: Track, hit: Hit, preamble: int) -> bool:
    """Whether the burst opens with this preamble, and is as long as its whitened header says on some channel."""
    start, stop = track.on_around(hit, preamble)
    if not -_LONGEST_LEAD < start < 2 or stop < preamble + min(_ADDRESS_BITS) + _HEADER_BITS + _CRC_BITS - 2:
        return False
    lead = track.symbols(hit, round(start) + 4, -1)
    levels = track.symbols(hit, preamble, int(stop) - 2)
    deviation = float(np.abs(levels).mean()) * abs(hit.scale)
    if (len(lead) and np.ptp(lead) > 1.5) or not _LEAST_DEVIATION < deviation < _MOST_DEVIATION:
        return False
    for bits in (levels > 0, levels < 0) if _is_address(levels[:32] > 0) else ():
        for address in _ADDRESS_BITS:
            headers = bits[address : address + _HEADER_BITS] ^ _WHITENING
            tails = stop - (preamble + address + _HEADER_BITS + _CRC_BITS + headers[:, 8:] @ 2 ** np.arange(3, 11))
            # The header's last two flags are reserved.
            if ((tails > -2) & (tails < _LONGEST_TAIL) & ~headers[:, 6:8].any(axis=1)).any():
                return True
    return False


def _evidence(track: Track, preamble: int) -> str | None:
    for hit in track.find(_FIXED_WORDS, _FIXED_LIKENESS):
        return f"{list(_FIXED)[hit.word]} access address"
    # The preamble's alternation runs on into the address.
    hits = track.find(bits_of("10" * (preamble // 2) + "1")[None], _PREAMBLE_LIKENESS)
    hits = [hit for hit in hits if track.is_near_start(hit, _LONGEST_LEAD)]
    return "preamble, access address and length" if any(_is_packet(track, hit, preamble) for hit in hits) else None


def _match(excerpt: Excerpt) -> Match | None:
    for megabits in (1, 2):
        rate_hz = megabits * 1e6
        if not 0.6 * rate_hz < excerpt.bandwidth_hz < 2.4 * rate_hz:
            continue
        track = frequency_track(excerpt, rate_hz, _WIDTH_PER_RATE * rate_hz, _MOST_BITS / rate_hz)
        if evidence := _evidence(Track(track.values / np.float32(rate_hz), track.power), 8 * megabits):
            parameters = {"symbol_rate_hz": rate_hz, "levels": 2, "deviation_hz": rate_hz / 4}
            return f"{megabits} MBd GFSK, BLE {evidence}", parameters
    return None


MATCHER = Matcher("ble", _match, (0.6e6, 4.8e6), 40e-6, (1e6, 2e6), kurtoses=STEADY)
