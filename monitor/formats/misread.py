"""Notice samples that are plainly in another format than the one they are read as.

Each test looks for a pattern that the wrong reading makes and a receiver does not, clipped or not.
"""

import numpy as np
from numpy.typing import NDArray

from monitor.formats.samples import SampleFormat, parse_format

PROBE_BYTES = 1 << 17
MIN_PROBE_BYTES = 4096
_UNIFORM_16_BIT_SPREAD = 65536 / 12**0.5

Bytes = NDArray[np.uint8]


def misread_warning(data: bytes, read_as: SampleFormat) -> str | None:
    """A sentence that names the likely format of `data`, or None if `read_as` may well be right."""
    raw = np.frombuffer(data, np.uint8)[: len(data) // 8 * 8]
    words = raw.view("<u8")
    # Digital silence looks the same in every format.
    raw = words[words != 0].view(np.uint8)
    if len(raw) < MIN_PROBE_BYTES or not read_as.is_complex or read_as.width == 3:
        return None
    likely = _likely_format(raw, read_as)
    if likely is None:
        return None
    return f"The samples are read as {read_as.name} but look like {likely}. Try --format {likely}."


def _likely_format(raw: Bytes, read_as: SampleFormat) -> str | None:
    own = _reversed(raw, read_as.width) if read_as.big_endian else raw
    if read_as.kind == "f":
        doubles = _reversed(raw, 8) if read_as.big_endian else raw
        if read_as.width == 4 and not (_wild_as_floats(own) or _tidy_as_doubles(doubles)):
            return None
        if read_as.width == 8 and not (_wild_as_doubles(own) or _tidy_as_floats(_low_words(own))):
            return None
        other = _float_format(raw) or _eight_bit_format(raw) or "cs16"
        return None if parse_format(other).datatype == read_as.datatype else other
    if likely := _float_format(raw):
        return likely
    if read_as.width == 1:
        return _instead_of_bytes(raw, read_as.kind)
    narrow = _eight_bit_format(raw)
    # The rails of unsigned words are bytes of 0 and 255, which look like a weak cs8.
    return narrow if narrow and (narrow, read_as.kind) != ("cs8", "u") else _instead_of_words(own, read_as)


def _reversed(raw: Bytes, width: int) -> Bytes:
    return raw.view(f"u{width}").byteswap().view(np.uint8)


def _low_words(raw: Bytes) -> Bytes:
    return raw.view("<u4")[::2].copy().view(np.uint8)


def _float_format(raw: Bytes) -> str | None:
    if _tidy_as_doubles(raw):
        return "cf64"
    if _tidy_as_floats(raw):
        return "cf32"
    if _tidy_as_doubles(_reversed(raw, 8)):
        return "cf64_be"
    return "cf32_be" if _tidy_as_floats(_reversed(raw, 4)) else None


def _instead_of_words(own: Bytes, read_as: SampleFormat) -> str | None:
    """Integers of 16 or 32 bits, given little-endian, that have another sign, byte order or width."""
    bits, is_signed = 8 * read_as.width, read_as.kind == "i"
    order, other_order = ("be", "le") if read_as.big_endian else ("le", "be")
    top = own[read_as.width - 1 :: read_as.width]
    if _wraps_round((top if is_signed else top ^ np.uint8(0x80)).view(np.int8)):
        return f"c{'u' if is_signed else 'i'}{bits}_{order}"
    if not is_signed:
        return None
    if bits == 16 and not _low_and_high_bytes(own) and _low_and_high_bytes(_reversed(own, 2)):
        return f"ci16_{other_order}"
    # As shares of the spread of uniform values, which the low half of a wider sample has.
    low, high = (float(np.std(own.view("<i2")[first::2])) / _UNIFORM_16_BIT_SPREAD for first in (0, 1))
    if bits == 32:
        return f"ci16_{order}" if 0 < high < 0.5 and 0.8 < low / high < 1.25 else None
    is_uniform = np.bincount(own[1::4] >> 5).max() < 0.15 * len(own[1::4])
    return "cs32" if is_uniform and high < 0.5 and not read_as.big_endian else None


def _instead_of_bytes(raw: Bytes, kind: str) -> str | None:
    if _low_and_high_bytes(raw):
        return "cs16"
    if kind == "u":
        return "cs8" if _wraps_round((raw ^ np.uint8(0x80)).view(np.int8)) else None
    return "cu8" if _wraps_round(raw.view(np.int8)) else None


def _wraps_round(values: NDArray[np.int8]) -> bool:
    """The other sign convention puts zero at the rails, so the signal seems to leap from one to the other."""
    share = np.bincount(values.astype(np.int16) + 128, minlength=256) / len(values)
    if min(share[:2].sum(), share[-2:].sum()) < 0.001:
        return False
    middle = share[64:192].sum()
    # Clipping also crowds the rails, but piles up on the last code alone.
    if share[0] + share[-1] > 3 * (share[1] + share[-2]):
        return bool(middle < 0.002)
    return bool(middle < 0.2 or _roughness(values) > 1.5 * _roughness(values ^ np.int8(-128)))


def _roughness(values: NDArray[np.int8]) -> float:
    """The mean square of the steps in I and in Q."""
    return float(np.mean((values[2:].astype(np.float32) - values[:-2]) ** 2))


def _exponents(raw: Bytes) -> NDArray[np.uint32]:
    words = raw.view("<u4")
    return (words[words << 1 != 0] >> 23) & 0xFF


def _wild_as_floats(raw: Bytes) -> bool:
    """Integers read as floats are often beyond 1e12 or under 1e-30, in many ways. A program's NaNs are all alike."""
    words = raw.view("<u4")
    exponents = (words >> 23) & 0xFF
    extreme = words[(words << 1 != 0) & ((exponents > 167) | (exponents < 27))]
    _, counts = np.unique(extreme, return_counts=True)
    return bool(len(extreme) - np.sort(counts)[-4:].sum() > 0.2 * len(words))


def _tidy_as_floats(raw: Bytes) -> bool:
    """Real floats have both signs and sizes between 1e-9 and 1e6, and their top bytes are unlike the others."""
    exponents = _exponents(raw)
    if len(exponents) == 0 or np.mean((exponents > 97) & (exponents < 147)) < 0.99:
        return False
    return bool(0.2 < np.mean(raw[3::4] >> 7) < 0.8 and _distance(raw[3::4], raw[1::4]) > 0.6)


def _double_exponents(raw: Bytes) -> NDArray[np.int64]:
    return (raw.view("<i8") >> 52 & 0x7FF) - 1023


def _wild_as_doubles(raw: Bytes) -> bool:
    """Other formats read as doubles are mostly beyond 1e12 or under 1e-30. NaNs are left to be counted."""
    exponents, is_zero = _double_exponents(raw), raw.view("<u8") << 1 == 0
    return bool(np.mean(((exponents < -100) & ~is_zero) | ((exponents > 40) & (exponents < 1024))) > 0.5)


def _tidy_as_doubles(raw: Bytes) -> bool:
    """Real doubles take many sizes between 1e-9 and 1e6, and their low halves are not floats of such sizes."""
    exponents = _double_exponents(raw)
    if np.mean((exponents > -30) & (exponents < 20)) < 0.99 or not 0.2 < np.mean(raw[7::8] >> 7) < 0.8:
        return False
    low_exponents = raw.view("<u4")[::2] >> 23 & 0xFF
    return bool(np.mean((low_exponents > 97) & (low_exponents < 147)) < 0.5 and len(np.unique(raw.view("<u8"))) > 16)


def _distance(first: Bytes, second: Bytes) -> float:
    """How unlike two sets of bytes are, from 0 to 1, in 32 bins."""
    shares = [np.bincount(part >> 3, minlength=32) / len(part) for part in (first, second)]
    return float(np.abs(shares[0] - shares[1]).sum() / 2)


def _spread(values: Bytes) -> float:
    """The root mean square of bytes read as signed. Uniform ones give 74."""
    return float(np.sqrt(np.mean(values.view(np.int8).astype(np.float32) ** 2)))


def _low_and_high_bytes(raw: Bytes) -> bool:
    """In 16-bit samples the high bytes stay near zero, and either repeat the low ones' sign or leave them uniform."""
    low, high = raw[0::2], raw[1::2]
    if not 0 < _spread(high) < 40:
        return False
    repeats_sign = np.mean(high.view(np.int8) == low.view(np.int8) >> 7) > 0.85 and _spread(low) > 2
    return bool(repeats_sign or np.bincount(low >> 5).max() < 0.18 * len(low))


def _eight_bit_format(raw: Bytes) -> str | None:
    """Even and odd bytes that gather round one value with the same spread are I and Q of an 8-bit format."""
    for name, centred in (("cu8", raw ^ np.uint8(0x80)), ("cs8", raw)):
        even, odd = _spread(centred[0::2]), _spread(centred[1::2])
        if 1 < odd < 50 and 0.8 < even / odd < 1.25:
            return name
    return None
