"""Frequencies as people type and read them.

A number with no unit is in hertz, unless it is so small that MHz or kHz may be meant. Then it is refused, except in the
window, where it is in MHz.
"""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

from monitor.core.errors import InputError

_EXPONENTS = {"": 0, "k": 3, "m": 6, "g": 9}
_FREQUENCY = re.compile(
    r"([+-]?(?:[0-9]{1,20}\.?[0-9]{0,20}|\.[0-9]{1,20})(?:e[+-]?[0-9]{1,2})?)\s*([kmg]?)(?:hz|sps|s/s)?",
    re.IGNORECASE | re.ASCII,
)
_BAND = re.compile(r"(.*?[^\se])\s*(?:\bto\b|\.\.|[-:\u2013\u2014\u2212])\s*(.+)", re.IGNORECASE)
_UNIT = re.compile(r"[a-z]*$", re.IGNORECASE)
# No frequency is a million MHz.
_SURELY_HZ = 1e6


@dataclass(frozen=True)
class Quantity:
    """The sizes that decide what a number with no unit means.

    Attributes:
        least_hz: From here up, a whole number is taken as hertz.
        most_mhz: Below this, a number is plausible in MHz.
    """

    least_hz: float
    most_mhz: float


# The limits leave room for VLF, for sound cards and for narrow channels.
FREQUENCY = Quantity(least_hz=10_000, most_mhz=100_000)
RATE = Quantity(least_hz=4000, most_mhz=1000)
WIDTH = Quantity(least_hz=1000, most_mhz=1000)


def parse_hz(text: str) -> float:
    """Read `2400000`, `2.4e6`, `2.4M`, `433.92 MHz` or `250 kS/s`. Case is ignored: `m` is mega, never milli.

    Any number with no unit is in hertz. What a person typed goes through `typed_hz`.
    """
    match = _FREQUENCY.fullmatch(" ".join(text.split()).replace("\u2212", "-"))
    if match is None:
        hint = " Use a point for decimals and no thousands separator." if "," in text else ""
        raise InputError(f"{text[:40]!r} is not a frequency. Write it like 2400000, 2.4e6, 2.4M or 433.92MHz.{hint}")
    # Decimal, so that 433.92M is exactly 433920000.
    return float(Decimal(match[1]).scaleb(_EXPONENTS[match[2].lower()]))


def typed_hz(text: str, quantity: Quantity = FREQUENCY, *, bare_mhz: bool = False) -> float:
    """A frequency by the module's rule. `bare_mhz` is for the window."""
    text = text.strip()
    hz = parse_hz(text)
    if hz == 0 or text[-1].isalpha():
        return hz
    may_be_mhz = abs(hz) < quantity.most_mhz
    if bare_mhz and may_be_mhz:
        return parse_hz(f"{text}M")
    # A program that passes on a measured rate prints a decimal point. A person who means kS/s does not.
    is_printed = quantity is RATE and not may_be_mhz and "." in text
    if (abs(hz) < quantity.least_hz and not is_printed) or (may_be_mhz and not hz.is_integer()):
        raise InputError(f'{text} has no unit. Write "{text} MHz", "{text} kHz" or "{text} Hz".')
    return hz


def band_edges(text: str) -> list[str]:
    """The two frequencies of `433M:435M` or `433 to 435 MHz`, for `typed_hz`. Text that is no range stays whole.

    The last unit serves both edges, except in `433000000-435M`.
    """
    if not (match := _BAND.fullmatch(text.strip()[:200])):
        return [text]
    low, high = match.groups()
    shared = low if low[-1].isalpha() else low + _UNIT.findall(high)[0]
    is_hz = parse_hz(low) >= _SURELY_HZ and parse_hz(shared) > parse_hz(high)
    return [low if is_hz else shared, high]


def round_to_width(frequency_hz: float, bandwidth_hz: float) -> float:
    """The middle of a band is known to a tenth or a hundredth of its width, and further digits are noise."""
    return float(round(frequency_hz, 1 - math.floor(math.log10(max(bandwidth_hz, 10))))) + 0.0


def format_hz(value_hz: float, digits: int = 9, unit: str = "Hz") -> str:
    """`433.92 MHz`, to at most `digits` significant digits. Pass `unit="S/s"` for a sample rate."""
    rounded = float(f"{value_hz:.{digits}g}")
    for prefix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(rounded) >= size:
            return f"{rounded / size:.12g} {prefix}{unit}"
    return f"{rounded:.12g} {unit}"
