"""What a user asks to scan, and how far a scan has got."""

import math
import operator
from collections.abc import Iterable

import msgspec

from monitor.core.errors import InputError
from monitor.core.units import band_edges, format_hz, typed_hz

Band = tuple[float, float]

MOST_RANGES = 1000
CHANNEL_HZ = 25e3
"""The width of the range that a single frequency stands for."""


class Scan(msgspec.Struct, frozen=True, kw_only=True):
    """
    Attributes:
        ranges_hz: In order, and apart from one another.
        pass_number: Of the pass that is under way, counted from 1.
        hops: The quick visits that cover the ranges once.
        revisit_s: The mean length of the latest passes, long visits included. None until one has ended.
        parked_hz: The centre at which the radio stays, or None while it sweeps.
    """

    ranges_hz: tuple[Band, ...]
    pass_number: int = msgspec.field(name="pass")
    hops: int
    revisit_s: float | None = None
    parked_hz: float | None = None

    def __post_init__(self) -> None:
        edges_hz = [edge for band_hz in self.ranges_hz for edge in band_hz]
        if not 1 <= len(self.ranges_hz) <= MOST_RANGES or not all(
            map(operator.lt, edges_hz, [*edges_hz[1:], math.inf])
        ):
            raise ValueError("a scan's ranges must be in order, and apart")
        if not math.isfinite(edges_hz[0] + (self.revisit_s or 0) + (self.parked_hz or 0)):
            raise ValueError("a scan's times and frequencies must be finite")


def parse_ranges(text: str, *, bare_mhz: bool = False) -> tuple[Band, ...]:
    """Read `400M:470M`, `144 to 146 MHz, 430M:440M` or `145.5M, 433.92M`. `bare_mhz` is for the window."""
    ranges = []
    for item in filter(str.strip, text.split(",")):
        edges = [typed_hz(edge, bare_mhz=bare_mhz) for edge in band_edges(item)]
        is_channel = len(edges) == 1
        ranges.append((edges[0] - CHANNEL_HZ / 2, edges[0] + CHANNEL_HZ / 2) if is_channel else (edges[0], edges[1]))
    return tidy_ranges(ranges)


def tidy_ranges(ranges_hz: Iterable[Band]) -> tuple[Band, ...]:
    """In order, with those that overlap or touch joined. Raises InputError for what is no list of ranges."""
    ranges_hz = sorted(ranges_hz)
    if not 1 <= len(ranges_hz) <= MOST_RANGES:
        raise InputError(f"There are {len(ranges_hz)} ranges to scan. Give 1 to {MOST_RANGES}, such as 400M:470M.")
    joined: list[Band] = []
    for low_hz, high_hz in ranges_hz:
        if not 0 <= low_hz < high_hz < math.inf:
            raise InputError(
                f"A range runs from {format_hz(low_hz)} to {format_hz(high_hz)}. "
                "Give the lower edge first, such as 400M:470M."
            )
        if joined and low_hz <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(joined[-1][1], high_hz))
        else:
            joined.append((low_hz, high_hz))
    return tuple(joined)


def describe_ranges(ranges_hz: tuple[Band, ...]) -> str:
    """`400 MHz to 470 MHz`, or `3 ranges from 144 MHz to 470 MHz`."""
    whole = f"{format_hz(ranges_hz[0][0])} to {format_hz(ranges_hz[-1][1])}"
    return whole if len(ranges_hz) == 1 else f"{len(ranges_hz)} ranges from {whole}"
