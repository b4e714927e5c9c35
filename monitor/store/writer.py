"""The thread that writes the history, and keeps it within its quota."""

import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

from monitor.core.folders import locked, make_private
from monitor.store import database, losses
from monitor.store.inserting import MOST_ROWS, insert_records, insert_runs, remove_outdated
from monitor.store.ranks import Rank
from monitor.store.records import Record
from monitor.store.trimming import Kept, split_quota, trim

BACKLOG = 50_000
"""How many records wait for a disk that fails. Later ones are dropped and counted. Each rank has a tenth more room."""
RETRY_S = 1.0
CHECKPOINT_S = 10.0
"""How long a commit waits for the checkpoint that makes it outlast a power cut."""

_MOST_LOG_BYTES = 4 << 20


class Writer:
    """One thread calls `put`, which never waits for the disk.

    SQLite before 3.51.3 can lose a commit that coincides with a checkpoint on another connection. So a writer makes
    its own checkpoints, and the writers of one folder take turns.

    Attributes:
        accepted, stored: How many records have been taken, and how many of those are safe from a kill.
        error: Why the latest attempt failed. What it held is tried again.
        is_late: Someone has stopped waiting for a record, and the writer has not caught up since.
        on_put: Is shown each record on the thread that puts it.
    """

    def __init__(self, folder: Path, quota_bytes: int, kept: Kept) -> None:
        self.accepted = self.stored = self.dropped = 0
        self.error: Exception | None = None
        self.is_late = False
        self.on_put: Callable[[Sequence[Record]], None] = lambda records: None
        self._folder, self._kept = folder, kept
        self._log_bytes, self._most_bytes = split_quota(quota_bytes, _MOST_LOG_BYTES)
        self._batch = max(min(MOST_ROWS, self._log_bytes // 8192), 8)
        self._waiting: deque[Record] = deque()
        self._lost: dict[Rank, float] = {}
        self._checkpoint_at: float | None = None
        self._changed = threading.Condition()
        self._closing = False
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        self._thread = threading.Thread(target=self._write_all, name="history", daemon=True)
        self._thread.start()

    def put(self, records: Sequence[Record]) -> None:
        self.on_put(records)
        with self._changed:
            for record in records:
                if len(self._waiting) < BACKLOG * (1 + record.rank / 10):
                    self._waiting.append(record)
                    self.accepted += 1
                else:
                    self.dropped += 1
                    self._lost[record.rank] = max(record.stop_at, self._lost.get(record.rank, record.stop_at))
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
                make_private(self._folder)
                with locked(self._folder):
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
                        wait_s = None if self._checkpoint_at is None else self._checkpoint_at - time.monotonic()
                        self._changed.wait_for(lambda: self._waiting or self._closing, wait_s)
        self._disconnect()

    def _write(self, batch: list[Record]) -> bool:
        """True if there is more to remove."""
        connection = self._connect()
        if batch:
            with self._changed:
                lost = self._lost.copy()
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                insert_runs(connection, {record.run for record in batch})
                insert_records(connection, batch)
                remove_outdated(connection, {each.run.id for each in batch if each.type in ("on-air", "occupancy")})
                for loss in lost.items():
                    connection.execute(losses.NOTE.format("VALUES (?, ?)"), loss)
            with self._changed:
                for _ in batch:
                    self._waiting.popleft()
                self.stored += len(batch)
                self._lost = dict(self._lost.items() - lost.items())
                self._changed.notify_all()
            self._checkpoint_at = self._checkpoint_at or time.monotonic() + CHECKPOINT_S
        is_over_quota = trim(connection, self._most_bytes, self._log_bytes // 2, 2 * self._batch, self._kept)
        if self._checkpoint_at is not None and time.monotonic() >= self._checkpoint_at:
            is_busy, logged, moved = connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
            # A reader can hold some of the log back.
            self._checkpoint_at = time.monotonic() + CHECKPOINT_S if is_busy or moved < logged else None
        return is_over_quota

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
