"""A sensor's history as its forwarder reads it, and the note of how much of it a broker has taken."""

import hashlib
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from models.core.atomic import write_atomically
from monitor.core.folders import PRIVATE_FILE, make_private
from monitor.store import History
from monitor.store.records import Record, Run
from monitor.store.stored import Stored
from monitor.transport.ledger import TOPIC, Entry, Ledger, Mark
from monitor.transport.publisher import Publisher

FOLDER = "forwarded"
VERSION = 1
PAGE = 300
"""Records in one ledger."""


class _Note(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION
    origin: str
    through: Mark = Mark()


class Progress:
    """Without a readable note, all of the history is sent again, and hubs drop what they have.

    Attributes:
        through: The broker has acknowledged every record up to here.
    """

    def __init__(self, folder: Path, sensor: str, broker_name: str) -> None:
        self._folder, self._sensor = folder, sensor
        self._path = folder / FOLDER / f"{hashlib.sha256(f'{broker_name} {sensor}'.encode()).hexdigest()[:16]}.json"
        self._saved: _Note | None = None
        with suppress(OSError, ValueError, msgspec.DecodeError):
            if (note := msgspec.json.decode(self._path.read_bytes(), type=_Note)).version == VERSION:
                self._saved = note
        self.origin = self._saved.origin if self._saved else uuid.uuid4().hex[:12]
        self.through = self._saved.through if self._saved else Mark()

    def save(self) -> None:
        """A disk that refuses has raised the `storage` alert already."""
        if (note := _Note(origin=self.origin, through=self.through)) != self._saved:
            with suppress(OSError):
                make_private(self._folder, self._path.parent)
                write_atomically({self._path: msgspec.json.encode(note)}, PRIVATE_FILE)
                self._saved = note

    def page(self, after: Mark, through: Mark | None = None) -> tuple[list[tuple[Mark, Stored]], bool]:
        """This sensor's next records, and whether more may follow. Raises InputError if they cannot be read."""
        with History(self._folder) as history:
            first = history.latest_of(after.run, after.row)
            last = history.latest_of(through.run, through.row) if through else None
            found: dict[int, Stored] = {}
            while not found and (ids := history.following(self._sensor, first, last, PAGE)):
                found, first = history.read(ids), ids[-1]
        return [(Mark(each.run.id, row), each) for row, each in found.items()], len(ids) == PAGE


def entries_of(records: Iterable[Stored], *, with_messages: bool) -> list[Entry]:
    entries: dict[Run, Entry] = {}
    for stored in records:
        entry = entries.get(stored.run) or entries.setdefault(stored.run, _entry_of(stored.run))
        if stored.type == "occupancy":
            entry.periods.append(stored.body)
        elif with_messages:
            entry.messages.append(msgspec.Raw(stored.body))
        else:
            entry.seqs.append(stored.message().seq)
    return list(entries.values())


def publish_periods(publisher: Publisher, records: Sequence[Record]) -> None:
    """Gives a hub on ZeroMQ the occupancy, which no message holds."""
    for record in records:
        if record.type == "occupancy" and isinstance(record.body, bytes):
            stretch = Ledger(sensor=record.run.sensor, entries=[_entry_of(record.run, [record.body])])
            publisher.send_other(TOPIC, msgspec.json.encode(stretch))


def _entry_of(run: Run, periods: Iterable[bytes] = ()) -> Entry:
    return Entry(run=run.id, source=run.source, epoch_s=run.epoch_s, dated=run.dated, periods=list(periods))
