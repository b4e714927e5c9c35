"""Emitters in the database, and what a run has yet to save of them."""

import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterator

import msgspec

from models.recognition.embedding import fingerprint, shipped
from monitor.site.damage import readable, vectors_in
from monitor.site.database import transaction
from monitor.site.emitters import MOST_EMITTERS, Emitters, Known
from monitor.site.profiles import Profile

# A name is published before it can be saved, so each run takes some numbers for itself in advance.
_RESERVED_NUMBERS = 256
# A new emitter is saved at once. What the others have learnt can wait, which spares a memory card.
_SAVE_EVERY_S = 60.0
_MOST_PIECES = 5000


class EmitterStore:
    """The engine's thread uses `emitters` and `observe`, and another calls `save`.

    Attributes:
        emitters: Those that were saved when `load` was called, and those heard since.
    """

    def __init__(self, *, stores: bool) -> None:
        self.emitters = Emitters(self._next_number, self._changed)
        self._stores, self._lock = stores, threading.Lock()
        self._numbers: deque[int] = deque()
        self._next = 1
        self._unreserved: set[int] = set()
        self._unsaved: dict[Known, bool] = {}
        self._has_news = False
        self._observed_s: dict[str, float] = {}
        self._unsaved_pieces: set[str] = set()
        self._saved_at = time.monotonic()

    def load(self, db: sqlite3.Connection) -> None:
        self.emitters.restore(_known(db))
        self._next = _shared_next(db)
        rows = db.execute("SELECT piece, observed_s FROM learning ORDER BY rowid").fetchall()
        self._observed_s = dict(readable("time of learning", rows, lambda piece, seconds: (piece, float(seconds))))

    def observe(self, piece: str, seconds: float, enough_s: float) -> float:
        """Add to the time that a piece of the spectrum has been observed in all runs, unless that is `enough_s`."""
        if (observed_s := self._observed_s.get(piece, 0.0)) < enough_s:
            with self._lock:
                observed_s = self._observed_s[piece] = observed_s + seconds
                self._unsaved_pieces.add(piece)
                if len(self._observed_s) > _MOST_PIECES:
                    del self._observed_s[oldest := next(iter(self._observed_s))]
                    self._unsaved_pieces.discard(oldest)
        return observed_s

    def save(self, db: sqlite3.Connection, is_last: bool) -> None:
        """`is_last` hands back the numbers that were not used, unless another run has taken later ones."""
        is_due = time.monotonic() - self._saved_at >= _SAVE_EVERY_S and (self._unsaved or self._unsaved_pieces)
        if not (is_last or is_due or self._has_news or len(self._numbers) <= _RESERVED_NUMBERS // 2):
            return
        with self._lock:
            unsaved, pieces, unreserved = self._unsaved, self._unsaved_pieces, self._unreserved
            self._unsaved, self._unsaved_pieces, self._unreserved, self._has_news = {}, set(), set(), False
            times_s = [(piece, self._observed_s[piece]) for piece in pieces]
        try:
            with transaction(db):
                shared_next = _shared_next(db)
                with self._lock:
                    # Another run has these numbers, which were taken while none could be reserved.
                    self._next = max(self._next, shared_next)
                    taken = {number for number in unreserved if number < shared_next}
                    reserved = self._reserve(is_last, len(taken))
                    next_number = self._next
                renumbered = dict(zip(sorted(taken), reserved, strict=False))
                _write(db, unsaved, renumbered, times_s, next_number)
        except BaseException:
            with self._lock:
                self._unsaved, self._has_news = unsaved | self._unsaved, True
                self._unsaved_pieces |= pieces & self._observed_s.keys()
                self._unreserved |= unreserved
            raise
        with self._lock:
            for known in unsaved:
                known.number = renumbered.get(known.number, known.number)
            self._numbers.extend(reserved[len(taken) :])
        self._saved_at = time.monotonic()

    def _reserve(self, is_last: bool, extra: int) -> range:
        while is_last and self._numbers and self._numbers[-1] == self._next - 1:
            self._next = self._numbers.pop()
        if is_last:
            self._numbers.clear()
        first = self._next
        self._next += extra + (0 if is_last else _RESERVED_NUMBERS - len(self._numbers))
        return range(first, self._next)

    def _next_number(self) -> int:
        with self._lock:
            self._has_news = True
            if self._numbers:
                return self._numbers.popleft()
            number, self._next = self._next, self._next + 1
            if self._stores:
                self._unreserved.add(number)
            return number

    def _changed(self, known: Known, is_kept: bool) -> None:
        if self._stores:
            with self._lock:
                self._unsaved[known] = is_kept
                if not is_kept and known.number in self._unreserved:
                    self._unreserved.remove(known.number)
                    del self._unsaved[known]


def exists(db: sqlite3.Connection, number: int) -> bool:
    return bool(db.execute("SELECT 1 FROM emitters WHERE number = ?", (number,)).fetchall())


def _shared_next(db: sqlite3.Connection) -> int:
    """Even if the counter is damaged, no number is given twice."""
    statement = (
        "SELECT max(n) FROM (SELECT next_number AS n FROM emitter_numbers UNION SELECT max(number) + 1 FROM emitters)"
    )
    return int(db.execute(f"{statement} WHERE typeof(n) = 'integer'").fetchall()[0][0] or 1)


def _known(db: sqlite3.Connection) -> Iterator[Known]:
    """One whose vector another metric made is known by all else, until it is heard again."""

    def parse(number: int, order: int, metric: str, blob: object, record: bytes) -> Known:
        vectors = vectors_in(blob, shipped().size) if metric == fingerprint() else None
        profile = msgspec.msgpack.decode(record, type=Profile)
        return Known(number, profile, None if vectors is None else vectors[0], int(order))

    rows = db.execute("SELECT number, heard, metric, vector, profile FROM emitters ORDER BY number").fetchall()
    return readable("emitter", rows, parse)


def _write(
    db: sqlite3.Connection,
    unsaved: dict[Known, bool],
    renumbered: dict[int, int],
    times_s: list[tuple[str, float]],
    next_number: int,
) -> None:
    db.executemany("DELETE FROM emitters WHERE number = ?", [(each.number,) for each in unsaved if not unsaved[each]])
    db.executemany(
        "REPLACE INTO emitters VALUES (?, ?, ?, ?, ?)",
        [
            (
                renumbered.get(each.number, each.number),
                each.order,
                fingerprint(),
                None if each.vector is None else each.vector.astype("<f4").tobytes(),
                msgspec.msgpack.encode(each.profile, enc_hook=lambda number: number.item()),
            )
            for each in unsaved
            if unsaved[each]
        ],
    )
    db.executemany("REPLACE INTO learning VALUES (?, ?)", times_s)
    # Each run keeps to the limits, but several that share the folder would add up.
    for table, order, most in (("emitters", "heard", 2 * MOST_EMITTERS), ("learning", "rowid", _MOST_PIECES)):
        if db.execute(f"SELECT count(*) FROM {table}").fetchall()[0][0] > most:
            surplus = f"SELECT rowid FROM {table} ORDER BY {order} DESC LIMIT -1 OFFSET ?"
            db.execute(f"DELETE FROM {table} WHERE rowid IN ({surplus})", (most,))
    db.execute("DELETE FROM emitter_numbers")
    db.execute("INSERT INTO emitter_numbers VALUES (?)", (next_number,))
