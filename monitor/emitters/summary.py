"""The emitters among a stream of emissions."""

import math
from bisect import bisect
from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from models.core.arrays import Array
from monitor.emitters.emitter import Emitter
from monitor.emitters.places import Places, cell_of
from monitor.emitters.tally import LEVELS_KEPT, MESSAGES_KEPT, TIMES_KEPT, Heard, Tally, frequency_of
from monitor.schema.messages import Emission
from monitor.store.export import label_of

if TYPE_CHECKING:
    from monitor.store.batches import Batch, Page

MOST_EMITTERS = 5000

_MOST_OPEN = 20_000
# Batches wait until they have so many rows, since the work is for each emitter among them and not for each row.
_ROWS_AT_ONCE = 30_000
_MOST_NAMES = 100_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)

_Kind = tuple[str, str, bool]


class Summary:
    """Takes the messages of any number of sensors and runs, in the order of publishing. Not thread-safe.

    Beyond `most` emitters it forgets those heard longest ago, and first those heard only once.

    Attributes:
        emissions: How many have ended, also of the emitters that were forgotten.
    """

    def __init__(self, most: int = MOST_EMITTERS) -> None:
        self.emissions, self._most = 0, most
        self._tallies: dict[tuple[str, str], Tally] = {}
        self._open: dict[tuple[str, int], Tally] = {}
        self._places = Places()
        self._first_s, self._last_s = math.inf, -math.inf
        self._waiting: list[tuple[Batch, Array, Array]] = []
        self._waiting_rows = 0
        self._kinds: dict[int, tuple[str | None, _Kind]] = {}

    def add(self, emission: Emission, start_s: float | None = None, stop_s: float | None = None) -> str | None:
        """Takes any state of an emission. Returns its emitter's `id`, or None while it is open and names none.

        Its times are those of its stream, unless others are given: Unix times, where runs or sensors are mixed.
        """
        self._fold()
        start_s = emission.start_s if start_s is None else float(start_s)
        stop_s = start_s + emission.stop_s - emission.start_s if stop_s is None else float(stop_s)
        self.observe(start_s, stop_s)
        self._close(key := (emission.run, emission.id), emission.emitter)
        if emission.emitter is None and emission.state != "end":
            return None
        name = emission.emitter or self._place_of(emission)
        tally = self._tally(emission.sensor, name)
        pause_s = math.nan if emission.pause_s is None else emission.pause_s
        if emission.emitter is None and tally.run == emission.run and tally.times:
            pause_s = max(start_s - tally.times[-1][1], 0.0)
        heard = Heard(emission, start_s, stop_s, pause_s)
        tally.add_levels([(stop_s, emission.power_dbfs)])
        if emission.state == "end":
            self.emissions += 1
            tally.sums, tally.run = tally.sums.plus(heard.sums), emission.run
            tally.times.append(heard[1:])
            tally.messages.append(emission)
        else:
            tally.open[key], self._open[key] = heard, tally
            if len(self._open) > _MOST_OPEN:
                self._end(next(iter(self._open)))
        self._make_room()
        return name

    def add_batch(self, batch: "Batch", start_s: Array, stop_s: Array) -> None:
        """The same as `add` for each of its emissions."""
        if self._waiting and self._waiting[0][0].run.id != batch.run.id:
            self._fold()
        self.emissions += len(batch)
        self._waiting.append((batch, start_s, stop_s))
        self._waiting_rows += len(batch)
        if self._waiting_rows >= _ROWS_AT_ONCE:
            self._fold()

    def observe(self, start_s: float, stop_s: float) -> None:
        """Say that the band was observed over this time, whether or not anything was heard."""
        self._first_s, self._last_s = min(self._first_s, start_s), max(self._last_s, stop_s)

    def end_run(self, run: str) -> None:
        """Take the open emissions of a run that has died as ended."""
        for key in [key for key in self._open if key[0] == run]:
            self._end(key)

    def emitters(self) -> list[Emitter]:
        """In order of frequency. One that has not changed since the last call costs next to nothing."""
        self._fold()
        found = [tally.emitter(self._last_s - self._first_s) for tally in self._tallies.values()]
        return sorted(found, key=lambda each: (each.frequency_hz, each.first_s))

    def emitter(self, sensor: str, name: str) -> Emitter | None:
        """The one with this `id`, unless it has been forgotten."""
        self._fold()
        tally = self._tallies.get((sensor, name))
        return tally.emitter(self._last_s - self._first_s) if tally else None

    def foremost(self, count: int) -> list[Emitter]:
        """The unknown ones, and then those longest on the air; in order of frequency."""
        chosen = sorted(self.emitters(), key=lambda each: (not each.is_unknown, -each.on_air_s))[:count]
        return sorted(chosen, key=lambda each: each.frequency_hz)

    def _tally(self, sensor: str, name: str) -> Tally:
        """It is about to change."""
        if (tally := self._tallies.get((sensor, name))) is None:
            tally = self._tallies[sensor, name] = Tally(sensor, name)
        tally.shown = None
        return tally

    def _place_of(self, emission: Emission) -> str:
        frequency_hz, bandwidth_hz = frequency_of(emission), emission.bandwidth_hz
        cell = float(cell_of(frequency_hz, bandwidth_hz))
        return self._places.id_of(_kind_of(emission), cell, frequency_hz, bandwidth_hz)

    def _close(self, key: tuple[str, int], named: str | None) -> None:
        """Take back what an emission's last message said, since its next may name another emitter."""
        if tally := self._open.pop(key, None):
            del tally.open[key]
            tally.shown = None
            if not tally.open and not tally.messages and named != tally.name:
                del self._tallies[tally.sensor, tally.name]

    def _end(self, key: tuple[str, int]) -> None:
        emission, start_s, stop_s, _ = self._open[key].open[key]
        self.add(msgspec.structs.replace(emission, state="end"), start_s, stop_s)

    def _make_room(self) -> None:
        if len(self._tallies) <= self._most:
            return
        by_age = sorted((each for each in self._tallies.values() if not each.open), key=lambda each: each.sums.last_s)
        # The latest quarter is safe, or a newcomer could never be heard twice.
        older = sorted(by_age[: len(by_age) - self._most // 4], key=lambda each: each.sums.emissions > 1)
        for tally in older[: len(self._tallies) - self._most * 9 // 10]:
            del self._tallies[tally.sensor, tally.name]

    def _fold(self) -> None:
        """Add the batches that wait, which are all of one run."""
        if not self._waiting:
            return
        waiting, self._waiting, self._waiting_rows = self._waiting, [], 0
        batches, run = [each[0] for each in waiting], waiting[0][0].run
        rows = _Rows(batches)
        start_s, stop_s = (np.concatenate([each[column] for each in waiting]) for column in (1, 2))
        self.observe(float(start_s.min()), float(stop_s.max()))
        tallies, owners = self._owners(rows)
        order = np.argsort(owners, kind="stable")
        firsts = np.flatnonzero(np.diff(owners[order], prepend=-1))
        start_s, stop_s, pause_s, hz = start_s[order], stop_s[order], rows.pause_s[order], rows.frequency_hz[order]
        power_dbfs, snr_db = rows.measures[order, 3], rows.measures[order, 4]

        stopped_s = np.roll(stop_s, 1)
        stopped_s[firsts] = [each.times[-1][1] if each.run == run.id else np.nan for each in tallies]
        pause_s = np.where(rows.is_named[order], pause_s, np.maximum(start_s - stopped_s, 0))
        length_s, is_paused = stop_s - start_s, ~np.isnan(pause_s)
        columns = (
            *((np.add, each) for each in (np.ones(len(hz)), length_s, np.nan_to_num(pause_s), length_s * is_paused)),
            *((np.minimum, each) for each in (start_s, hz)),
            *((np.maximum, each) for each in (stop_s, hz, power_dbfs, snr_db, rows.power_dbm[order])),
        )
        sums = np.stack([reduce.reduceat(column, firsts) for reduce, column in columns], axis=1).tolist()
        times, points = np.stack((start_s, stop_s, pause_s), axis=1), np.stack((stop_s, power_dbfs), axis=1)
        for tally, added, (first, stop) in zip(tallies, sums, pairwise([*firsts.tolist(), len(hz)]), strict=True):
            tally.sums, tally.run = tally.sums.plus(added), run.id
            tally.times.extend(times[max(first, stop - TIMES_KEPT) : stop].tolist())
            tally.messages.extend(map(rows.body, order[max(first, stop - MESSAGES_KEPT) : stop].tolist()))
            tally.add_levels(_thinned(points[first:stop], tally.bin_s).tolist())
        self._make_room()

    def _owners(self, rows: "_Rows") -> tuple[list[Tally], Array]:
        """The emitters of these rows, and for each row the place of its own among them."""
        cells = np.where(rows.is_named, 0, cell_of(rows.frequency_hz, rows.measures[:, 2]))
        _, firsts, inverse = np.unique(
            rows.names + cells.astype(np.int64).view(np.uint64), return_index=True, return_inverse=True
        )
        if len(self._kinds) > _MOST_NAMES:
            self._kinds.clear()
        tallies: dict[Tally, int] = {}
        owners, order = np.empty(len(firsts), np.intp), np.argsort(firsts)
        columns = (rows.names, cells, rows.frequency_hz, rows.measures[:, 2])
        for at, row, name, cell, frequency_hz, bandwidth_hz in zip(
            order.tolist(), firsts[order].tolist(), *(each[firsts[order]].tolist() for each in columns), strict=True
        ):
            if name not in self._kinds:
                emission = msgspec.json.decode(rows.body(row), type=Emission)
                self._kinds[name] = emission.emitter, _kind_of(emission)
            emitter, kind = self._kinds[name]
            tally = self._tally(kind[0], emitter or self._places.id_of(kind, cell, frequency_hz, bandwidth_hz))
            owners[at] = tallies.setdefault(tally, len(tallies))
        return list(tallies), owners[inverse]


def _kind_of(emission: Emission) -> _Kind:
    return emission.sensor, label_of(emission), emission.center_hz is None


def _thinned(points: Array, bin_s: float) -> Array:
    """Of many points, the highest in each of bins that are no longer than `Tally.add_levels` will make them."""
    if len(points) <= LEVELS_KEPT:
        return points
    while True:
        firsts = np.flatnonzero(np.diff(points[:, 0] // bin_s, prepend=np.nan))
        points = np.stack((points[firsts, 0], np.maximum.reduceat(points[:, 1], firsts)), axis=1)
        if len(np.unique(points[:, 0] // bin_s)) <= 2 * LEVELS_KEPT:
            return points
        bin_s *= 2


class _Rows:
    """The rows of several batches, as one.

    Attributes:
        names: A number that rows share if they are of one sensor and one emitter or, naming none, of one kind.
    """

    def __init__(self, batches: list["Batch"]) -> None:
        def joined(column: Callable[["Page"], Array]) -> Array:
            return np.concatenate([column(batch.page)[batch.rows] for batch in batches])

        self._batches, self._firsts = batches, list(accumulate(map(len, batches), initial=0))
        self.measures = joined(lambda page: page.measures)
        self.frequency_hz = np.where(np.isnan(self.measures[:, 1]), self.measures[:, 0], self.measures[:, 1])
        self.pause_s = joined(lambda page: page.scan.column("pause_s"))
        self.power_dbm = np.nan_to_num(joined(lambda page: page.scan.column("power_dbm")), nan=-np.inf)
        self.is_named = ~np.isnan(joined(lambda page: page.scan.column("emitter")))
        names = np.where(
            self.is_named, joined(lambda page: page.scan.digests("emitter")), joined(lambda page: page.names)
        )
        self.names = names * _MIXER + joined(lambda page: page.scan.digests("sensor"))

    def body(self, row: int) -> bytes:
        at = bisect(self._firsts, row) - 1
        return self._batches[at].page.scan.body(self._batches[at].rows.start + row - self._firsts[at])
