"""The history's SQLite file: its schema, and how it is opened."""

import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from monitor.core.errors import InputError
from monitor.core.folders import make_private, touch_private
from monitor.store import losses
from monitor.store.ranks import Rank

if TYPE_CHECKING:
    from monitor.store.postgres import Postgres

Connection: TypeAlias = "sqlite3.Connection | Postgres"

FILE_NAME = "history.sqlite"
VERSION = 3

# One table holds everything that the quota removes, so that `id` says what is oldest whatever the clock did.
_VERSION_1 = (
    """CREATE TABLE runs (
        run TEXT PRIMARY KEY, sensor TEXT NOT NULL, source TEXT NOT NULL, epoch_s REAL NOT NULL, dated INTEGER NOT NULL
    ) WITHOUT ROWID""",
    """CREATE TABLE records (
        id INTEGER PRIMARY KEY, run TEXT NOT NULL, type TEXT NOT NULL, start_at REAL NOT NULL, stop_at REAL NOT NULL,
        low_hz REAL, high_hz REAL, emission INTEGER, waveform TEXT, jamming TEXT, group_name TEXT, kind TEXT,
        body NOT NULL
    )""",
    "CREATE INDEX by_time ON records (stop_at, start_at)",
    "CREATE INDEX by_band ON records (high_hz, low_hz)",
    "CREATE INDEX by_run ON records (run, emission)",
    "CREATE INDEX by_waveform ON records (waveform) WHERE waveform IS NOT NULL",
    "CREATE INDEX by_jamming ON records (jamming) WHERE jamming IS NOT NULL",
    "CREATE INDEX by_group ON records (group_name) WHERE group_name IS NOT NULL",
    "CREATE INDEX by_kind ON records (kind) WHERE kind IS NOT NULL",
    "CREATE INDEX on_air ON records (run) WHERE type = 'on-air'",
)
# A unary plus keeps SQLite from searching by rank, which nearly all rows share.
_TOP_RANK = "(SELECT max(+rank) FROM records AS other WHERE other.run = {0}.run AND other.emission = {0}.emission)"
_VERSION_2 = (
    f"ALTER TABLE records ADD COLUMN rank INTEGER NOT NULL DEFAULT {Rank.ROUTINE}",
    f"UPDATE records SET rank = iif(kind = 'jamming', {Rank.JAMMING}, {Rank.ALERT}) WHERE kind IS NOT NULL",
    f"""UPDATE records SET rank = {_TOP_RANK.format("records")} WHERE id IN (
        SELECT about.id FROM records AS alert INDEXED BY by_kind CROSS JOIN records AS about USING (run, emission)
        WHERE alert.kind IS NOT NULL
    )""",
    "CREATE INDEX by_rank ON records (rank)",
    f"""CREATE TRIGGER share_rank AFTER INSERT ON records WHEN new.emission IS NOT NULL BEGIN
        UPDATE records SET rank = {_TOP_RANK.format("new")}
        WHERE run = new.run AND emission = new.emission AND +rank < {_TOP_RANK.format("new")};
    END""",
    "CREATE TABLE losses (rank INTEGER PRIMARY KEY, until_at REAL NOT NULL)",
    f"INSERT INTO losses {losses.OF_VERSION_1}",
)
# Only a hub searches by `sensor` and `seq`. It indexes them, and fills them in where they are null.
_VERSION_3 = (
    *(f"ALTER TABLE records ADD COLUMN {column}" for column in ("sensor TEXT", "seq INTEGER")),
    *(f"ALTER TABLE records ADD COLUMN {column} TEXT" for column in ("protocol", "emitter")),
    "CREATE INDEX by_protocol ON records (protocol, stop_at) WHERE protocol IS NOT NULL",
    "CREATE INDEX by_emitter ON records (emitter, stop_at) WHERE emitter IS NOT NULL",
)
_MIGRATIONS = (_VERSION_1, _VERSION_2, _VERSION_3)
_LOCK_WAIT_S = 2.0


class NewerHistory(InputError):
    """A later bandwatch wrote it."""


def open_for_writing(folder: Path, log_bytes: int) -> sqlite3.Connection:
    """Creates what is missing, and upgrades an older format.

    A commit outlasts the process at once, and a power cut from the next checkpoint on. `log_bytes` is about how long
    the write-ahead log may grow.
    """
    make_private(folder)
    # SQLite gives the files beside the history the same permissions.
    touch_private(folder / FILE_NAME)
    connection = sqlite3.connect(folder / FILE_NAME, timeout=_LOCK_WAIT_S, isolation_level=None)
    try:
        if (version := _version(connection, folder)) == 0:
            connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;")
        if version < VERSION:
            _upgrade(connection, folder)
        connection.executescript(
            f"PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = {log_bytes};"
            f"PRAGMA wal_autocheckpoint = {max(log_bytes // 4096, 1)};"
        )
    except BaseException:
        connection.close()
        raise
    return connection


def open_for_reading(folder: Path) -> sqlite3.Connection:
    """An older format is read as it is. Where nothing has been stored yet, this is an empty history in memory."""
    path = folder / FILE_NAME
    if path.exists():
        try:
            connection = _open_existing(path, "mode=rw")
        except sqlite3.OperationalError:
            # Readers share memory through a file beside the history, which a full or read-only disk cannot give them.
            # With no log, the history is whole without it.
            log = Path(f"{path}-wal")
            if log.exists() and log.stat().st_size:
                raise
            connection = _open_existing(path, "immutable=1")
        if connection:
            return connection
    connection = sqlite3.connect(":memory:", isolation_level=None)
    _upgrade(connection, folder)
    return connection


def _upgrade(connection: sqlite3.Connection, folder: Path) -> None:
    """All or nothing. The version is read under the lock, since another process may have been quicker."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for statements in _MIGRATIONS[_version(connection, folder) :]:
            for statement in statements:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {VERSION}")


def _open_existing(path: Path, options: str) -> sqlite3.Connection | None:
    address = f"{path.absolute().as_uri()}?{options}"
    connection = sqlite3.connect(address, timeout=_LOCK_WAIT_S, isolation_level=None, uri=True)
    version = 0
    try:
        version = _version(connection, path.parent)
    finally:
        if not version:
            connection.close()
    return connection if version else None


def _version(connection: sqlite3.Connection, folder: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    refuse_version(version, VERSION, str(folder / FILE_NAME), "--data-dir")
    return version


def refuse_version(version: int, latest: int, name: str, option: str) -> None:
    if version > latest:
        raise NewerHistory(
            f"{name} has format version {version}, and this bandwatch reads up to {latest}. "
            f"Upgrade bandwatch, or give another {option}."
        )
