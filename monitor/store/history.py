"""Reads the history, also while sensors write it."""

import math
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from models.core.labels import UNKNOWN
from models.core.paths import PathLike
from monitor.core.errors import InputError
from monitor.core.text import folded
from monitor.schema.messages import Emission
from monitor.store import database, losses, stored
from monitor.store.records import Band, RecordType, Run
from monitor.store.stored import Stored

if TYPE_CHECKING:
    from monitor.store.batches import Batch

MANY = 20_000
"""Above this many records, `find_in_batches` walks the table and keeps no list of ids."""

_LAST_ID = (1 << 63) - 1
_PAGE, _SCANNED_PAGE = 500, 2000
# Each column of a page comes as one value, which takes half the time of fetching its rows.
_SCANNED = ", ".join(
    f"CAST(group_concat({column}, char(10)) AS BLOB)" for column in ("id", "run", "iif(type = 'emission', body, '-')")
)
_OF_A_FILE = "Check its permissions and, if it is damaged, move it away."
_OF_A_SERVER = "Check that the server runs, and the user and the password in --database."
_REFERENCE = re.compile(r"([0-9a-f]{1,32}):([0-9]{1,18})")
_HAS_NOT_ENDED = (
    "NOT EXISTS (SELECT 1 FROM records AS ended INDEXED BY by_run"
    " WHERE ended.run = records.run AND ended.emission = records.emission AND ended.type = 'emission')"
)


@dataclass(frozen=True)
class Query:
    """A record must meet every condition that is given. Times and bands need only overlap.

    Attributes:
        since_s, until_s: Unix times.
        labels: Any of these, in any case, as its waveform, its group or its jammer's shape. `unknown` means the
            waveform, since most ordinary signals have no known jammer's shape. An alert has its own label, and those
            of its emission.
        alert_kinds: Of alerts, only these.
        run: A run's id, or its beginning.
        sensors, protocols, emitters: Any of these, as messages spell them. An alert has those of its emission.
    """

    since_s: float | None = None
    until_s: float | None = None
    band_hz: Band | None = None
    labels: tuple[str, ...] = ()
    types: tuple[RecordType, ...] = ("emission", "alert")
    alert_kinds: tuple[str, ...] = ()
    run: str | None = None
    emission: int | None = None
    sensors: tuple[str, ...] = ()
    protocols: tuple[str, ...] = ()
    emitters: tuple[str, ...] = ()

    def sql(self) -> tuple[str, list[object]]:
        """Selects the ids, in no order."""
        where, values = self.where()
        return f"SELECT id FROM records WHERE {where}", values

    def label_columns(self) -> list[tuple[str, str]]:
        """Each column with a value that selects a record by its label."""
        wanted = [(column, folded(label)) for label in self.labels for column in ("waveform", "group_name", "jamming")]
        return [each for each in wanted if each != ("jamming", UNKNOWN)]

    def where(self) -> tuple[str, list[object]]:
        terms: list[tuple[str, Sequence[object]]] = [(f"type IN ({_marks(self.types)})", self.types)]
        if self.since_s is not None or self.until_s is not None:
            since_s = -math.inf if self.since_s is None else self.since_s
            until_s = math.inf if self.until_s is None else self.until_s
            terms.append(("stop_at >= ? AND start_at <= ?", (since_s, until_s)))
        if self.band_hz:
            terms.append(("high_hz >= ? AND low_hz <= ?", self.band_hz))
        if wanted := self.label_columns():
            terms.append((" OR ".join(f"{column} = ?" for column, _ in wanted), [label for _, label in wanted]))
        if self.alert_kinds:
            others = "" if self.types == ("alert",) else " OR kind IS NULL"
            terms.append((f"kind IN ({_marks(self.alert_kinds)}){others}", self.alert_kinds))
        elif self.types == ("alert",):
            terms.append(("kind BETWEEN '' AND '~'", ()))
        if self.run is not None:
            terms.append(("run IN (SELECT run FROM runs WHERE substr(run, 1, ?) = ?)", (len(self.run), self.run)))
        if self.sensors:
            terms.append((f"run IN (SELECT run FROM runs WHERE sensor IN ({_marks(self.sensors)}))", self.sensors))
        for column, names in (("protocol", self.protocols), ("emitter", self.emitters)):
            if names:
                terms.append((f"{column} IN ({_marks(names)})", names))
        if self.emission is not None:
            terms.append(("emission = ?", (self.emission,)))
        if "on-air" in self.types:
            terms.append((f"type != 'on-air' OR {_HAS_NOT_ENDED}", ()))
        where = " AND ".join(f"({term})" for term, _ in terms)
        return where, [value for _, values in terms for value in values]


