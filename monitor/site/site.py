"""What the engine knows of its site. The engine's thread uses memory alone, and another thread calls `sync`."""

import sqlite3
import threading
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from models.core.arrays import Array
from models.core.paths import PathLike
from monitor.core.errors import InputError
from monitor.site import baselines, channels, groups, taught_rows
from monitor.site.channels import ChannelUser
from monitor.site.database import NewerFormat, connect, explained, transaction
from monitor.site.emitter_rows import EmitterStore
from monitor.site.examples import Example
from monitor.site.groups import Tally
from monitor.site.taught import Taught

# A name is published before it can be saved, so each run takes some numbers for itself in advance.
_RESERVED_NUMBERS = 16


@dataclass
class _News:
    """What the disk does not have yet.

    Attributes:
        unreserved: New groups whose numbers were taken while none could be reserved.
    """

    tallies: dict[int, Tally] = field(default_factory=dict)
    examples: dict[int, list[Example]] = field(default_factory=dict)
    unreserved: set[int] = field(default_factory=set)
    floors: dict[str, Array] = field(default_factory=dict)
    channels: dict[str, bytes] = field(default_factory=dict)

    def add(self, number: int, tally: Tally, examples: list[Example]) -> None:
        self.tallies[number] = self.tallies[number].plus(tally) if number in self.tallies else tally
        self.examples.setdefault(number, []).extend(examples)

    def keep(self, numbers: set[int]) -> None:
        self.tallies = {number: tally for number, tally in self.tallies.items() if number in numbers}
        self.examples = {number: self.examples[number] for number in self.tallies}
        self.unreserved &= numbers


class Site:
    """Emitters, groups of unknowns, taught classes, baselines and the users of each channel.

    It opens on a folder that is missing or cannot be written, and `sync` then says so. With `read_only` it is what
    the folder held when it opened, and stores nothing. With None it starts empty, and stores nothing.

    Attributes:
        groups: By number. Like `taught`, it is replaced and never changed, so any thread may read it.
        taught: By name.

    Raises:
        InputError: The folder's format is newer, or, with `read_only`, it cannot be read.
    """

    def __init__(self, data_dir: PathLike | None, *, read_only: bool = False) -> None:
        data_dir = None if data_dir is None else Path(data_dir)
        self.groups: dict[int, Tally] = {}
        self.taught: dict[str, Taught] = {}
        self._folder = None if read_only else data_dir
        self.emitter_store = EmitterStore(stores=self._folder is not None)
        self.emitters = self.emitter_store.emitters
        self._traits: taught_rows.TraitsCache = {}
        self._floors: dict[str, Array] = {}
        self._channels: dict[str, bytes] = {}
        self._news = _News()
        self._numbers: list[int] = []
        self._next_number = 1
        self._can_reserve = False
        self._revision: int | None = None
        # The engine takes only the first lock, which is never held while the disk is used.
        self._lock, self._sync_lock = threading.Lock(), threading.Lock()
        if data_dir is None:
            return
        if read_only and not data_dir.is_dir():
            raise InputError(f"There is no data folder {data_dir}. Give the --data-dir that `run` or `teach` used.")
        try:
            with connect(data_dir, create=False) as db:
                self._load(db)
                self._channels = channels.load(db)
                self.emitter_store.load(db)
            self.sync()
        except (OSError, sqlite3.Error) as error:
            if read_only or isinstance(error, NewerFormat):
                raise explained(data_dir, error) from error

    def begin_run(self, kept: Collection[int]) -> None:
        """The emitters with these numbers are never forgotten, nor are those that a taught name speaks of."""
        self.emitters.begin_run()
        self.emitters.kept = lambda: {*kept, *(n for each in self.taught.values() for n in each.emitters)}

    def add(self, number: int | None, tally: Tally, example: Example | None) -> int | None:
        """Add to a group, or to a new one for None. Returns its number, or None until `sync` has reserved more."""
        examples = [example] if example else []
        tally = replace(tally, examples=len(examples))
        with self._lock:
            if number is None and self._numbers:
                number = self._numbers.pop(0)
            elif number is None and self._can_reserve:
                return None
            elif number is None:
                number, self._next_number = self._next_number, self._next_number + 1
                self._news.unreserved.add(number)
            known = self.groups
            self._set_groups({**known, number: known[number].plus(tally) if number in known else tally})
            if self._folder:
                self._news.add(number, tally, examples)
            self._news.keep(set(self.groups))
        return number

    def wants_example(self, number: int | None) -> bool:
        tally = self.groups.get(number or 0)
        return self._folder is not None and (tally is None or tally.examples < groups.MOST_EXAMPLES)

    def baseline(self, receiver: str) -> Array | None:
        return self._floors.get(receiver)

    def lower_baseline(self, receiver: str, levels: Array) -> None:
        with self._lock:
            self._floors[receiver] = self._news.floors[receiver] = np.minimum(
                levels, self._floors.get(receiver, levels)
            )
            for floors in (self._floors, self._news.floors):
                if len(floors) > channels.MOST_RECEIVERS:
                    del floors[next(iter(floors))]

    def channel_users(self, receiver: str) -> list[ChannelUser]:
        """As this run last saved them, or else as the folder held them when it was opened."""
        return channels.decode(receiver, self._channels[receiver]) if receiver in self._channels else []

    def save_channel_users(self, receiver: str, users: list[ChannelUser]) -> None:
        record = channels.encode(users)
        with self._lock:
            for records in (self._channels, self._news.channels):
                records[receiver] = record
                if len(records) > channels.MOST_RECEIVERS:
                    del records[next(iter(records))]

    def sync(self, *, is_last: bool = False) -> None:
        """Save what has changed, and take in what other processes have saved or taught. Any thread may call it.

        `is_last` hands back the numbers that this run reserved, so that the next run's groups go on without a hole.

        Raises:
            OSError, sqlite3.Error: The disk failed. Nothing is lost, and a later call tries again.
        """
        if self._folder is None:
            return
        with self._sync_lock:
            is_saved = False
            try:
                with connect(self._folder, create=True) as db:
                    try:
                        self._save(db, is_last)
                        is_saved = True
                        self.emitter_store.save(db, is_last)
                    finally:
                        # A full disk must not keep a run from learning what was taught.
                        self._load(db)
            finally:
                self._can_reserve = is_saved and not is_last

    def _set_groups(self, known: dict[int, Tally]) -> None:
        for number in groups.surplus(known):
            del known[number]
        self.groups = known

    def _save(self, db: sqlite3.Connection, is_last: bool) -> None:
        with self._lock:
            news, self._news = self._news, _News()
            spare, self._numbers = (self._numbers, []) if is_last else ([], self._numbers)
            wanted = 0 if is_last else _RESERVED_NUMBERS - len(self._numbers)
            next_number = self._next_number
        try:
            if not (news.tallies or news.floors or news.channels or spare or wanted or groups.has_stale(db)):
                return
            with transaction(db):
                reserved, renamed = _write(db, news, spare, wanted, next_number)
        except BaseException:
            with self._lock:
                for number, tally in self._news.tallies.items():
                    news.add(number, tally, self._news.examples[number])
                news.unreserved |= self._news.unreserved
                news.floors |= self._news.floors
                news.channels |= self._news.channels
                news.keep(set(self.groups))
                self._news, self._numbers = news, self._numbers + spare
            raise
        with self._lock:
            # The engine may have run out, and taken some of them unreserved, while they were being written.
            self._numbers += [number for number in reserved if number not in self._news.unreserved]
            self._news.unreserved -= set(reserved)
            self._next_number = max(self._next_number, max(reserved, default=0) + 1)
            self._news.keep(set(self._news.tallies) - renamed)

    def _load(self, db: sqlite3.Connection) -> None:
        next_number, revision = db.execute("SELECT next_number, revision FROM state").fetchall()[0]
        if revision != self._revision:
            self.taught = taught_rows.load(db, self._traits, may_write=self._folder is not None)
            self._revision = revision
        known, floors = groups.load(db), baselines.load(db)
        with self._lock:
            for number, tally in self._news.tallies.items():
                is_saved = number in known and number not in self._news.unreserved
                known[number] = known[number].plus(tally) if is_saved else tally
            self._set_groups(known)
            for receiver, levels in self._news.floors.items():
                floors[receiver] = np.minimum(levels, floors.get(receiver, levels))
            self._floors, self._next_number = floors, max(self._next_number, next_number)


