"""Frequencies as people type and read them."""

import re
from decimal import Decimal

from monitor.core.errors import InputError

_EXPONENTS = {"": 0, "k": 3, "m": 6, "g": 9}
_FREQUENCY = re.compile(
    r"([+-]?(?:[0-9]{1,20}\.?[0-9]{0,20}|\.[0-9]{1,20})(?:e[+-]?[0-9]{1,2})?)\s*([kmg]?)(?:hz|sps|s/s)?",
    re.IGNORECASE | re.ASCII,
)


def parse_hz(text: str) -> float:
    """Read `2400000`, `2.4e6`, `2.4M`, `433.92 MHz` or `250 kS/s`. Case is ignored: `m` is mega, never milli."""
    match = _FREQUENCY.fullmatch(" ".join(text.split()))
    if match is None:
        hint = " Use a point for decimals and no thousands separator." if "," in text else ""
        raise InputError(f"{text[:40]!r} is not a frequency. Write it like 2400000, 2.4e6, 2.4M or 433.92MHz.{hint}")
    # Decimal, so that 433.92M is exactly 433920000.
    return float(Decimal(match[1]).scaleb(_EXPONENTS[match[2].lower()]))


def format_hz(value_hz: float, digits: int = 9, unit: str = "Hz") -> str:
    """`433.92 MHz`, to at most `digits` significant digits. Pass `unit="S/s"` for a sample rate."""
    rounded = float(f"{value_hz:.{digits}g}")
    for prefix, size in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if abs(rounded) >= size:
            return f"{rounded / size:.12g} {prefix}{unit}"
    return f"{rounded:.12g} {unit}"
