"""Gathers emissions into emitters: those of one label or group that keep to one place and width."""

from bisect import bisect, insort
from dataclasses import dataclass

from monitor.schema.messages import Emission
from monitor.store.export import is_unknown, label_of

MOST_EMITTERS = 5000

_LEAST_WIDTH_HZ = 2000.0
_NEIGHBOURS = 4


@dataclass
class Emitter:
    """The frequency and width are its first emission's. Times are on the axis of its source's section."""

    label: str
    first: Emission
    first_s: float
    last_s: float
    peak_dbfs: float
    peak_snr_db: float
    count: int = 0
    on_air_s: float = 0.0

    @property
    def middle_hz(self) -> float:
        return _middle_hz(self.first)

    @property
    def is_unknown(self) -> bool:
        return is_unknown(self.first)

    def is_like(self, emission: Emission) -> bool:
        narrow, wide = sorted(max(each.bandwidth_hz, _LEAST_WIDTH_HZ) for each in (self.first, emission))
        return wide <= 3 * narrow and abs(_middle_hz(emission) - self.middle_hz) <= narrow / 2


class Emitters:
    """`emissions` counts all that were added, also those for which there was no more room."""

    def __init__(self) -> None:
        self.count = self.emissions = 0
        self._by_label: dict[tuple[str, bool], list[Emitter]] = {}

    def add(self, emission: Emission, start_s: float, stop_s: float) -> None:
        self.emissions += 1
        label = label_of(emission)
        alike = self._by_label.setdefault((label, emission.center_hz is None), [])
        at = bisect(alike, _middle_hz(emission), key=lambda each: each.middle_hz)
        near = alike[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
        emitter = next((each for each in near if each.is_like(emission)), None)
        if emitter is None:
            if self.count >= MOST_EMITTERS:
                return
            emitter = Emitter(label, emission, start_s, stop_s, emission.power_dbfs, emission.snr_db)
            insort(alike, emitter, key=lambda each: each.middle_hz)
            self.count += 1
        emitter.count += 1
        emitter.on_air_s += stop_s - start_s
        emitter.first_s, emitter.last_s = min(emitter.first_s, start_s), max(emitter.last_s, stop_s)
        emitter.peak_dbfs = max(emitter.peak_dbfs, emission.power_dbfs)
        emitter.peak_snr_db = max(emitter.peak_snr_db, emission.snr_db)

    def foremost(self, count: int) -> list[Emitter]:
        """Unknown ones first, then those longest on air; given in order of frequency."""
        every = [each for alike in self._by_label.values() for each in alike]
        chosen = sorted(every, key=lambda each: (not each.is_unknown, -each.on_air_s))[:count]
        return sorted(chosen, key=lambda each: each.middle_hz)


def _middle_hz(emission: Emission) -> float:
    return emission.offset_hz if emission.center_hz is None else emission.center_hz
