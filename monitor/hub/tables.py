"""A hub's store: an ordinary history, with indexes for the page and a few more tables, in SQLite or PostgreSQL."""

import sqlite3
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import msgspec

from monitor.core.errors import InputError
from monitor.core.folders import locked, make_private
from monitor.schema import messages
from monitor.schema.settings import Storage
from monitor.store import Clips, database, losses, quota
from monitor.store.database import Connection
from monitor.store.ranks import Rank
from monitor.store.records import LATEST_AT, period_seq
from monitor.store.trimming import split_quota, trim
from monitor.store.writer import CHECKPOINT_S

VERSION = 1
STANDING = LATEST_AT
"""The `until_at` of an alert that has not cleared."""
MOST_INCIDENTS = 100_000
"""The page forgets earlier ones. Their alerts stay in the history."""

INDEXES = {
    "waveform": "by_waveform",
    "jamming": "by_jamming",
    "group_name": "by_group",
    "kind": "by_kind",
    "sensor": "by_sensor",
    "protocol": "by_protocol",
    "emitter": "by_emitter",
}
"""For each of these columns, the index that lists a value's records in order of time."""

_TABLES = (
    "CREATE UNIQUE INDEX once ON records (run, seq, sensor)",
    *(f"DROP INDEX IF EXISTS {index}" for index in INDEXES.values()),
    *(f"CREATE INDEX {index} ON records ({name}, stop_at) WHERE {name} IS NOT NULL" for name, index in INDEXES.items()),
    "CREATE INDEX alerts_by_time ON records (stop_at) WHERE kind IS NOT NULL",
    "CREATE TABLE sensors (name TEXT PRIMARY KEY, heard_at DOUBLE PRECISION NOT NULL, status TEXT NOT NULL)",
    """CREATE TABLE marks (
        sensor TEXT NOT NULL, origin TEXT NOT NULL, run TEXT NOT NULL, record BIGINT NOT NULL,
        PRIMARY KEY (sensor, origin)
    )""",
    """CREATE TABLE alerts (
        sensor TEXT NOT NULL, run TEXT NOT NULL, id BIGINT NOT NULL, seq BIGINT NOT NULL, kind TEXT NOT NULL,
        raised_at DOUBLE PRECISION NOT NULL, until_at DOUBLE PRECISION NOT NULL, low_hz DOUBLE PRECISION,
        high_hz DOUBLE PRECISION, incident BIGINT NOT NULL, body TEXT NOT NULL, PRIMARY KEY (run, id, sensor)
    )""",
    "CREATE INDEX alerts_by_end ON alerts (until_at, raised_at)",
    "CREATE INDEX alerts_by_incident ON alerts (incident)",
    "CREATE TABLE hub (version INTEGER NOT NULL, id TEXT NOT NULL)",
)
_MOST_LOG_BYTES = 32 << 20
_CACHE_KB = 64 << 10
_TRIMMED_ROWS = 4000
# PostgreSQL's advisory locks, each under the same first key.
_LOCKS, _ALERTS, _LEADER, _PRESENT = 0x62616E64, 1, 2, 3


