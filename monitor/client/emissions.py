"""The emissions of a run, as last heard, and their emitters."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from msgspec.structs import replace

from monitor.client.columns import Columns
from monitor.client.entry import ALERTED, JAMMING, UNKNOWN, Entry
from monitor.emitters import Emitter, Summary
from monitor.emitters.summary import MOST_EMITTERS
from monitor.schema.messages import Emission

LIMIT = 15_000
"""Ended emissions kept: at 1,000 a second, more than the waterfall's usual span. `forgotten` counts those that go."""

FLAGGED_LIMIT = 1000
"""Older ones kept of each of three ranks: jamming, alerted and unknown. No rank pushes out another."""

OPEN_LIMIT = 10_000
"""Beyond this many on air, the one that has been silent longest is taken to have ended."""

_SILENT_S = 5.0
_RENEWED_AT_ONCE = 150


class Emissions:
    """
    Attributes:
        revision: Changes whenever anything does.
        selected: The id of an emission that is never forgotten.
    """

    def __init__(self) -> None:
        self.columns = Columns()
        self.forgotten = 0
        self.revision = 0
        self.selected: int | None = None
        self._on_air: OrderedDict[int, Entry] = OrderedDict()
        self._ended: OrderedDict[int, Entry] = OrderedDict()
        self._old: dict[int, OrderedDict[int, Entry]] = {rank: OrderedDict() for rank in (JAMMING, ALERTED, UNKNOWN)}
        # An emitter's last emission is kept, so that the emitter has a row and can be selected.
        self._lasts: OrderedDict[int, Entry] = OrderedDict()
        self._newest: dict[str | None, Entry] = {}
        self._lately: dict[str | None, Emitter | None] = {}
        self._summary = Summary()
        self._queues = (self._on_air, self._ended, self._lasts, *self._old.values())

    def __iter__(self) -> Iterator[Entry]:
        return chain.from_iterable(queue.values() for queue in self._queues)

    def __len__(self) -> int:
        return sum(map(len, self._queues))

    def get(self, emission_id: int | None) -> Entry | None:
        return None if emission_id is None else self.columns.get(emission_id)

    def emitter_of(self, entry: Entry) -> Emitter | None:
        return self._summary.emitter(entry.message.sensor, entry.emitter) if entry.emitter else None

    def emitters_lately(self, entries: Iterable[Entry]) -> list[Emitter | None]:
        """`emitter_of` for one entry of each emitter. To sort thousands quickly, each call renews only the stalest."""
        by_name = {entry.emitter: entry for entry in entries}
        known = {name: emitter for name, emitter in self._lately.items() if name in by_name}
        for name in [*islice(known, _RENEWED_AT_ONCE), *(by_name.keys() - known.keys())]:
            known.pop(name, None)
            known[name] = self.emitter_of(by_name[name])
        self._lately = known
        return [known[name] for name in by_name]

    def update(self, message: Emission) -> None:
        if entry := self.columns.get(message.id):
            entry.message = message
            for queue in self._queues:
                if queue.pop(message.id, None):
                    break
        entry = entry or Entry(message, True)
        entry.emitter = self._summary.add(message)
        self._file(entry, on_air=message.state != "end")
        if len(self._on_air) > OPEN_LIMIT:
            self._end(next(iter(self._on_air.values())))

    def flag(self, emission_id: int | None, kind: str) -> None:
        entry = self.get(emission_id)
        if entry and (kind == "jamming" or kind == "unknown") and entry.alerted not in (kind, "jamming"):
            entry.alerted = "jamming" if kind == "jamming" else "unknown"
            self.columns.put(entry)
            self.revision += 1

    def end_silent(self, stream_s: float) -> None:
        """Ends those whose own `end` must have been lost: an open emission is repeated every second."""
        for entry in [entry for entry in self._on_air.values() if stream_s - entry.message.stream_s > _SILENT_S]:
            self._end(entry)

    def _end(self, entry: Entry) -> None:
        entry.emitter = self._summary.add(replace(entry.message, state="end"))
        self._file(self._on_air.pop(entry.message.id), on_air=False)

    def _file(self, entry: Entry, *, on_air: bool) -> None:
        entry.on_air = on_air
        (self._on_air if on_air else self._ended)[entry.message.id] = entry
        if entry.emitter and not on_air:
            self._newest[entry.emitter] = entry
        self.columns.put(entry)
        self.revision += 1
        if len(self._ended) > LIMIT:
            self._retire(self._pop_oldest(self._ended))

    def _retire(self, entry: Entry) -> None:
        """Each queue that has a claim on it takes it, and passes on its own oldest if it is full."""
        if (old := self._old.get(entry.rank)) is not None:
            old[entry.message.id] = entry
            if len(old) <= FLAGGED_LIMIT:
                return
            entry = self._pop_oldest(old)
        if self._newest.get(entry.emitter) is entry:
            self._lasts[entry.message.id] = entry
            if len(self._lasts) <= MOST_EMITTERS:
                return
            entry = self._pop_oldest(self._lasts)
            if self._newest.get(entry.emitter) is entry:
                del self._newest[entry.emitter]
        self.columns.drop(entry.message.id)
        self.forgotten += 1

    def _pop_oldest(self, queue: OrderedDict[int, Entry]) -> Entry:
        return queue.pop(next(emission_id for emission_id in queue if emission_id != self.selected))
