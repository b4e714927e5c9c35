"""Reads the history, also while sensors write it."""

import math
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from models.core.labels import UNKNOWN
from models.core.paths import PathLike
from monitor.core.errors import InputError
from monitor.schema import messages
from monitor.schema.messages import Alert, Emission
from monitor.site.names import folded
from monitor.store import database
from monitor.store.records import Band, Occupancy, RecordType, Run

_PAGE = 500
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
            waveform, since most ordinary signals have no known jammer's shape. An alert has the labels of its emission.
        alert_kinds: Of alerts, only these.
        run: A run's id, or its beginning.
    """

    since_s: float | None = None
    until_s: float | None = None
    band_hz: Band | None = None
    labels: tuple[str, ...] = ()
    types: tuple[RecordType, ...] = ("emission", "alert")
    alert_kinds: tuple[str, ...] = ()
    run: str | None = None
    emission: int | None = None

    def sql(self) -> tuple[str, list[object]]:
        """Selects the ids, in no order."""
        terms: list[tuple[str, Sequence[object]]] = [(f"type IN ({_marks(self.types)})", self.types)]
        if self.since_s is not None or self.until_s is not None:
            since_s = -math.inf if self.since_s is None else self.since_s
            until_s = math.inf if self.until_s is None else self.until_s
            terms.append(("stop_at >= ? AND start_at <= ?", (since_s, until_s)))
        if self.band_hz:
            terms.append(("high_hz >= ? AND low_hz <= ?", self.band_hz))
        if self.labels:
            columns = ("waveform", "group_name", "jamming")
            wanted = [(column, folded(label)) for label in self.labels for column in columns]
            wanted = [each for each in wanted if each != ("jamming", UNKNOWN)]
            terms.append((" OR ".join(f"{column} = ?" for column, _ in wanted), [label for _, label in wanted]))
        if self.alert_kinds:
            others = "" if self.types == ("alert",) else " OR kind IS NULL"
            terms.append((f"kind IN ({_marks(self.alert_kinds)}){others}", self.alert_kinds))
        elif self.types == ("alert",):
            terms.append(("kind BETWEEN '' AND '~'", ()))
        if self.run is not None:
            terms.append(("run IN (SELECT run FROM runs WHERE instr(run, ?) = 1)", (self.run,)))
        if self.emission is not None:
            terms.append(("emission = ?", (self.emission,)))
        if "on-air" in self.types:
            terms.append((f"type != 'on-air' OR {_HAS_NOT_ENDED}", ()))
        where = " AND ".join(f"({term})" for term, _ in terms)
        return f"SELECT id FROM records WHERE {where}", [value for _, values in terms for value in values]


@dataclass(frozen=True)
class Stored:
    """`body` is a message's JSON as it was published, or a period of occupancy."""

    run: Run
    type: RecordType
    body: str | bytes

    @property
    def text(self) -> str:
        assert isinstance(self.body, str)
        return self.body

    def message(self) -> Emission | Alert:
        message = messages.decode(self.text.encode())
        assert isinstance(message, Emission | Alert)
        return message

    def occupancy(self) -> Occupancy:
        assert isinstance(self.body, bytes)
        return msgspec.msgpack.decode(self.body, type=Occupancy)


class History:
    """For one thread. Whatever is wrong with the file is an `InputError`."""

    def __init__(self, folder: PathLike) -> None:
        self._path = Path(folder, database.FILE_NAME)
        with self._explained():
            self._connection = database.open_for_reading(Path(folder))

    def find(self, query: Query, last: int | None = None) -> Iterator[Stored]:
        """In the order of publishing. With `last`, only so many of the latest.

        It reads a page at a time, since a reader that held on would keep the sensor's log growing.
        """
        statement, values = query.sql()
        with self._explained():
            if last is not None:
                statement, values = f"{statement} ORDER BY id DESC LIMIT ?", [*values, last]
            ids = np.fromiter((row[0] for row in self._connection.execute(statement, values)), np.int64)
            ids.sort()
            for first in range(0, len(ids), _PAGE):
                page = ids[first : first + _PAGE].tolist()
                rows = self._connection.execute(
                    "SELECT run, sensor, source, epoch_s, dated, type, body FROM records JOIN runs USING (run)"
                    f" WHERE id IN ({_marks(page)}) ORDER BY id",
                    page,
                ).fetchall()
                for run, sensor, source, epoch_s, dated, record_type, body in rows:
                    yield Stored(Run(run, sensor, source, epoch_s, bool(dated)), record_type, body)

    def emission(self, reference: str) -> Emission:
        """The one that `RUN:ID` names, where the beginning of the run's id will do. It need not have ended."""
        run, emission_id = parse_reference(reference)
        found = list(self.find(Query(types=("emission", "on-air"), run=run, emission=emission_id), last=2))
        if len(found) != 1:
            problem = "Several runs begin like that" if found else "The history has no such emission"
            raise InputError(f"{problem}: {reference}. `bandwatch history` lists them, each with its RUN:ID.")
        emission = found[0].message()
        assert isinstance(emission, Emission)
        return emission

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(
                f"Cannot read {self._path}: {error}. Check its permissions and, if it is damaged, move it away."
            ) from None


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


def _marks(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))