class History:
    """For one thread. A damaged row is left out and counted. Whatever else is wrong with the file is an `InputError`.

    Attributes:
        damaged: The ids of the rows that have been left out so far.
        name: The file or the database, for messages.
        connection: For the statements of a hub, which keeps more tables beside the history's.
    """

    def __init__(self, folder: PathLike, database_url: str | None = None) -> None:
        """With a `database_url`, it is a hub's history in PostgreSQL, and not the folder's."""
        self.damaged: set[int] = set()
        self.connection: database.Connection
        self.name, self._remedy = str(Path(folder, database.FILE_NAME)), _OF_A_FILE
        with self._explained():
            if database_url:
                from monitor.store import postgres

                self.name, self._remedy = postgres.name_of(database_url), _OF_A_SERVER
                self.connection = postgres.open_for_reading(database_url)
            else:
                self.connection = database.open_for_reading(Path(folder))
                self.connection.text_factory = lambda raw: raw.decode(errors="replace")
            self._version = self._value("PRAGMA user_version") or 0

    def find(self, query: Query, last: int | None = None) -> Iterator[Stored]:
        """In the order of publishing. With `last`, only so many of the latest.

        It reads a page at a time, since a reader that held on would keep the sensor's log growing.
        """
        with self._explained():
            for _, found in self._parsed(self._ids(self._answerable(query), last)):
                yield found

    def read(self, ids: Sequence[int]) -> dict[int, Stored]:
        """Those of these records that are there and sound, in order."""
        with self._explained():
            return dict(self._parsed(np.sort(np.array(ids, np.int64))))

    def sensors(self) -> list[str]:
        """The names of all that have stored here."""
        with self._explained():
            return [str(row[0]) for row in self.connection.execute("SELECT DISTINCT sensor FROM runs")]

    def latest_of(self, run: str, up_to_id: int) -> int:
        """The id of this run's latest record that is no later than that one, or 0."""
        with self._explained():
            statement = "SELECT id FROM records NOT INDEXED WHERE id <= ? AND run = ? ORDER BY id DESC LIMIT 1"
            return self._value(statement, up_to_id, run) or 0

    def following(self, sensor: str, after_id: int, up_to_id: int | None, count: int) -> list[int]:
        """The ids of a sensor's next emissions, alerts and periods of occupancy."""
        where, values = Query(types=("emission", "alert", "occupancy"), sensors=(sensor,)).where()
        statement = f"SELECT id FROM records NOT INDEXED WHERE {where} AND id > ? AND id <= ? ORDER BY id LIMIT ?"
        last_id = _LAST_ID if up_to_id is None else up_to_id
        with self._explained():
            return [row[0] for row in self.connection.execute(statement, [*values, after_id, last_id, count])]

    def find_in_batches(self, query: Query, last: int | None = None) -> Iterator["Stored | Batch"]:
        """The same records as `find` gives. Where there are many, most of the emissions come in batches."""
        with self._explained():
            first, query = 0, self._answerable(query)
            with _unless_damaged():
                if bounds := self._bounds_of_many(query, last):
                    first, final = bounds
                    while first <= final:
                        stop = min(first + _SCANNED_PAGE, final + 1)
                        # The quota leaves long runs of ids unused.
                        following = self._value("SELECT min(id) FROM records WHERE id >= ?", stop)
                        yield from self._batches(query, first, stop)
                        first = following or final + 1
                    return
            ids = self._ids(query, last)
            for _, found in self._parsed(ids[ids >= first]):
                yield found

    def caveats(self) -> list[str]:
        """Sentences on what is missing: from when the record is whole, and the damaged rows met, if either applies.

        Ask after reading, so that they cover what the quota has removed meanwhile.
        """
        with self._explained():
            lost = losses.read(self.connection)
        return ([losses.describe(lost)] if lost else []) + ([self._warning()] if self.damaged else [])

    def emission(self, reference: str) -> Emission:
        """The one that `RUN:ID` names, where the beginning of the run's id will do. It need not have ended."""
        run, emission_id = parse_reference(reference)
        found = list(self.find(Query(types=("emission", "on-air"), run=run, emission=emission_id), last=2))
        if len(found) != 1:
            problem = "Several runs begin like that" if found else "The history has no such emission"
            advice = self._warning() if self.damaged else "`bandwatch history` lists them, each with its RUN:ID."
            raise InputError(f"{problem}: {reference}. {advice}")
        emission = found[0].message()
        assert isinstance(emission, Emission)
        return emission

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _answerable(self, query: Query) -> Query:
        """Before version 3, no record had a protocol or an emitter, nor was there a column for them."""
        if self._version < 3 and (query.protocols or query.emitters):
            return replace(query, types=(), protocols=(), emitters=())
        return query

    def _warning(self) -> str:
        return f"{len(self.damaged):,} damaged record(s) in {self.name} were left out."

    def _parsed(self, ids: NDArray[np.int64]) -> Iterator[tuple[int, Stored]]:
        statement = f"SELECT id, {stored.COLUMNS} FROM records LEFT JOIN runs USING (run) WHERE"
        for row in self._rows(statement, [], ids):
            if found := stored.parse(row[1:]):
                yield row[0], found
            else:
                self.damaged.add(row[0])

    def _bounds_of_many(self, query: Query, last: int | None) -> tuple[int, int] | None:
        """Ids between which all that is wanted lies. None if it is too little to repay loading the scanner."""
        statement, values = query.sql()
        final = self._value("SELECT max(id) FROM records")
        if (
            not final
            or (last is not None and last <= MANY)
            or not self._value(f"{statement} LIMIT 1 OFFSET ?", *values, MANY)
        ):
            return None
        latest = f"{statement} AND id <= ? ORDER BY id DESC LIMIT 1 OFFSET ?"
        return (last and self._value(latest, *values, final, last - 1)) or 1, final

    def _batches(self, query: Query, first: int, stop: int) -> list["Stored | Batch"]:
        """Of these ids. The rows that the scanner refuses are read again, and decoded."""
        from monitor.store.batches import Page
        from monitor.store.scanner import scan

        where, values = query.where()
        statement = f"SELECT {_SCANNED} FROM records NOT INDEXED WHERE {where} AND id >= ? AND id < ?"
        listed, runs, bodies = self.connection.execute(statement, [*values, first, stop]).fetchone()
        if listed is None:
            return []
        ids, run_ids, scanned = np.fromstring(listed, np.int64, sep="\n"), runs.split(b"\n"), scan(bodies)
        # A line feed in a damaged row would shift the rest, and SQLite does not promise an order.
        if not len(ids) == len(run_ids) == len(scanned.is_plain) or (np.diff(ids) < 0).any():
            return [found for _, found in self._parsed(np.sort(ids))]
        page = Page(run_ids, scanned, self._run)
        others = dict(self._parsed(ids[~page.is_plain]))
        parts = (others.get(int(ids[part])) if isinstance(part, int) else part for part in page.parts())
        return [part for part in parts if part is not None]

    def _value(self, statement: str, *values: object) -> int | None:
        return (self.connection.execute(statement, values).fetchone() or (None,))[0]

    def _run(self, run_id: bytes) -> Run | None:
        statement = f"SELECT {stored.RUN_COLUMNS} FROM runs WHERE run = ?"
        row = self.connection.execute(statement, (run_id.decode(errors="replace"),)).fetchone()
        return stored.parse_run(row) if row else None

    def _ids(self, query: Query, last: int | None) -> NDArray[np.int64]:
        statement, values = query.sql()
        if last is not None:
            statement, values = f"{statement} ORDER BY id DESC LIMIT ?", [*values, last]
        with _unless_damaged():
            return _sorted_ids(self.connection.execute(statement, values))
        # The search has met a damaged page. The table and an index each list every id, and one of them may be sound.
        every = None
        with _unless_damaged():
            every = _sorted_ids(self.connection.execute("SELECT id FROM records INDEXED BY by_time"))
        if every is None:
            every = _sorted_ids(self.connection.execute("SELECT id FROM records NOT INDEXED"))
        where, values = query.where()
        ids = _sorted_ids(self._rows(f"SELECT id FROM records NOT INDEXED WHERE {where} AND", values, every))
        return ids if last is None else ids[max(len(ids) - last, 0) :]

    def _rows(self, statement: str, values: list[object], ids: NDArray[np.int64], size: int = _PAGE) -> Iterator[Any]:
        """Ends the statement with a condition on the id. Where the file is damaged, it reads a row at a time."""
        for first in range(0, len(ids), size):
            page, rows = ids[first : first + size], None
            with _unless_damaged():
                chosen = f"{statement} id IN ({_marks(page)}) ORDER BY id"
                rows = self.connection.execute(chosen, [*values, *page.tolist()]).fetchall()
            if rows is not None:
                yield from rows
            elif size > 1:
                yield from self._rows(statement, values, page, 1)
            else:
                self.damaged.add(int(page[0]))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"Cannot read {self.name}: {error}. {self._remedy}") from None


def refuse_newer(folder: Path) -> None:
    """A history from a later bandwatch stops the start. Any other fault only raises the `storage` alert."""
    try:
        History(folder).close()
    except database.NewerHistory:
        raise
    except InputError:
        pass


def parse_reference(text: str) -> tuple[str, int]:
    """The run, or its beginning, and the emission's id."""
    if (match := _REFERENCE.fullmatch(text.strip().lower())) is None:
        raise InputError(f"{text[:60]!r} is not an emission. Write it as `bandwatch history` does, like 3fa9c2d1:17.")
    return match[1], int(match[2])


@contextmanager
def _unless_damaged() -> Iterator[None]:
    """Skips the rest of the block if SQLite meets a damaged page."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_CORRUPT:
            raise


def _sorted_ids(rows: Iterable[tuple[int]]) -> NDArray[np.int64]:
    return np.sort(np.fromiter((row[0] for row in rows), np.int64))


def _marks(values: Sized) -> str:
    return ", ".join("?" * len(values))
