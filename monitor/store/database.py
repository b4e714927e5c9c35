"""The history's SQLite file: its schema, and how it is opened."""

import sqlite3
from pathlib import Path

from monitor.core.errors import InputError

FILE_NAME = "history.sqlite"
VERSION = 1

# One table holds everything that the quota removes, so that `id` says what is oldest whatever the clock did.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (
    run TEXT PRIMARY KEY, sensor TEXT NOT NULL, source TEXT NOT NULL, epoch_s REAL NOT NULL, dated INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS records (
    id INTEGER PRIMARY KEY, run TEXT NOT NULL, type TEXT NOT NULL, start_at REAL NOT NULL, stop_at REAL NOT NULL,
    low_hz REAL, high_hz REAL, emission INTEGER, waveform TEXT, jamming TEXT, group_name TEXT, kind TEXT, body NOT NULL
);
CREATE INDEX IF NOT EXISTS by_time ON records (stop_at, start_at);
CREATE INDEX IF NOT EXISTS by_band ON records (high_hz, low_hz);
CREATE INDEX IF NOT EXISTS by_run ON records (run, emission);
CREATE INDEX IF NOT EXISTS by_waveform ON records (waveform) WHERE waveform IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_jamming ON records (jamming) WHERE jamming IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_group ON records (group_name) WHERE group_name IS NOT NULL;
CREATE INDEX IF NOT EXISTS by_kind ON records (kind) WHERE kind IS NOT NULL;
CREATE INDEX IF NOT EXISTS on_air ON records (run) WHERE type = 'on-air';
PRAGMA user_version = {VERSION};
COMMIT;
"""
_LOCK_WAIT_S = 2.0


class NewerHistory(InputError):
    """A later bandwatch wrote it."""


def open_for_writing(folder: Path, log_bytes: int) -> sqlite3.Connection:
    """Creates what is missing. A commit outlasts the process at once, and a power cut from the next checkpoint on.

    `log_bytes` is about how long the write-ahead log may grow.
    """
    folder.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(folder / FILE_NAME, _LOCK_WAIT_S, isolation_level=None)
    try:
        if _version(connection, folder) == 0:
            connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;" + _SCHEMA)
        connection.executescript(
            f"PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = {log_bytes};"
            f"PRAGMA wal_autocheckpoint = {max(log_bytes // 4096, 1)};"
        )
    except BaseException:
        connection.close()
        raise
    return connection


def open_for_reading(folder: Path) -> sqlite3.Connection:
    """Where nothing has been stored yet, this is an empty history, and nothing is created."""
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
    connection.executescript(_SCHEMA)
    return connection


def checkpoint(folder: Path) -> None:
    """Moves the log into the history and waits for the disk. Writers go on meanwhile."""
    if (folder / FILE_NAME).exists() and (connection := _open_existing(folder / FILE_NAME, "mode=rw")):
        try:
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)")
        finally:
            connection.close()


def _open_existing(path: Path, options: str) -> sqlite3.Connection | None:
    connection = sqlite3.connect(f"{path.absolute().as_uri()}?{options}", _LOCK_WAIT_S, isolation_level=None, uri=True)
    version = 0
    try:
        version = _version(connection, path.parent)
    finally:
        if not version:
            connection.close()
    return connection if version else None


def _version(connection: sqlite3.Connection, folder: Path) -> int:
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise NewerHistory(
            f"{folder / FILE_NAME} has format version {version}, and this bandwatch reads up to {VERSION}. "
            "Upgrade bandwatch, or give another --data-dir."
        )
    return version
