"""Narrow signals: those that the tracker's bins run together, or show only as a line.

Every so often the latest samples get one long transform. The peaks in it are followed here, and offered beside the
tracker's own tracks. Whether the whole or its parts are published is decided when they have been classified.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from monitor.core.iq_history import Segment
from monitor.detect.hints import FloorHint
from monitor.detect.narrow import ZOOM, FineSpectrum, Peak
from monitor.detect.spectra import Resolution, SpectrogramBlock
from monitor.track.report import Box, TrackReport

# A window is counted in the samples of one fine transform. It is renewed each time that its shortest length has come.
_SHORTEST, _LONGEST = 16, 64
# The samples transformed for each second of stream. At rates above a quarter of this, windows leave time between them.
_BUDGET_PER_S, _MOST_SAMPLES = 400e3, 1 << 19
_BUSY_EVERY_S = 0.5
_PAUSE_S, _PAUSE_SYMBOLS = 1.5, 60
_LEAST_SNR = 1.0
_LINE_BINS, _RESOLVED_BINS = 4, 12
_KEPT_WEIGHT = 0.7
_LEAST_WINDOWS, _LEAST_S = 3, 1.5


@dataclass(eq=False)
class _Channel:
    """`weight` is the energy from which its band was measured, and `windows` counts those that showed it."""

    number: int
    box: Box
    power: float = 0.0
    snr: float = 0.0
    weight: float = 0.0
    is_modulated: bool = False
    is_over: bool = False
    windows: int = 0

    def hear(self, peak: Peak, box: Box, length: int, now: int) -> None:
        """Take in its peak in the window of `length` samples that ends `now`."""
        self.weight = peak.power * length + _KEPT_WEIGHT * self.weight
        share = peak.power * length / self.weight
        low, high = (old + share * (new - old) for old, new in zip(self.box[2:], box[2:], strict=True))
        self.box = Box(self.box.start, max(self.box.stop if box.stop == now else 0, box.stop), low, high)
        self.power += share * (peak.power / (peak.last - peak.first) - self.power)
        self.snr = peak.snr
        self.is_modulated |= peak.is_modulated


class NarrowTracker:
    def __init__(self, resolution: Resolution, valid: slice, numbers: Iterator[int]) -> None:
        self._resolution, self._numbers = resolution, numbers
        self._fine_bins, self._valid = ZOOM * resolution.bins, slice(ZOOM * valid.start, ZOOM * valid.stop)
        self._channels: list[_Channel] = []
        self._examined_to = self._window = self._clipped_to = 0
        self._others: list[Peak] = []

    def advance(
        self, step: SpectrogramBlock, segment: Segment, tracks: list[TrackReport], is_clipped: bool, is_last: bool
    ) -> list[TrackReport]:
        """`tracks` are the tracker's. Channels that are over are reported for the last time."""
        resolution = self._resolution
        now = min(segment.stop, resolution.samples_for(step.stop_row))
        self._clipped_to = now if is_clipped else self._clipped_to
        frames = (now - max(segment.start, self._clipped_to)) // self._fine_bins
        length = min(frames, _LONGEST, _MOST_SAMPLES // self._fine_bins) * self._fine_bins
        if length >= _SHORTEST // 2 * self._fine_bins and self._is_due(now, length, tracks, is_last):
            self._examine(segment, now, length, [each for each in tracks if _is_closed(each)])
        self._prolong(tracks, now)
        reports = [self._report(each, step, is_last) for each in self._channels if each.windows >= _LEAST_WINDOWS]
        self._channels = [each for each in self._channels if not (each.is_over or is_last)]
        return reports

    def _prolong(self, tracks: list[TrackReport], now: int) -> None:
        """Between windows a channel lasts as a track around it does. A young one ends if that is one signal."""
        if not (self._channels and tracks):
            return
        middles = np.array([(each.box.low + each.box.high + 1) / 2 * self._resolution.bins for each in self._channels])
        lows, highs = np.array([each.band for each in tracks]).T
        holds = (lows - 1 <= middles[:, None]) & (middles[:, None] <= highs + 1)
        last_rows = np.where(holds, [each.last_row for each in tracks], -1).max(axis=1).tolist()
        are_closed = holds.any(axis=1) & ~holds[:, [not _is_closed(each) for each in tracks]].any(axis=1)
        for channel, last_row, is_closed in zip(self._channels, last_rows, are_closed, strict=True):
            channel.is_over |= (
                bool(is_closed) and channel.box.stop - channel.box.start < _LEAST_S * self._resolution.sample_rate_hz
            )
            if last_row >= 0 and channel.box.stop >= self._examined_to - self._window // 8:
                heard_to = min(now, self._resolution.sample_at(last_row + 1))
                channel.box = channel.box._replace(stop=max(channel.box.stop, heard_to))

    def _is_due(self, now: int, length: int, tracks: list[TrackReport], is_last: bool) -> bool:
        rate, since = self._resolution.sample_rate_hz, now - self._examined_to
        # A wide newcomer will most likely prove to be one signal, and its first snapshot is near.
        may_wait = bool(self._examined_to) and not is_last
        doubtful = (each for each in tracks if not (may_wait and each.hint is None and each.width > _RESOLVED_BINS))
        if all(map(_is_closed, doubtful)) and all(each.is_over for each in self._channels):
            return False
        if not self._examined_to:
            return True
        if is_last:
            return since > 0 if self._channels else since > length // 4 and rate < _BUDGET_PER_S
        shortest = max(_SHORTEST * self._fine_bins, _BUSY_EVERY_S * rate)
        return since >= (shortest if self._channels else max(shortest, length * rate / _BUDGET_PER_S))

    def _examine(self, segment: Segment, now: int, length: int, closed: list[TrackReport]) -> None:
        start, rate = now - length, self._resolution.sample_rate_hz
        bands = [(ZOOM * (each.band[0] - each.width / 4), ZOOM * (each.band[1] + each.width / 4)) for each in closed]
        peaks = FineSpectrum(segment.read(start, now), self._fine_bins).peaks(self._valid, bands)
        heard: set[_Channel] = set()
        for peak in sorted(peaks, key=lambda each: -each.power):
            box = Box(start + round(peak.first * length), start + round(peak.last * length), peak.low, peak.high)
            is_fresh = box.stop > self._examined_to
            channel = self._channel_at(box)
            if channel is None and is_fresh and peak.snr >= _LEAST_SNR and (peak.is_modulated or self._channels):
                self._channels.append(channel := _Channel(next(self._numbers), box))
            if channel is None or channel in heard:
                continue
            heard.add(channel)
            channel.hear(peak, box, length, now)
            # Windows that overlap share their evidence. One that stands alone, and that the peak fills, is enough.
            is_alone = length < _SHORTEST * 2 * self._fine_bins and rate > 4 * _BUDGET_PER_S
            if is_alone and peak.last - peak.first > 0.9 and peak.snr > 4:
                channel.windows += _LEAST_WINDOWS
            elif channel.windows < _LEAST_WINDOWS - 1 or channel.box.stop - channel.box.start > _LEAST_S * rate:
                channel.windows += is_fresh
        for channel in self._channels:
            pause = max(_PAUSE_S * rate, _PAUSE_SYMBOLS / max(channel.box.high - channel.box.low, 1 / self._fine_bins))
            is_lost = length < now - self._examined_to and channel not in heard
            channel.is_over = now - channel.box.stop > pause or is_lost
        self._examined_to, self._window, self._others = now, length, peaks

    def _channel_at(self, box: Box) -> _Channel | None:
        slack = 1 / self._fine_bins
        known = [each for each in self._channels if min(each.box.high, box.high) > max(each.box.low, box.low) - slack]
        return max(known, key=lambda each: each.weight, default=None)

    def _report(self, channel: _Channel, step: SpectrogramBlock, is_last: bool) -> TrackReport:
        box = channel.box
        middle, half = (box.low + box.high) / 2, max(box.high - box.low, 2 / self._fine_bins) / 2
        first, stop = (
            find(self._others, middle + side * 16 * half, key=lambda each: (each.low + each.high) / 2)
            for find, side in ((bisect_right, -1), (bisect_left, 1))
        )
        near = [(each.low, each.high) for each in self._others[first:stop]]
        return replace(
            TrackReport.of_box(
                channel.number,
                box._replace(low=middle - half, high=middle + half),
                channel.power,
                step,
                channel.is_over or is_last,
            ),
            kind="narrow",
            neighbours=tuple((low, high) for low, high in near if low > box.high or high < box.low),
            local_snr=channel.snr,
            is_modulated=channel.is_modulated,
        )


def _is_closed(track: TrackReport) -> bool:
    """Known to be one signal, and wider than the line that any narrower signal makes."""
    return track.hint is FloorHint.FAMILIAR and track.width > _LINE_BINS
