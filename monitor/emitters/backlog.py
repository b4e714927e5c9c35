"""Stored emissions that wait to be summed up. The work is then for each emitter among them, and not for each row."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from models.core.arrays import Array
from monitor.emitters.places import Kind, Places, cell_of, kind_of
from monitor.emitters.tally import LEVELS_KEPT, MESSAGES_KEPT, SHORTEST_BIN_S, TIMES_KEPT, Key, Tally
from monitor.schema.messages import Emission

if TYPE_CHECKING:
    from monitor.store.batches import Batch, Page

# So many rows keep their pages, so many their numbers, and so many their JSON.
_MOST_PAGED, _MOST_ROWS, _MOST_BODIES = 20_000, 300_000, 60_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_START, _STOP, _PAUSE, _HZ, _DBFS, _SNR, _DBM = range(7)


class Backlog:
    """Of one run. An *owner* is the place of a row's emitter among `_keys`."""

    def __init__(self, run: str, places: Places) -> None:
        self.run, self._places = run, places
        self._paged: list[tuple[Batch, Array, Array]] = []
        self._paged_rows = 0
        self._keys: dict[Key, int] = {}
        self._kinds: dict[int, tuple[str | None, Kind]] = {}
        self._marks, self._owners_of_marks = np.zeros(0, np.uint64), np.zeros(0, np.intp)
        self._owners: list[Array] = []
        self._numbers: list[Array] = []
        self._body_owners, self._bodies = np.zeros(0, np.intp), np.zeros(0, object)

    @property
    def is_full(self) -> bool:
        return sum(map(len, self._owners)) >= _MOST_ROWS or len(self._bodies) >= _MOST_BODIES

    def add(self, batch: "Batch", start_s: Array, stop_s: Array) -> None:
        self._paged.append((batch, start_s, stop_s))
        self._paged_rows += len(batch)
        if self._paged_rows >= _MOST_PAGED:
            self._leave_pages()

    def pour(self, known: dict[Key, Tally], tally_of: Callable[[Key], Tally], room: int) -> None:
        """Into the tallies. Of new emitters it takes at most `room`: those heard more than once, and the latest."""
        self._leave_pages()
        owners = np.concatenate(self._owners)
        order = np.argsort(owners, kind="stable")
        numbers, counts = np.concatenate(self._numbers)[order], np.bincount(owners)
        stops = np.cumsum(counts)
        firsts, keys = stops - counts, list(self._keys)

        before = [known.get(key) for key in keys]
        stopped_s = np.roll(numbers[:, _STOP], 1)
        stopped_s[firsts] = [each.times[-1][1] if each and each.run == self.run else np.nan for each in before]
        is_unnamed = np.isinf(numbers[:, _PAUSE])
        numbers[is_unnamed, _PAUSE] = np.maximum(numbers[:, _START] - stopped_s, 0)[is_unnamed]
        sums = _sums(numbers, firsts)

        new = np.flatnonzero([each is None for each in before])
        is_taken = np.ones(len(keys), bool)
        is_taken[new[np.lexsort((order[stops - 1][new], counts[new] > 1))[:-room]]] = False
        bodies = self._bodies[np.argsort(self._body_owners, kind="stable")]
        body_stops = np.cumsum(np.minimum(counts, MESSAGES_KEPT)).tolist()
        for owner, levels in zip(range(len(keys)), _levels(numbers, firsts, counts), strict=True):
            if is_taken[owner]:
                tally, count, stop = tally_of(keys[owner]), int(counts[owner]), int(stops[owner])
                tally.sums, tally.run = tally.sums.plus(sums[owner].tolist()), self.run
                tally.times.extend(numbers[stop - min(count, TIMES_KEPT) : stop, :_HZ].tolist())
                tally.messages.extend(bodies[body_stops[owner] - min(count, MESSAGES_KEPT) : body_stops[owner]])
                tally.add_levels(*levels.tolist())

    def _leave_pages(self) -> None:
        if not self._paged:
            return
        paged, self._paged, self._paged_rows = self._paged, [], 0
        batches = [batch for batch, _, _ in paged]

        def joined(column: Callable[["Page"], Array]) -> Array:
            return np.concatenate([column(batch.page)[batch.rows] for batch in batches])

        def field(name: str) -> Array:
            return joined(lambda page: page.scan.column(name))

        def digests(name: str) -> Array:
            return joined(lambda page: page.scan.digests(name))

        offset_hz, center_hz, bandwidth_hz, power_dbfs, snr_db = joined(lambda page: page.measures).T
        hz, is_named = np.where(np.isnan(center_hz), offset_hz, center_hz), ~np.isnan(field("emitter"))
        names = np.where(is_named, digests("emitter"), joined(lambda page: page.names)) * _MIXER + digests("sensor")
        cells = np.where(is_named, 0, cell_of(hz, bandwidth_hz))
        owners = self._owners_of(batches, names, cells, hz, bandwidth_hz)

        times_s = (np.concatenate([each[place] for each in paged]) for place in (1, 2))
        # An infinite pause is one to take from the times, for a row that names no emitter.
        pause_s, power_dbm = (
            np.where(is_named, field("pause_s"), np.inf),
            np.nan_to_num(field("power_dbm"), nan=-np.inf),
        )
        self._numbers.append(np.stack((*times_s, pause_s, hz, power_dbfs, snr_db, power_dbm), axis=1))
        self._owners.append(owners)

        every = np.concatenate((self._body_owners, owners))
        order = np.argsort(every, kind="stable")
        later = np.append(every[order], [-1] * MESSAGES_KEPT)[MESSAGES_KEPT:]
        kept, old = np.sort(order[later != every[order]]), len(self._bodies)
        fresh = np.array(_bodies(batches, kept[kept >= old] - old), object)
        self._body_owners, self._bodies = every[kept], np.concatenate((self._bodies[kept[kept < old]], fresh))

    def _owners_of(self, batches: list["Batch"], names: Array, cells: Array, hz: Array, bandwidth_hz: Array) -> Array:
        """Rows with one name and one cell have one mark, and only a new mark is looked at."""
        marks = names + cells.astype(np.int64).view(np.uint64)
        distinct, firsts = np.unique(marks, return_index=True)
        rows = np.sort(firsts[~np.isin(distinct, self._marks, assume_unique=True)])
        strange = np.sort(rows[np.unique(names[rows], return_index=True)[1]])
        strange = strange[np.array([name not in self._kinds for name in names[strange].tolist()], bool)]
        for name, body in zip(names[strange].tolist(), _bodies(batches, strange), strict=True):
            emission = msgspec.json.decode(body, type=Emission)
            self._kinds[name] = emission.emitter, kind_of(emission)
        found = []
        for name, *place in zip(*(each[rows].tolist() for each in (names, cells, hz, bandwidth_hz)), strict=True):
            emitter, kind = self._kinds[name]
            found.append(self._keys.setdefault((kind[0], emitter or self._places.id_of(kind, *place)), len(self._keys)))
        known = np.concatenate((self._marks, marks[rows]))
        order = np.argsort(known, kind="stable")
        self._marks = known[order]
        self._owners_of_marks = np.concatenate((self._owners_of_marks, np.array(found, np.intp)))[order]
        return self._owners_of_marks[np.searchsorted(self._marks, marks)]


