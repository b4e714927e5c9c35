"""The emissions of a run, as last heard."""

from collections import OrderedDict
from collections.abc import Iterator
from itertools import chain

from monitor.client.columns import Columns
from monitor.client.entry import ALERTED, JAMMING, UNKNOWN, Entry
from monitor.schema.messages import AlertKind, Emission

LIMIT = 15_000
"""Ended emissions kept: at 1,000 a second, more than the waterfall's usual span. `forgotten` counts those that go."""

FLAGGED_LIMIT = 1000
"""Older ones kept of each of three ranks: jamming, alerted and unknown. No rank pushes out another."""

OPEN_LIMIT = 10_000
"""Beyond this many on air, the one that has been silent longest is taken to have ended."""

_SILENT_S = 5.0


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
        self._queues = (self._on_air, self._ended, *self._old.values())

    def __iter__(self) -> Iterator[Entry]:
        return chain.from_iterable(queue.values() for queue in self._queues)

    def __len__(self) -> int:
        return sum(map(len, self._queues))

    def get(self, emission_id: int | None) -> Entry | None:
        return None if emission_id is None else self.columns.get(emission_id)

    def update(self, message: Emission) -> None:
        if entry := self.columns.get(message.id):
            entry.message = message
            for queue in self._queues:
                if queue.pop(message.id, None):
                    break
        self._file(entry or Entry(message, True), on_air=message.state != "end")
        if len(self._on_air) > OPEN_LIMIT:
            self._file(self._on_air.popitem(last=False)[1], on_air=False)

    def flag(self, emission_id: int | None, kind: AlertKind) -> None:
        entry = self.get(emission_id)
        if entry and (kind == "jamming" or kind == "unknown") and entry.alerted not in (kind, "jamming"):
            entry.alerted = kind
            self.columns.put(entry)
            self.revision += 1

    def end_silent(self, stream_s: float) -> None:
        """Ends those whose own `end` must have been lost: an open emission is repeated every second."""
        for entry in [entry for entry in self._on_air.values() if stream_s - entry.message.stream_s > _SILENT_S]:
            self._file(self._on_air.pop(entry.message.id), on_air=False)

    def _file(self, entry: Entry, *, on_air: bool) -> None:
        entry.on_air = on_air
        (self._on_air if on_air else self._ended)[entry.message.id] = entry
        self.columns.put(entry)
        self.revision += 1
        if len(self._ended) > LIMIT:
            oldest = self._pop_oldest(self._ended)
            if (old := self._old.get(oldest.rank)) is not None:
                old[oldest.message.id] = oldest
                if len(old) <= FLAGGED_LIMIT:
                    return
                oldest = self._pop_oldest(old)
            self.columns.drop(oldest.message.id)
            self.forgotten += 1

    def _pop_oldest(self, queue: OrderedDict[int, Entry]) -> Entry:
        return queue.pop(next(emission_id for emission_id in queue if emission_id != self.selected))
