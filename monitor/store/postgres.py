"""A history in PostgreSQL, behind the part of `sqlite3.Connection` that the store uses.

The store's SQL is written once, for SQLite. Here its few peculiarities are translated, and errors become sqlite3's.
"""

import itertools
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Self

import psycopg
from psycopg.conninfo import conninfo_to_dict

from monitor.core.errors import InputError
from monitor.store.database import VERSION, refuse_version

_TABLES = (
    """CREATE TABLE runs (
        run TEXT PRIMARY KEY, sensor TEXT NOT NULL, source TEXT NOT NULL, epoch_s DOUBLE PRECISION NOT NULL,
        dated BOOLEAN NOT NULL
    )""",
    """CREATE TABLE records (
        id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, run TEXT COLLATE "C" NOT NULL, type TEXT NOT NULL,
        start_at DOUBLE PRECISION NOT NULL, stop_at DOUBLE PRECISION NOT NULL, low_hz DOUBLE PRECISION,
        high_hz DOUBLE PRECISION, emission BIGINT, waveform TEXT COLLATE "C", jamming TEXT COLLATE "C",
        group_name TEXT COLLATE "C", kind TEXT COLLATE "C", body BYTEA NOT NULL, rank INTEGER NOT NULL,
        sensor TEXT COLLATE "C", seq BIGINT, protocol TEXT COLLATE "C", emitter TEXT COLLATE "C"
    )""",
    "CREATE INDEX by_time ON records (stop_at, start_at)",
    "CREATE INDEX by_band ON records (high_hz, low_hz)",
    "CREATE INDEX by_run ON records (run, emission)",
    "CREATE INDEX on_air ON records (run) WHERE type = 'on-air'",
    "CREATE TABLE losses (rank INTEGER PRIMARY KEY, until_at DOUBLE PRECISION NOT NULL)",
    f"CREATE TABLE history_version AS SELECT {VERSION} AS version",
)

_TRANSLATIONS = (
    (r" INDEXED BY \w+| NOT INDEXED| IMMEDIATE", ""),
    (r"CAST\(body AS BLOB\)", "body"),
    (r"PRAGMA user_version", "SELECT version FROM history_version"),
    (r"max\(until_at, ", "greatest(losses.until_at, "),
    (r"iif\(type = 'emission', body, '-'\)", "CASE WHEN type = 'emission' THEN body ELSE '-' END"),
    (r"group_concat\((id|run),", r"group_concat(convert_to(\1::text, 'UTF8'),"),
    (r"CAST\(group_concat\((.+?), char\(10\)\) AS BLOB\)", r"string_agg(\1, '\\x0a' ORDER BY id)"),
)
# Without probes, a server that has vanished would be waited for without end.
_DEFAULTS = {"connect_timeout": "5", "keepalives_idle": "10", "keepalives_interval": "5", "keepalives_count": "3"}


class Postgres:
    """As with sqlite3, a statement commits by itself unless one began a transaction, which `with` then ends.

    Attributes:
        name: The database's address, with no password.
    """

    def __init__(self, url: str) -> None:
        self.name = name_of(url)
        options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        with _as_sqlite_errors():
            self._connection = psycopg.connect(**options, autocommit=True, cursor_factory=psycopg.RawCursor)

    def execute(self, statement: str, values: Sequence[object] = (), *, prepare: bool = False) -> Any:
        """A search is planned anew each time, since the best index depends on the values."""
        with _as_sqlite_errors():
            return self._connection.execute(_translated(statement), values or None, prepare=prepare)

    def has_history(self) -> bool:
        """Refuses one of a later bandwatch."""
        if found := self.execute("SELECT to_regclass('history_version')").fetchone()[0] is not None:
            refuse_version(self.execute("PRAGMA user_version").fetchone()[0], VERSION, self.name, "--database")
        return found

    def create_history(self) -> bool:
        """False if it is there already. A hub makes the other indexes."""
        if self.has_history():
            return False
        for statement in _TABLES:
            self.execute(statement)
        return True

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *rest: object) -> None:
        if not (error_type and self._connection.closed):
            self.execute("ROLLBACK" if error_type else "COMMIT")


def name_of(url: str) -> str:
    """Raises InputError unless it is a database's URL. The error never quotes it, since it may hold a password."""
    try:
        parts = conninfo_to_dict(url) if url.startswith(("postgresql://", "postgres://")) else None
    except psycopg.ProgrammingError:
        parts = None
    # An @ in the password leaves its tail in the host's name, which errors would then show.
    if parts is None or "@" in f"{parts.get('host')}{parts.get('dbname')}" or not _are_ports(parts.get("port")):
        raise InputError(
            "--database is not a PostgreSQL URL. Write it like postgresql://USER:PASSWORD@HOST/NAME, "
            "with %40 for an @ and %2F for a / in the password."
        )
    return f"the database {parts.get('dbname', '')} on {parts.get('host') or 'this machine'}"


def open_for_reading(url: str) -> Postgres:
    connection = Postgres(url)
    try:
        if not connection.has_history():
            raise InputError(f"No hub has used {connection.name}. Give the --database that `bandwatch hub` was given.")
    except BaseException:
        connection.close()
        raise
    return connection


def _are_ports(text: object) -> bool:
    return re.fullmatch(r"[0-9,]*", str(text or "")) is not None


@lru_cache(maxsize=256)
def _translated(statement: str) -> str:
    for pattern, replacement in _TRANSLATIONS:
        statement = re.sub(pattern, replacement, statement)
    numbers = itertools.count(1)
    return re.sub(r"\?", lambda _: f"${next(numbers)}", statement)


@contextmanager
def _as_sqlite_errors() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        is_the_data = isinstance(error, psycopg.DataError | psycopg.errors.ProgramLimitExceeded)
        cause = str(error).strip().partition("\n")[0]
        raise (sqlite3.DataError if is_the_data else sqlite3.OperationalError)(cause) from None