def _write(
    db: sqlite3.Connection, news: _News, spare: list[int], wanted: int, own_next: int
) -> tuple[list[int], set[int]]:
    """Returns the numbers reserved, and the unreserved ones that had to change because another run has them."""
    (shared_next,) = db.execute("SELECT next_number FROM state").fetchall()[0]
    next_number = max(shared_next, own_next)
    is_stale, known = groups.has_stale(db), groups.load(db)
    if is_stale:
        for number, tally in known.items():
            groups.save(db, number, tally)
    renamed = {number for number in news.unreserved if number < shared_next}
    for number, tally in news.tallies.items():
        examples = news.examples[number]
        if number in renamed:
            number, next_number = next_number, next_number + 1
        known[number] = known[number].plus(tally) if number in known else tally
        groups.save(db, number, known[number], examples)
    kept = set(known) - set(groups.surplus(known))
    db.execute(f"DELETE FROM groups WHERE number NOT IN ({', '.join('?' * len(kept))})", tuple(kept))
    if news.floors:
        baselines.lower(db, news.floors)
    if news.channels:
        channels.save(db, news.channels)

    db.executemany("INSERT OR IGNORE INTO spare_numbers VALUES (?)", [(number,) for number in spare])
    reserved = [number for (number,) in db.execute("SELECT number FROM spare_numbers ORDER BY 1 LIMIT ?", (wanted,))]
    db.executemany("DELETE FROM spare_numbers WHERE number = ?", [(number,) for number in reserved])
    fresh = range(next_number, next_number + wanted - len(reserved))
    db.execute("UPDATE state SET next_number = ?", (fresh.stop,))
    return [*reserved, *fresh], renamed
