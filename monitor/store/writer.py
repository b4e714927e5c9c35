"""The thread that writes the history, and keeps it within its quota."""

import json
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from monitor.store import database
from monitor.store.records import Record

BACKLOG = 50_000
"""How many records wait for a disk that fails. Later ones are dropped and counted. Alerts have a tenth more room."""
RETRY_S = 1.0

_BATCH = 200
_MOST_LOG_BYTES = 4 << 20
_INSERT = f"INSERT INTO records ({', '.join(Record._fields)}) VALUES "
_ROW = f"({', '.join('?' * len(Record._fields))})"
_REMOVE_OLDEST = """
    DELETE FROM records WHERE id IN (
        SELECT id FROM records WHERE emission IS NULL OR run || ':' || emission NOT IN (SELECT value FROM json_each(?))
        ORDER BY id LIMIT ?
    )
"""
_REMOVE_EMPTY_RUNS = "DELETE FROM runs WHERE NOT EXISTS (SELECT 1 FROM records WHERE records.run = runs.run)"


class Writer:
    """One thread calls `put`, which never waits for the disk.

    Attributes:
        accepted, stored: How many records have been taken, and how many of those are safe from a kill.
        error: Why the latest attempt failed. What it held is tried again.
        is_late: Someone has stopped waiting for a record, and the writer has not caught up since.
    """

    def __init__(self, folder: Path, quota_bytes: int, kept: Callable[[], set[tuple[str, int]]]) -> None:
        self.accepted = self.stored = self.dropped = 0
        self.error: Exception | None = None
        self.is_late = False
        self._folder, self._kept = folder, kept
        self._log_bytes = min(quota_bytes // 8, _MOST_LOG_BYTES)
        # The log can overshoot by a transaction, and the history by a batch.
        self._most_bytes = quota_bytes - 3 * self._log_bytes
        self._batch = max(min(_BATCH, self._log_bytes // 8192), 8)
        self._waiting: deque[Record] = deque()
        self._changed = threading.Condition()
        self._closing = False
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._thread = threading.Thread(target=self._write_all, name="history", daemon=True)
        self._thread.start()

    def put(self, records: Sequence[Record]) -> None:
        with self._changed:
            for record in records:
                if len(self._waiting) < (BACKLOG * 1.1 if record.type == "alert" else BACKLOG):
                    self._waiting.append(record)
                    self.accepted += 1
                else:
                    self.dropped += 1
                    self.is_late = True
            self._changed.notify_all()

    def give_up_unless_stored(self, count: int, timeout_s: float) -> None:
        """Waits until the first `count` records are stored or the disk fails. If time runs out, the writer is late."""
        with self._changed:
            if not self._changed.wait_for(lambda: self.stored >= count or self.error is not None, timeout_s):
                self.is_late = True

    def close(self, timeout_s: float) -> None:
        """What still waits gets one more attempt."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join(timeout_s)

    def _write_all(self) -> None:
        while True:
            with self._changed:
                batch, is_last = list(islice(self._waiting, self._batch)), self._closing
            try:
                is_over_quota = self._write(batch)
            # Whatever the cause, it must become an alert: a thread that died would lose the history in silence.
            except Exception as error:
                self._disconnect()
                with self._changed:
                    self.error = error.with_traceback(None)
                    self._changed.notify_all()
                    if is_last:
                        return
                    self._changed.wait_for(lambda: self._closing, RETRY_S)
                continue
            with self._changed:
                if not self._waiting:
                    self.error, self.is_late = None, False
                    if is_last and not is_over_quota:
                        break
                    if not is_over_quota:
                        self._changed.wait_for(lambda: self._waiting or self._closing)
        self._disconnect()

    def _write(self, batch: list[Record]) -> bool:
        """True if there is more to remove."""
        connection = self._connect()
        if batch:
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                _insert(connection, batch)
            with self._changed:
                for _ in batch:
                    self._waiting.popleft()
                self.stored += len(batch)
                self._changed.notify_all()
        return self._trim(connection)

    def _trim(self, connection: sqlite3.Connection) -> bool:
        size, free = connection.execute(
            "SELECT page_count * page_size, freelist_count * page_size"
            " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        ).fetchone()
        if size - free > self._most_bytes:
            kept = json.dumps([f"{run}:{emission}" for run, emission in self._kept()])
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                removed = connection.execute(_REMOVE_OLDEST, (kept, 2 * self._batch)).rowcount
                connection.execute(_REMOVE_EMPTY_RUNS)
            return removed > 0
        if free and size > self._most_bytes + self._log_bytes // 2:
            # Only after the quota was lowered. Otherwise, new records take the free pages.
            connection.executescript(f"PRAGMA incremental_vacuum({self._batch})")
            return bool(connection.execute("PRAGMA freelist_count").fetchone()[0] * 4096 < free)
        return False

    def _connect(self) -> sqlite3.Connection:
        path = self._folder / database.FILE_NAME
        # SQLite would go on writing to a file that the user has deleted.
        if self._connection is None or not path.exists() or path.stat().st_ino != self._inode:
            self._disconnect()
            self._connection = database.open_for_writing(self._folder, self._log_bytes)
            self._inode = path.stat().st_ino
        return self._connection

    def _disconnect(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None


def _insert(connection: sqlite3.Connection, batch: list[Record]) -> None:
    for run in {record.run for record in batch}:
        values = (run.id, run.sensor, run.source, run.epoch_s, run.dated)
        connection.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?)", values)
    # One statement for them all: each costs a wait for the interpreter's lock, which the engine mostly holds.
    rows = [value for record in batch for value in (record.run.id, *record[1:])]
    connection.execute(_INSERT + ", ".join([_ROW] * len(batch)), rows)
    for run in {record.run for record in batch if record.type in ("on-air", "occupancy")}:
        connection.execute(
            "DELETE FROM records INDEXED BY on_air WHERE type = 'on-air' AND run = ? AND EXISTS ("
            " SELECT 1 FROM records AS later INDEXED BY by_run WHERE later.run = records.run"
            " AND later.emission = records.emission AND later.id > records.id AND later.type != 'alert')",
            (run.id,),
        )