class HubStore:
    """The connection that writes, for one thread. After a failure, the next transaction connects again.

    Attributes:
        id: The same for all hubs of one store.
        is_leader: Of those hubs, one follows the ledgers, raises `silent` and removes old records.
        hubs: How many there are.
    """

    def __init__(self, folder: Path, url: str | None, storage: Storage, keep_days: float | None) -> None:
        self.folder, self.url, self._keep_days = folder, url, keep_days
        self.id, self.is_leader, self.hubs = "", not url, 1
        self._connection: Connection | None = None
        self._tidied_at = time.monotonic()
        self._is_over_limit = False
        try:
            if url:
                from monitor.store.postgres import name_of

                self.name = name_of(url)
            else:
                self.name, quotas = str(folder), quota.resolve(folder, storage)
                if storage != Storage():
                    quota.remember(folder, quotas)
                self._log_bytes, self._most_bytes = split_quota(round(quotas.history_mb * 1e6), _MOST_LOG_BYTES)
            with self.transaction():
                pass
            self.meet_others()
        except (sqlite3.Error, OSError) as error:
            remedy = "that the server runs, and the user and password" if url else "the disk and the permissions"
            raise InputError(f"Cannot store in {self.name}: {error}. Check {remedy}.") from None

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        with self._turn() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def lock_alerts(self, connection: Connection) -> None:
        """Until the transaction ends, no other hub files an alert. In SQLite every transaction is alone anyway."""
        if self.url:
            connection.execute(f"SELECT pg_advisory_xact_lock({_LOCKS}, {_ALERTS})")

    def meet_others(self) -> None:
        """A hub's locks end with its connection, so another leads as soon as the leader has gone."""
        if self.url:
            with self._turn() as connection:
                leading = f"SELECT pg_try_advisory_lock({_LOCKS}, {_LEADER})"
                self.is_leader = self.is_leader or connection.execute(leading).fetchone()[0]
                self.hubs = connection.execute(
                    f"SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND classid = {_LOCKS} AND objid ="
                    f" {_PRESENT} AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
                ).fetchone()[0]

    def tidy(self) -> None:
        """Removes some of what is over the quota or older than `keep_days`."""
        is_due = time.monotonic() - self._tidied_at >= CHECKPOINT_S
        if not self.is_leader:
            return
        with self._turn() as connection:
            if isinstance(connection, sqlite3.Connection):
                trim(connection, self._most_bytes, self._log_bytes // 2, self._trimmed_rows, Clips(self.folder).kept)
                if is_due:
                    connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
            elif self._keep_days and (is_due or self._is_over_limit):
                self._is_over_limit = _remove_before(connection, time.time() - 86400 * self._keep_days)
            if is_due:
                self._tidied_at = time.monotonic()
                connection.execute(
                    "DELETE FROM alerts WHERE incident <= (SELECT max(incident) FROM alerts) - ? AND until_at < ?",
                    (MOST_INCIDENTS, STANDING),
                )

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection, self.is_leader = None, not self.url

    @property
    def _trimmed_rows(self) -> int:
        """No more than about a tenth of the quota."""
        return min(_TRIMMED_ROWS, self._most_bytes // 10_000)

    @contextmanager
    def _turn(self) -> Iterator[Connection]:
        """A sensor may write in the same folder."""
        try:
            if not self.url:
                make_private(self.folder)
            with nullcontext() if self.url else locked(self.folder):
                yield self._connection or self._connect()
        except BaseException:
            self.close()
            raise

    def _connect(self) -> Connection:
        connection: Connection
        if self.url:
            from monitor.store import postgres

            self._connection = connection = postgres.Postgres(self.url)
            # Without probes, the server would keep the locks of a hub that has lost its power.
            connection.execute("SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3")
            connection.execute(f"SELECT pg_advisory_lock_shared({_LOCKS}, {_PRESENT})")
        else:
            self._connection = connection = database.open_for_writing(self.folder, self._log_bytes)
            connection.execute(f"PRAGMA cache_size = -{_CACHE_KB}")
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            self.lock_alerts(connection)
            if _prepare(connection):
                for statement in _TABLES:
                    connection.execute(statement)
                connection.execute("INSERT INTO hub VALUES (?, ?)", (VERSION, uuid.uuid4().hex[:12]))
            version, self.id = connection.execute("SELECT version, id FROM hub").fetchone()
        database.refuse_version(version, VERSION, f"The hub's store in {self.name}", "--data-dir or --database")
        return connection


def _prepare(connection: Connection) -> bool:
    """Makes the history ready for the hub's tables. False if it has them already."""
    if not isinstance(connection, sqlite3.Connection):
        return connection.create_history()
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'hub'").fetchone():
        return False
    connection.create_function("seq_of", 2, _seq_of)
    connection.execute(
        "UPDATE records SET seq = seq_of(type, CAST(body AS BLOB)),"
        " sensor = (SELECT sensor FROM runs WHERE runs.run = records.run) WHERE seq IS NULL"
    )
    return True


def _seq_of(record_type: str, body: bytes) -> int | None:
    with suppress(msgspec.DecodeError, ValueError):
        return period_seq(body) if record_type == "occupancy" else messages.decode(body).seq
    return None


def _remove_before(connection: Connection, at: float) -> bool:
    """True if there may be more."""
    with connection:
        connection.execute("BEGIN")
        oldest = "SELECT id FROM records WHERE stop_at < ? ORDER BY stop_at LIMIT ?"
        removed = connection.execute(f"DELETE FROM records WHERE id IN ({oldest})", (at, _TRIMMED_ROWS)).rowcount
        if removed:
            connection.execute(losses.NOTE.format("VALUES (?, ?)"), (int(Rank.JAMMING), at))
        connection.execute("DELETE FROM alerts WHERE until_at < ?", (at,))
    return bool(removed == _TRIMMED_ROWS)
