"""The emitters among a stream of emissions."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec

from models.core.arrays import Array
from monitor.emitters.backlog import Backlog
from monitor.emitters.emitter import Emitter
from monitor.emitters.places import Places, cell_of, kind_of
from monitor.emitters.tally import Heard, Key, Tally, frequency_of
from monitor.schema.messages import Emission

if TYPE_CHECKING:
    from monitor.store.batches import Batch

MOST_EMITTERS = 5000

_MOST_OPEN = 20_000


class Summary:
    """Takes the messages of any number of sensors and runs, in the order of publishing. Not thread-safe.

    Beyond `most` emitters it forgets those heard longest ago, and first those heard only once.

    Attributes:
        emissions: How many have ended, also of the emitters that were forgotten.
    """

    def __init__(self, most: int = MOST_EMITTERS) -> None:
        self.emissions, self._most = 0, most
        self._tallies: dict[Key, Tally] = {}
        self._open: dict[tuple[str, int], Tally] = {}
        self._places = Places()
        self._first_s, self._last_s = math.inf, -math.inf
        self._backlog: Backlog | None = None

    def __len__(self) -> int:
        self._fold()
        return len(self._tallies)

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
        tally = self._tally((emission.sensor, name))
        pause_s = math.nan if emission.pause_s is None else emission.pause_s
        if emission.emitter is None and tally.run == emission.run and tally.times:
            pause_s = max(start_s - tally.times[-1][1], 0.0)
        heard = Heard(emission, start_s, stop_s, pause_s)
        tally.add_levels([stop_s], [emission.power_dbfs])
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
        if self._backlog and (self._backlog.is_full or self._backlog.run != batch.run.id):
            self._fold()
        self.emissions += len(batch)
        self.observe(float(start_s.min()), float(stop_s.max()))
        self._backlog = self._backlog or Backlog(batch.run.id, self._places)
        self._backlog.add(batch, start_s, stop_s)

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
        return self._shown(self._tallies.values())

    def emitter(self, sensor: str, name: str) -> Emitter | None:
        """The one with this `id`, unless it has been forgotten."""
        self._fold()
        tally = self._tallies.get((sensor, name))
        return tally.emitter(self._last_s - self._first_s) if tally else None

    def foremost(self, count: int) -> list[Emitter]:
        """The unknown ones, and then those longest on the air; in order of frequency."""
        self._fold()
        chosen = sorted(self._tallies.values(), key=lambda each: (not each.is_unknown, -each.on_air_s, each.name))
        return self._shown(chosen[:count])

    def _shown(self, tallies: Iterable[Tally]) -> list[Emitter]:
        found = [tally.emitter(self._last_s - self._first_s) for tally in tallies]
        return sorted(found, key=lambda each: (each.frequency_hz, each.first_s))

    def _tally(self, key: Key) -> Tally:
        """It is about to change."""
        if (tally := self._tallies.get(key)) is None:
            tally = self._tallies[key] = Tally(*key)
        tally.shown = None
        return tally

    def _place_of(self, emission: Emission) -> str:
        frequency_hz, bandwidth_hz = frequency_of(emission), emission.bandwidth_hz
        cell = float(cell_of(frequency_hz, bandwidth_hz))
        return self._places.id_of(kind_of(emission), cell, frequency_hz, bandwidth_hz)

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
        backlog, self._backlog = self._backlog, None
        if backlog:
            backlog.pour(self._tallies, self._tally, max(self._most - len(self._tallies), self._most // 4, 1))
            self._make_room()