def _bodies(batches: list["Batch"], rows: Array) -> list[bytes]:
    """`rows` count through all the batches, and are in order."""
    found, first = [], 0
    for batch in batches:
        own = rows[np.searchsorted(rows, first) : np.searchsorted(rows, first + len(batch))] - first + batch.rows.start
        text, starts, first = batch.page.scan.text.data, batch.page.scan.starts, first + len(batch)
        found += [bytes(text[a:b]) for a, b in zip(starts[own].tolist(), (starts[own + 1] - 1).tolist(), strict=True)]
    return found


def _sums(numbers: Array, firsts: Array) -> Array:
    """A row of `Sums` for each emitter."""
    length_s, pause_s = numbers[:, _STOP] - numbers[:, _START], numbers[:, _PAUSE]
    added = (np.ones(len(numbers)), length_s, np.nan_to_num(pause_s), length_s * ~np.isnan(pause_s))
    columns = [np.add.reduceat(each, firsts) for each in added]
    columns += [np.minimum.reduceat(numbers[:, each], firsts) for each in (_START, _HZ)]
    columns += [np.maximum.reduceat(numbers[:, each], firsts) for each in (_STOP, _HZ, _DBFS, _SNR, _DBM)]
    return np.stack(columns, axis=1)


def _levels(numbers: Array, firsts: Array, counts: Array) -> Iterator[Array]:
    """For each emitter [2, point]: times, and the highest level in bins no longer than its tally's will be."""
    at_s = numbers[:, _STOP]
    span_s = np.maximum.reduceat(at_s, firsts) - np.minimum.reduceat(at_s, firsts)
    bin_s = 2 ** np.ceil(np.log2(np.maximum(span_s / LEVELS_KEPT / 1.001, SHORTEST_BIN_S)))
    is_first = np.diff(at_s // np.repeat(bin_s, counts), prepend=np.nan) != 0
    is_first[firsts] = True
    starts = np.flatnonzero(is_first)
    points = np.stack((at_s[starts], np.maximum.reduceat(numbers[:, _DBFS], starts)))
    return (points[:, first:stop] for first, stop in pairwise([*np.searchsorted(starts, firsts).tolist(), len(starts)]))
