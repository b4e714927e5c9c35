"""What a summary keeps of one emitter, in a fixed amount of memory."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from itertools import chain
from statistics import median, median_low
from typing import NamedTuple

import msgspec

from models.core.labels import UNKNOWN, WAVEFORMS
from monitor.emitters.emitter import Emitter
from monitor.emitters.period import period_of
from monitor.schema.messages import Emission
from monitor.store.export import is_unknown, label_of

TIMES_KEPT, MESSAGES_KEPT, LEVELS_KEPT = 48, 5, 64
SHORTEST_BIN_S = 2.0**-4

# After a shorter pause, as when a scan comes back to a station, an emission only goes on with the one before.
_LEAST_PAUSE_SHARE = 0.02
_SAME_VALUE = 0.1
_LEAST_HOP_HZ, _LEAST_HOP_WIDTHS = 5000.0, 1.5
_DECODER = msgspec.json.Decoder(Emission)

Key = tuple[str, str]
"""A sensor, and the `id` of one of its emitters."""


class Sums(NamedTuple):
    """Of one or more emissions.

    Attributes:
        pause_s, paused_on_s: The pauses that are known, and the lengths of the emissions that followed them.
        low_hz, high_hz: The lowest and the highest middle frequency.
    """

    emissions: int = 0
    on_air_s: float = 0.0
    pause_s: float = 0.0
    paused_on_s: float = 0.0
    first_s: float = math.inf
    low_hz: float = math.inf
    last_s: float = -math.inf
    high_hz: float = -math.inf
    peak_dbfs: float = -math.inf
    peak_snr_db: float = -math.inf
    peak_dbm: float = -math.inf

    def plus(self, other: Sequence[float]) -> "Sums":
        return Sums(
            self[0] + int(other[0]),
            self[1] + other[1],
            self[2] + other[2],
            self[3] + other[3],
            *map(min, self[4:6], other[4:6]),
            *map(max, self[6:], other[6:]),
        )


class Heard(NamedTuple):
    """An emission on the summary's axis. `pause_s` is NaN where it is unknown."""

    emission: Emission
    start_s: float
    stop_s: float
    pause_s: float

    @property
    def sums(self) -> Sums:
        emission, length_s, hz = self.emission, self.stop_s - self.start_s, frequency_of(self.emission)
        pause_s, paused_on_s = (0.0, 0.0) if math.isnan(self.pause_s) else (self.pause_s, length_s)
        peaks = (emission.power_dbfs, emission.snr_db, -math.inf if emission.power_dbm is None else emission.power_dbm)
        return Sums(1, length_s, pause_s, paused_on_s, self.start_s, hz, self.stop_s, hz, *peaks)


def frequency_of(emission: Emission) -> float:
    return emission.offset_hz if emission.center_hz is None else emission.center_hz


