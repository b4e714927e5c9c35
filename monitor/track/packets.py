"""Packets and sparks: bursts too brief or too crowded for the tracker's rows.

Where a step shows brief bursts, its samples are transformed again with rows of about 30 µs. If the bursts prove to be
packet traffic or sparks, they are taken out of the step before the tracker sees it, and linked into trains here. A lone
pulsed signal, a sweep or a hopper is left to the tracker.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from models.core.arrays import Array
from models.dsp.bands import occupied_bins, quantiles
from models.dsp.kernels.bursts import erased
from models.dsp.kernels.profiles import widen
from models.dsp.kernels.series import column_peaks, group_sums
from monitor.core.iq_history import Segment
from monitor.detect.bursts import MOST_BURSTS, Burst, find_bursts
from monitor.detect.spectra import Resolution, SpectrogramBlock, noise_ceiling, rows_of_runs
from monitor.track.report import Box, TrackReport
from monitor.track.trains import Packet, Train, shared_band

_FRAME_S, _ROW_S = 50e-6, 25e-6
# A longer burst outlasts the tracker's pause, and needs no help.
_LONGEST_PACKET_S = 0.012
_LASTING_ROWS = 4
_LEAST_SYMBOLS = 20
_SPARK_SAMPLES = 32
_HOT_RATIO, _CLEAR_RATIO = 2.5, 5.0
_CLAIMED_SHARE = 0.7
_SPARSE_DUTY = 0.1
# For so long after packets in different bands, any packet is taken for traffic.
_TRAFFIC_S = 1.0
_MOST_MUTED_STEPS = 16
_MOST_SPARKS_PER_S = 500
# A fainter burst that is neither a packet nor a spark is a scrap of one.
_SCRAP_RATIO = 30
_FLICKER_ROWS = 384


@dataclass(frozen=True)
class _Found:
    """
    Attributes:
        is_short: It is no longer than a packet.
        is_open: It reaches the end of the step, so its length is not known yet.
    """

    burst: Burst
    box: Box
    is_short: bool
    is_open: bool
    is_spark: bool

    @property
    def is_packet(self) -> bool:
        return self.is_short and not self.is_spark and self.burst.symbols >= _LEAST_SYMBOLS

    @property
    def is_clear(self) -> bool:
        return self.burst.snr >= _CLEAR_RATIO and self.is_short and not self.is_open

    @property
    def samples(self) -> int:
        return self.box.stop - self.box.start


class PacketTracker:
    """`is_overrun` says whether the latest step held more bursts than it takes."""

    def __init__(self, resolution: Resolution, numbers: Iterator[int]) -> None:
        rate = resolution.sample_rate_hz
        bins = min(int(np.clip(2 ** round(np.log2(rate * _FRAME_S)), 64, 256)), resolution.bins)
        self.is_overrun = False
        self._fast = Resolution(rate, bins, max(1, round(_ROW_S * rate / (bins / 2))))
        self._resolution, self._numbers = resolution, numbers
        self._hot_ratio = max(_HOT_RATIO, noise_ceiling(resolution.independent(1, resolution.bins // bins), 4.5))
        self._trains: list[Train] = []
        self._traffic_until = self._watched_until = self._examined_to = -1
        self._latest: deque[Box] = deque(maxlen=8)
        self._steady = np.full(bins, np.inf, np.float32)
        self._deferred: int | None = None
        # A band whose bursts were not packets is examined less and less often.
        self._muted, self._patience = np.zeros((2, bins), int)

    def take_packets(
        self,
        step: SpectrogramBlock,
        segment: Segment,
        tracked: Array,
        is_followed: bool,
        is_clipped: bool,
        is_last: bool,
    ) -> SpectrogramBlock:
        """The step without its packets and sparks.

        `tracked` is the power per bin of the tracker's steady signals. `is_followed` says that the tracker already
        follows wide bursts, so that a lone one is likely theirs.
        """
        resolution, fast, self.is_overrun = self._resolution, self._fast, False
        if fast.bins == resolution.bins:
            return step
        coarse, floor = _grouped(step.power, fast.bins), _grouped(step.floor[None], fast.bins)[0]
        background = self._background(coarse, floor, tracked)
        hot = coarse > self._hot_ratio * (background + widen(background - floor, 3))
        is_brief = _brief_bins(hot) if hot.any() else hot[0]
        self._muted -= self._muted > 0
        start, self._deferred = self._deferred, None
        is_watched = step.first_row * resolution.row_samples < self._watched_until
        if not ((is_watched and hot.any()) or (not is_clipped and (is_brief & (self._muted == 0)).any())):
            return step

        rows = np.flatnonzero(hot.any(axis=1)) + step.first_row
        start = max(segment.start, min(start or segment.stop, (int(rows[0]) - 1) * resolution.row_samples))
        stop = min(segment.stop, resolution.samples_for(min(int(rows[-1]) + 2, step.stop_row)))
        if stop - start < fast.samples_for(8):
            return step
        goes_on = not is_last and stop >= step.stop_row * resolution.row_samples
        found = self._find(segment, start, stop, background, floor, goes_on)
        if not self._are_packets(found, step, stop, background / floor, is_followed):
            self._patience[is_brief] = np.minimum(2 * self._patience[is_brief] + 1, _MOST_MUTED_STEPS)
            self._muted[is_brief] = self._patience[is_brief] // 2
            return step
        self._patience[:], self.is_overrun = 0, len(found) >= MOST_BURSTS
        taken = self._take(found, step, start, start > segment.first)
        self._examined_to = stop
        return self._without(step, taken, coarse, floor)

    def reports(self, step: SpectrogramBlock, is_last: bool) -> list[TrackReport]:
        """Trains that are over are reported for the last time."""
        are_over = {train: is_last or train.is_over(step) for train in self._trains}
        self._trains = [train for train, is_over in are_over.items() if not is_over]
        return [report for train, is_over in are_over.items() if (report := train.report(step, is_over))]

    def _background(self, coarse: Array, floor: Array, tracked: Array) -> Array:
        """The power of the floor and the steady signals in each coarse bin."""
        steady = np.sort(coarse, axis=0)[len(coarse) // 4]
        # What was not there in the step before is not steady yet.
        steady, self._steady = np.minimum(steady, 2 * self._steady), steady
        background = floor + 2 * widen(np.maximum(steady - 2 * floor, 0), 1)
        return np.maximum(background, widen(_grouped(tracked[None], len(floor))[0], 1))

    def _find(
        self, segment: Segment, start: int, stop: int, background: Array, floor: Array, goes_on: bool
    ) -> list[_Found]:
        fast, found = self._fast, []
        power = rows_of_runs(list(segment.runs(start, stop, fast.samples_for(1), fast.row_samples)), fast, "cpu")
        for burst in find_bursts(power, background + floor * np.float32(_flicker(power, floor) - 1), fast):
            box = self._box(burst, start)
            is_short = box.stop - box.start <= _LONGEST_PACKET_S * fast.sample_rate_hz
            is_open = goes_on and burst.rows.stop >= len(power) - 2
            found.append(_Found(burst, box, is_short, is_open, self._is_spark(burst, box, segment)))
        return found

    def _are_packets(
        self, found: list[_Found], step: SpectrogramBlock, stop: int, crowding: Array, is_followed: bool
    ) -> bool:
        """Whether they are traffic, or a few packets and sparks that are briefer than a row."""
        resolution = self._resolution
        first, until = step.first_row * resolution.row_samples, stop + round(_TRAFFIC_S * resolution.sample_rate_hz)
        whole = [
            each
            for each in found
            if each.is_packet
            and each.is_clear
            and each.burst.is_isolated
            and quantiles(crowding[each.burst.reach], 0.5)[0] < 2
        ]
        sparks, brief = sum(each.is_spark for each in found), sum(each.is_clear or each.is_spark for each in found)
        is_clean = len(whole) + sparks >= _CLAIMED_SHARE * brief > 0
        if is_clean:
            # A sweep through a steady signal shows as one piece on each side of it.
            is_beside_steady = widen(crowding >= 2, 1)
            alone = [
                each.box
                for each in whole
                if each.burst.span_share < 1.5 * (each.box.high - each.box.low) + 0.15
                and not is_beside_steady[each.burst.reach].any()
            ]
            self._traffic_until = until if _are_several(alone, self._latest) else self._traffic_until
            self._latest.extend(alone)
        is_sparse = (
            all(each.samples < resolution.row_samples for each in whole)
            and sum(each.samples for each in whole) < _SPARSE_DUTY * len(step.power) * resolution.row_samples
            and not (is_followed and whole)
            and sparks < _MOST_SPARKS_PER_S * len(step.power) * resolution.row_s
        )
        is_likely = is_clean or (not brief and first < self._watched_until)
        are_packets = first < self._traffic_until or (is_sparse and is_likely)
        self._watched_until = until if are_packets and is_clean else self._watched_until
        return are_packets

    def _take(self, found: list[_Found], step: SpectrogramBlock, start: int, has_past: bool) -> list[_Found]:
        """Link the packets and the sparks into trains. Returns all that the tracker is not to see."""
        fast, taken = self._fast, []
        for each in sorted(found, key=lambda each: each.box.start):
            box, burst, edge = each.box, each.burst, start + 2 * fast.bins
            if each.is_open and each.is_short:
                # The next step will show whether it is a packet.
                self._deferred = self._deferred or box.start - 8 * fast.row_samples
            elif each.is_packet or each.is_spark:
                is_new = box.stop > self._examined_to - 2 * fast.row_samples and box.start > (
                    edge if has_past else start
                )
                if is_new and (each.is_spark or each.is_clear or each.samples > 16 * fast.row_samples):
                    # The energy of its rows lies within its box.
                    power = burst.power * (burst.rows.stop - burst.rows.start) * fast.row_samples / each.samples
                    self._link(
                        Packet(box if each.is_spark else self._sharpened(box, burst, step), power, each.is_spark)
                    )
            elif not (each.is_short and (box.start <= edge or burst.peak < _SCRAP_RATIO)):
                continue
            taken.append(each)
        return taken

    def _box(self, burst: Burst, start: int) -> Box:
        fast, rows = self._fast, burst.rows
        # Smoothing has added up to a row at each end.
        trim = fast.row_samples // 2 * (rows.stop - rows.start > 2)
        first, stop = (start + row * fast.row_samples + fast.hop // 2 for row in (rows.start, rows.stop))
        return Box(first + trim, stop - trim, *(edge / fast.bins - 0.5 for edge in burst.band))

    def _sharpened(self, box: Box, burst: Burst, step: SpectrogramBlock) -> Box:
        """A band of a few coarse bins is measured again in the step's own."""
        resolution = self._resolution
        first = max(0, box.start // resolution.row_samples - step.first_row)
        rows = step.power[first : max(0, box.stop // resolution.row_samples - step.first_row)]
        if burst.band[1] - burst.band[0] > 16 or not len(rows):
            return box
        low, high = (int(np.clip(round((edge + 0.5) * resolution.bins), 0, resolution.bins)) for edge in box[2:])
        excess = rows[:, low:high].mean(axis=0) - step.floor[low:high]
        if excess.sum() <= 0:
            return box
        return Box(box.start, box.stop, *((low + edge) / resolution.bins - 0.5 for edge in occupied_bins(excess)))

    def _is_spark(self, burst: Burst, box: Box, segment: Segment) -> bool:
        """Whether nearly all of its energy lies in a few samples."""
        if burst.span_share < 0.5 or burst.rows.stop - burst.rows.start > 6:
            return False
        margin = max(self._fast.bins, 4 * _SPARK_SAMPLES)
        power = np.abs(segment.read(box.start - margin, box.stop + margin)) ** 2
        excess = power - np.median(power) / np.log(2)
        sums = np.convolve(excess, np.ones(_SPARK_SAMPLES), "same")
        peak = int(sums.argmax())
        rest = np.delete(sums, np.s_[max(0, peak - _SPARK_SAMPLES * 3 // 2) : peak + _SPARK_SAMPLES * 3 // 2])
        return bool(rest.max(initial=0) < sums[peak] / 4)

    def _link(self, packet: Packet) -> None:
        if train := next((each for each in reversed(self._trains) if each.takes(packet)), None):
            train.add(packet)
        else:
            self._trains.append(Train(next(self._numbers), packet))

    def _without(self, step: SpectrogramBlock, taken: list[_Found], coarse: Array, floor: Array) -> SpectrogramBlock:
        """In a packet's rows, each bin takes its mean over the other rows, unless something else is strong in it."""
        resolution, per_bin = self._resolution, self._resolution.bins // self._fast.bins
        covered, splatter = np.zeros((len(step.power), len(floor)), bool), np.zeros(len(step.power), np.float32)
        for box, burst in ((each.box, each.burst) for each in taken):
            first = (box.start - resolution.hop) // resolution.row_samples - step.first_row
            rows = slice(max(0, first), max(0, box.stop // resolution.row_samples - step.first_row + 1))
            covered[rows] |= burst.rows.stop - burst.rows.start <= 6
            covered[rows, max(0, burst.reach.start - 2) : burst.reach.stop + 2] = True
            splatter[rows] = np.maximum(splatter[rows], 0.1 * burst.peak)
        covered |= coarse < splatter[:, None] * floor
        power = erased(step.power, np.repeat(covered, per_bin, axis=1), step.floor)
        return replace(step, power=power, peak=column_peaks(power))


def _brief_bins(hot: Array) -> Array:
    """The bins that come on and go off again within the step, but for the clicks and skirts of longer bursts."""
    begun, unended = np.asarray([rows.all(axis=0) for rows in (hot[:_LASTING_ROWS], hot[-_LASTING_ROWS:])])
    is_edge = np.zeros(len(hot), bool)
    is_edge[hot[:, begun].argmin(axis=0)] = is_edge[-1 - hot[::-1, unended].argmin(axis=0)] = True
    hot = hot & ~widen(begun | unended, 3) & ~widen(is_edge, 1)[:, None]
    return np.asarray((np.maximum.accumulate(hot[1:] & ~hot[:-1]) & ~hot[1:]).any(axis=0))


def _flicker(power: Array, floor: Array) -> float:
    """How far the noise of a crackling receiver rises now and then, going by the spread of its quietest rows."""
    ranked, middle = np.sort(power[:: len(power) // _FLICKER_ROWS | 1] / floor, axis=1), power.shape[1] // 2
    low, high = quantiles((ranked[:, middle - 1] + ranked[:, middle]) / 2, 0.05, 0.3)
    # Those quantiles lie 1.1 deviations apart. White noise alone spreads the median of n bins by 2 / sqrt(n).
    deviation = np.sqrt(max((np.log((high + 1e-9) / (low + 1e-9)) / 1.1) ** 2 - 5 / power.shape[1], 0))
    return float(np.exp(min(2.5 * deviation, 2)))


def _grouped(power: Array, groups: int) -> Array:
    return group_sums(power.ravel(), power.shape[1] // groups).reshape(len(power), groups)


def _are_several(boxes: list[Box], earlier: deque[Box]) -> bool:
    """Whether some came at different times in different bands, as those of one pulsed signal do not."""
    return any(
        shared_band(box.low, box.high, other) < 0.3 and (box.start > other.stop or other.start > box.stop)
        for box in boxes[:8]
        for other in (*boxes[:8], *earlier)
    )
