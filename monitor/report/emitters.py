"""Gathers emissions into emitters: those of one label or group that keep to one place and width."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.core.arrays import Array
from models.dsp.compiled import compiled
from monitor.schema.messages import Emission
from monitor.store.batches import Batch
from monitor.store.export import is_unknown, label_of

MOST_EMITTERS = 5000

_LEAST_WIDTH_HZ = 2000.0
_NEIGHBOURS = 4
_MOST_NAMES = 10_000
# The columns of the table of emitters. `_FIRST` is the place of its first emission among those that are kept.
_LABEL, _MIDDLE_HZ, _WIDTH_HZ, _FIRST, _FIRST_S, _LAST_S, _PEAK_DBFS, _PEAK_SNR_DB, _COUNT, _ON_AIR_S = range(10)


@dataclass(frozen=True)
class Emitter:
    """The frequency and width are its first emission's. Times are on the axis of its source's section."""

    first: Emission
    first_s: float
    last_s: float
    peak_dbfs: float
    peak_snr_db: float
    count: int
    on_air_s: float

    @property
    def label(self) -> str:
        return label_of(self.first)

    @property
    def middle_hz(self) -> float:
        return self.first.offset_hz if self.first.center_hz is None else self.first.center_hz

    @property
    def is_unknown(self) -> bool:
        return is_unknown(self.first)


class Emitters:
    """`emissions` counts all that were added, also those for which there was no more room."""

    def __init__(self) -> None:
        self.emissions = 0
        # In order of label, and then of frequency.
        self._table = np.zeros((MOST_EMITTERS, _ON_AIR_S + 1))
        self._firsts: list[Emission] = []
        self._labels: dict[tuple[str, bool], int] = {}
        self._label_by_name: dict[int, int] = {}

    def add(self, emission: Emission, start_s: float, stop_s: float) -> None:
        row = (emission.offset_hz, emission.center_hz, emission.bandwidth_hz, emission.power_dbfs, emission.snr_db)
        times = np.array([[start_s], [stop_s]], float)
        self._add([self._label(emission)], np.array([row], float), times[0], times[1], lambda _: emission)

    def add_batch(self, batch: Batch, start_s: Array, stop_s: Array) -> None:
        names, known = batch.page.names[batch.rows].tolist(), self._label_by_name
        if len(known) > _MOST_NAMES:
            known.clear()
        for index in sorted(map(names.index, set(names).difference(known))):
            known[names[index]] = self._label(batch.emission(index))
        self._add([known[name] for name in names], batch.page.measures[batch.rows], start_s, stop_s, batch.emission)

    def foremost(self, count: int) -> list[Emitter]:
        """Unknown ones first, then those longest on air; given in order of frequency."""
        rows = self._table[: len(self._firsts), _FIRST:].tolist()
        every = [
            Emitter(self._firsts[int(first)], first_s, last_s, peak_dbfs, peak_snr_db, int(emissions), on_air_s)
            for first, first_s, last_s, peak_dbfs, peak_snr_db, emissions, on_air_s in rows
        ]
        chosen = sorted(every, key=lambda each: (not each.is_unknown, -each.on_air_s))[:count]
        return sorted(chosen, key=lambda each: each.middle_hz)

    def _label(self, emission: Emission) -> int:
        return self._labels.setdefault((label_of(emission), emission.center_hz is None), len(self._labels))

    def _add(
        self, labels: list[int], measures: Array, start_s: Array, stop_s: Array, emission: Callable[[int], Emission]
    ) -> None:
        self.emissions += len(labels)
        times = (start_s, stop_s, stop_s - start_s)
        is_first = _gather(self._table, len(self._firsts), np.array(labels, float), measures, *times)
        self._firsts += map(emission, is_first.nonzero()[0].tolist())


@compiled
def _gather(
    table: Array, count: int, labels: Array, measures: Array, start_s: Array, stop_s: Array, length_s: Array
) -> Array:
    """Adds each emission to the table, which has `count` emitters. Gives whether each began a new one."""
    is_first = np.zeros(len(labels), np.bool_)
    for row in range(len(labels)):
        label, width_hz = labels[row], max(measures[row, 2], _LEAST_WIDTH_HZ)
        middle_hz = measures[row, 0] if np.isnan(measures[row, 1]) else measures[row, 1]
        at, beyond = 0, count
        while at < beyond:
            half = (at + beyond) // 2
            if (table[half, _LABEL], table[half, _MIDDLE_HZ]) <= (label, middle_hz):
                at = half + 1
            else:
                beyond = half
        for near in range(max(at - _NEIGHBOURS, 0), min(at + _NEIGHBOURS, count)):
            narrow, wide = min(table[near, _WIDTH_HZ], width_hz), max(table[near, _WIDTH_HZ], width_hz)
            is_like = wide <= 3 * narrow and abs(middle_hz - table[near, _MIDDLE_HZ]) <= narrow / 2
            if is_like and table[near, _LABEL] == label:
                at = near
                break
        else:
            if count == len(table):
                continue
            for later in range(count, at, -1):
                for column in range(table.shape[1]):
                    table[later, column] = table[later - 1, column]
            new = (label, middle_hz, width_hz, float(count), np.inf, -np.inf, -np.inf, -np.inf, 0.0, 0.0)
            for column in range(len(new)):
                table[at, column] = new[column]
            is_first[row], count = True, count + 1
        table[at, _COUNT] += 1
        table[at, _ON_AIR_S] += length_s[row]
        table[at, _FIRST_S] = min(table[at, _FIRST_S], start_s[row])
        table[at, _LAST_S] = max(table[at, _LAST_S], stop_s[row])
        table[at, _PEAK_DBFS] = max(table[at, _PEAK_DBFS], measures[row, 3])
        table[at, _PEAK_SNR_DB] = max(table[at, _PEAK_SNR_DB], measures[row, 4])
    return is_first
