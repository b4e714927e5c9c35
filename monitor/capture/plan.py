"""Where a scan tunes."""

import math
from enum import IntEnum
from typing import Self

import msgspec

from monitor.core.errors import InputError
from monitor.core.units import format_hz
from monitor.schema.options import RadioState
from monitor.schema.scan import Band, tidy_ranges

MOST_HOPS = 20_000
"""Counted from the lowest frequency to the highest, since the scan's memory spans them."""
STRIDES_PER_HOP = 8

# Of the rate, for a radio that names no narrower width: every decimation filter rolls off, and aliases, at its edges.
_USABLE_SHARE = 0.8
# A stride is a whole number of the engine's widest bins, so that the bins of all hops line up.
_BINS = 512
# DC, and the flicker noise around it, to each side.
_DC_SHARE = 1 / 400


class View(IntEnum):
    """How well a visit shows a band. Near an edge, another part of the same signal may lie beyond it."""

    CUT = 0
    ON_DC = 1
    NEAR_EDGE = 2
    CLEAR = 3


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """Every centre is `origin_hz` plus a whole number of strides, and is known by that number: its place.

    Attributes:
        places: Those of an odd pass. An even pass lies one stride higher, and so covers the odd pass's DC.
        reach: The lowest and the highest place that the radio can tune to.
    """

    ranges_hz: tuple[Band, ...]
    sample_rate_hz: float
    stride_hz: float
    places: tuple[int, ...]
    reach: tuple[int, int]
    origin_hz: float = 0.0

    @classmethod
    def of(cls, ranges_hz: tuple[Band, ...], radio: RadioState) -> Self:
        """Raises InputError for a range that the radio cannot reach, and for too many hops."""
        ranges_hz, rate_hz = tidy_ranges(ranges_hz), radio.sample_rate_hz
        _check_reach(ranges_hz, radio.center_ranges_hz)
        usable_hz = radio.usable_hz or _USABLE_SHARE * rate_hz
        stride_hz = max(math.floor(usable_hz / rate_hz * _BINS / STRIDES_PER_HOP + 1e-6), 1) * rate_hz / _BINS
        if (hops := (ranges_hz[-1][1] - ranges_hz[0][0]) / stride_hz / STRIDES_PER_HOP) > MOST_HOPS:
            raise InputError(
                f"From its lowest frequency to its highest, the scan spans {hops:,.0f} hops, and the limit is "
                f"{MOST_HOPS:,}. Raise --rate, or scan less."
            )
        offered_hz = radio.center_ranges_hz or ((0.0, ranges_hz[-1][1] + rate_hz),)
        reach = math.ceil(min(offered_hz)[0] / stride_hz), math.floor(max(high for _, high in offered_hz) / stride_hz)
        places = _places([(math.floor(low / stride_hz), math.ceil(high / stride_hz)) for low, high in ranges_hz])
        reached = dict.fromkeys(min(max(place, reach[0]), reach[1] - 1) for place in places)
        return cls(ranges_hz=ranges_hz, sample_rate_hz=rate_hz, stride_hz=stride_hz, places=(*reached,), reach=reach)

    @property
    def hop_hz(self) -> float:
        """The width that one visit answers for."""
        return STRIDES_PER_HOP * self.stride_hz

    @property
    def dc_hz(self) -> float:
        """So far to each side of a centre, a visit says nothing."""
        return _DC_SHARE * self.sample_rate_hz

    def center_hz(self, place: int) -> float:
        return self.origin_hz + place * self.stride_hz

    def place_of(self, center_hz: float) -> int:
        return round((center_hz - self.origin_hz) / self.stride_hz)

    def span_hz(self, place: int) -> Band:
        return self.center_hz(place) - self.hop_hz / 2, self.center_hz(place) + self.hop_hz / 2

    def places_of_pass(self, number: int) -> list[int]:
        return [place + 1 - number % 2 for place in self.places]

    def places_near(self, band_hz: Band) -> list[int]:
        """Those whose span holds the middle of the band, or else the nearest that is within reach."""
        middle, half = self.place_of(sum(band_hz) / 2), STRIDES_PER_HOP // 2
        lowest, highest = max(self.reach[0], self.places[0] - half), min(self.reach[1], self.places[-1] + half + 1)
        return sorted({min(max(place, lowest), highest) for place in range(middle - half, middle + half + 1)})

    def view(self, place: int, band_hz: Band) -> View:
        return self.view_from(self.center_hz(place), band_hz)

    def view_from(self, center_hz: float, band_hz: Band) -> View:
        (edge_hz, dc_hz), width_hz = self._clearances_hz(center_hz, band_hz), band_hz[1] - band_hz[0]
        # The 99% band of what is cut off ends a little short of the edge.
        if edge_hz < self.dc_hz + width_hz / 50:
            return View.CUT
        if dc_hz < 0:
            return View.ON_DC
        return View.CLEAR if edge_hz >= min(max(width_hz / 2, self.stride_hz / 4), self.stride_hz) else View.NEAR_EDGE

    def best_place(self, band_hz: Band) -> int:
        def merit(place: int) -> tuple[View, float]:
            view, (edge_hz, dc_hz) = self.view(place, band_hz), self._clearances_hz(self.center_hz(place), band_hz)
            return view, min(edge_hz, dc_hz) if view > View.ON_DC else edge_hz

        return max(self.places_near(band_hz), key=merit)

    def shifted(self, offset_hz: float) -> Self:
        """As it is behind a frequency converter."""
        ranges_hz = tuple((low + offset_hz, high + offset_hz) for low, high in self.ranges_hz)
        return msgspec.structs.replace(self, ranges_hz=ranges_hz, origin_hz=self.origin_hz + offset_hz)

    def _clearances_hz(self, center_hz: float, band_hz: Band) -> tuple[float, float]:
        """How far the band stays from the edges of a visit, and from its DC. Negative where it reaches over."""
        low_hz, high_hz = band_hz[0] - center_hz, band_hz[1] - center_hz
        return self.hop_hz / 2 - max(high_hz, -low_hz), max(low_hz, -high_hz) - self.dc_hz


def _places(ranges: list[tuple[int, int]]) -> list[int]:
    """The fewest hops that cover these ranges of strides, also when all are moved up by one."""
    places: list[int] = []
    half = STRIDES_PER_HOP // 2
    for low, high in ranges:
        if places and low <= places[-1] + half + 1:
            first = places[-1] + STRIDES_PER_HOP
        else:
            # Where there is room to spare, the range keeps clear of the first hop's edge.
            first = low + half - 1 - ((low - high - 1) % STRIDES_PER_HOP >= 2)
        places += range(first, high + half, STRIDES_PER_HOP)
    return places


def _check_reach(ranges_hz: tuple[Band, ...], offered_hz: tuple[Band, ...]) -> None:
    if not offered_hz:
        return
    joined = tidy_ranges((max(low, 0.0), high) for low, high in offered_hz if high > max(low, 0))
    for low_hz, high_hz in ranges_hz:
        if not any(lowest <= low_hz and high_hz <= highest for lowest, highest in joined):
            offer = ", ".join(f"{format_hz(lowest)} to {format_hz(highest)}" for lowest, highest in joined[:24])
            raise InputError(
                f"The radio cannot scan {format_hz(low_hz)} to {format_hz(high_hz)}, since it tunes only from {offer}. "
                "Give --scan a range within that."
            )