class Tally:
    """
    Attributes:
        times: The start, the stop and the pause before each of its latest emissions.
        messages: Its latest ended emissions, some still as JSON.
        open: Those that have not ended, by run and id.
        run: That of its latest ended emission.
        shown: What `emitter` last gave, or None since anything changed.
    """

    def __init__(self, sensor: str, name: str) -> None:
        self.sensor, self.name, self.run = sensor, name, ""
        self.sums = Sums()
        self.times: deque[Sequence[float]] = deque(maxlen=TIMES_KEPT)
        self.messages: deque[Emission | bytes] = deque(maxlen=MESSAGES_KEPT)
        self.open: dict[tuple[str, int], Heard] = {}
        self.shown: Emitter | None = None
        self._bin_s, self._levels_s = SHORTEST_BIN_S, (math.inf, -math.inf)
        self._levels: dict[float, float] = {}

    def add_levels(self, times_s: Sequence[float], levels: Sequence[float]) -> None:
        """The highest in each bin of time is kept. As the times come to cover more, the bins grow."""
        first_s, last_s = self._levels_s = min(self._levels_s[0], *times_s), max(self._levels_s[1], *times_s)
        bin_s = self._bin_s
        points: Iterable[tuple[float, float]] = zip(times_s, levels, strict=True)
        while last_s // bin_s - first_s // bin_s >= LEVELS_KEPT:
            bin_s *= 2
        if bin_s != self._bin_s:
            earlier = [(index * self._bin_s, level) for index, level in self._levels.items()]
            self._bin_s, self._levels, points = bin_s, {}, chain(earlier, points)
        kept = self._levels
        for at_s, level in points:
            if level > kept.get(index := at_s // bin_s, -math.inf):
                kept[index] = level

    @property
    def is_unknown(self) -> bool:
        """As `emitter` would say, at less cost."""
        return self.shown.is_unknown if self.shown else is_unknown(self._typical(self._recent()))

    @property
    def on_air_s(self) -> float:
        return self.sums.on_air_s + sum(heard.stop_s - heard.start_s for heard in self.open.values())

    def _recent(self) -> list[Emission]:
        ended = [_DECODER.decode(each) if isinstance(each, bytes) else each for each in self.messages]
        return ended + [heard.emission for heard in self.open.values()]

    def emitter(self, observed_s: float) -> Emitter:
        """`observed_s` is the length of the whole summary, against which an emitter heard once has its duty."""
        if self.shown is None:
            self.shown = self._emitter()
        if self.shown.count == 1 and (duty := _share(self.shown.on_air_s, observed_s)) != self.shown.duty:
            return msgspec.structs.replace(self.shown, duty=duty) if not self.open else self.shown
        return self.shown

    def _emitter(self) -> Emitter:
        sums = self.sums
        for heard in self.open.values():
            sums = sums.plus(heard.sums)
        recent = self._recent()
        latest, typical = recent[-1], self._typical(recent)
        times = [*self.times, *(heard[1:] for heard in self.open.values())]
        period_s = period_of(_beginnings(times))
        bandwidth_hz = median_low(each.bandwidth_hz for each in recent)
        recent_hz = [frequency_of(each) for each in recent]
        hops = len(recent) > 2 and max(recent_hz) - min(recent_hz) > max(
            _LEAST_HOP_WIDTHS * bandwidth_hz, _LEAST_HOP_HZ
        )
        frequency_hz = round((sums.low_hz + sums.high_hz) / 2 if hops else median(recent_hz), 1)
        power_dbfs = median_low(each.power_dbfs for each in recent)
        powers_dbm = [each.power_dbm for each in recent if each.power_dbm is not None]
        cycle_s = sums.pause_s + sums.paused_on_s
        return Emitter(
            id=self.name,
            sensor=self.sensor,
            center_hz=None if latest.center_hz is None else frequency_hz,
            offset_hz=round(latest.offset_hz + frequency_hz - frequency_of(latest), 1),
            bandwidth_hz=bandwidth_hz,
            hop_span_hz=round(sums.high_hz - sums.low_hz + bandwidth_hz, 1) if hops else None,
            label=label_of(typical),
            is_unknown=is_unknown(typical),
            protocol=next((each.protocol for each in reversed(recent) if each.protocol), None),
            station=next((each.station for each in reversed(recent) if each.station), None),
            parameters=_usual([each.parameters for each in recent if each.parameters]),
            count=sums.emissions,
            period_s=period_s and round(period_s, 7),
            duty=_share(sums.paused_on_s, cycle_s) if cycle_s else _share(sums.on_air_s, sums.last_s - sums.first_s),
            length_s=round(median(each[1] - each[0] for each in self.times or times), 7),
            on_air_s=round(sums.on_air_s, 7),
            first_s=sums.first_s,
            last_s=sums.last_s,
            power_dbfs=power_dbfs,
            power_dbm=None if latest.power_dbm is None else median_low(powers_dbm),
            peak_dbfs=sums.peak_dbfs,
            peak_dbm=sums.peak_dbm if math.isfinite(sums.peak_dbm) else None,
            peak_snr_db=sums.peak_snr_db,
            levels=[(index * self._bin_s, level) for index, level in sorted(self._levels.items())],
            is_on=bool(self.open),
            latest=latest,
        )

    @staticmethod
    def _typical(recent: list[Emission]) -> Emission:
        """One with the commonest label. A name that has just been taught need not wait for a majority."""
        if recent[-1].waveform and recent[-1].waveform.label not in (*WAVEFORMS, UNKNOWN):
            return recent[-1]
        judged = [each for each in reversed(recent) if each.waveform] or recent
        counts = Counter(map(label_of, judged))
        return max(judged, key=lambda each: counts[label_of(each)])


def _usual(measured: list[dict[str, float]]) -> dict[str, float]:
    """The parameters on which most of these agree. A collision, or a programme, can give values of its own."""
    usual = {}
    for name in dict.fromkeys(name for each in measured for name in each):
        values = [each[name] for each in measured if name in each]
        middle = median_low(values)
        agreeing = sum(abs(value - middle) <= _SAME_VALUE * abs(middle) for value in values)
        if 2 * agreeing > len(values) and agreeing >= len(measured) // 2:
            usual[name] = middle
    return usual


def _beginnings(times: list[Sequence[float]]) -> list[float]:
    """The starts that follow a silence. Emissions that touch, as hops do, are one transmission."""
    starts_s: list[float] = []
    first_s, last_s = None, -math.inf
    for start_s, stop_s, pause_s in sorted(map(tuple, times)):
        least_s = _LEAST_PAUSE_SHARE * min(stop_s - start_s, 1.0)
        if start_s - last_s > least_s:
            first_s = start_s
        if first_s is not None and not pause_s <= least_s:
            starts_s.append(first_s)
            first_s = None
        last_s = max(last_s, stop_s)
    return starts_s


def _share(part: float, whole: float) -> float:
    return float(f"{part / whole:.4g}") if whole > part else 1.0
