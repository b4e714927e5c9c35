"""The file that holds what a sensor has learnt of its site. Any number of processes may share it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from models.core.paths import PathLike
from monitor.core.errors import InputError
from monitor.core.folders import make_private, touch_private

FILE_NAME = "site.sqlite3"
VERSION = 1

_BUSY_S = 10.0
# `metric` names what made a vector. Vectors are only a cache of the examples.
_TABLES = (
    "state (next_number INTEGER NOT NULL, revision INTEGER NOT NULL)",
    "spare_numbers (number INTEGER PRIMARY KEY)",
    "classes (id INTEGER PRIMARY KEY, name TEXT NOT NULL, folded TEXT NOT NULL UNIQUE, taught_at REAL NOT NULL)",
    """groups (number INTEGER PRIMARY KEY, count INTEGER NOT NULL, first_seen REAL NOT NULL, last_seen REAL NOT NULL,
        center_hz REAL, offset_hz REAL NOT NULL, bandwidth_hz REAL NOT NULL, touched REAL NOT NULL,
        weight REAL NOT NULL, vector BLOB NOT NULL, metric TEXT NOT NULL,
        class_id INTEGER REFERENCES classes ON DELETE SET NULL)""",
    """examples (id INTEGER PRIMARY KEY AUTOINCREMENT, group_number INTEGER REFERENCES groups ON DELETE CASCADE,
        class_id INTEGER REFERENCES classes ON DELETE CASCADE, metric TEXT, vectors BLOB,
        sample_rate_hz REAL NOT NULL, bandwidth_hz REAL NOT NULL, snr_db REAL NOT NULL, codes BLOB NOT NULL)""",
    "baselines (receiver TEXT PRIMARY KEY, saved_at REAL NOT NULL, levels BLOB NOT NULL)",
)
# A site of 0.2.1 lacks these. They leave its own tables as they were, so that release can still open the file.
_LATER_TABLES = {
    "channels": "receiver TEXT PRIMARY KEY, saved_at REAL NOT NULL, users BLOB",
    "emitters": "number INTEGER PRIMARY KEY, heard INTEGER NOT NULL, metric TEXT, vector BLOB, profile BLOB NOT NULL",
    "emitter_numbers": "next_number INTEGER NOT NULL",
    "learning": "piece TEXT PRIMARY KEY, observed_s REAL NOT NULL",
    "class_bands": "class_id INTEGER PRIMARY KEY REFERENCES classes ON DELETE CASCADE, low_hz REAL, high_hz REAL",
    "class_emitters": """class_id INTEGER REFERENCES classes ON DELETE CASCADE, number INTEGER NOT NULL,
        has_name INTEGER NOT NULL, PRIMARY KEY (class_id, number)""",
    "example_parameters": "example_id INTEGER PRIMARY KEY REFERENCES examples ON DELETE CASCADE, parameters TEXT",
    "counter_examples": """id INTEGER PRIMARY KEY AUTOINCREMENT, class_id INTEGER REFERENCES classes ON DELETE CASCADE,
        metric TEXT, vectors BLOB,
        sample_rate_hz REAL NOT NULL, bandwidth_hz REAL NOT NULL, snr_db REAL NOT NULL, codes BLOB NOT NULL""",
}
EXAMPLE_COLUMNS = "codes, sample_rate_hz, bandwidth_hz, snr_db"


class NewerFormat(sqlite3.DatabaseError):
    pass


def _version(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > VERSION:
        raise NewerFormat(f"it has format {version}, and this bandwatch reads {VERSION}")
    return version


def _create(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA auto_vacuum = FULL")
    with transaction(db):
        if _version(db) == 0:
            for table in _TABLES:
                db.execute(f"CREATE TABLE {table}")
            db.execute("CREATE INDEX examples_by_group ON examples (group_number)")
            db.execute("CREATE INDEX examples_by_class ON examples (class_id)")
            db.execute("INSERT INTO state VALUES (1, 0)")
            db.execute(f"PRAGMA user_version = {VERSION}")


def _add_later_tables(db: sqlite3.Connection, *, for_good: bool) -> None:
    """A reader gets empty ones of its own."""
    present = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    if missing := [name for name in _LATER_TABLES if name not in present]:
        db.execute("PRAGMA temp_store = MEMORY")
        with transaction(db) if for_good else nullcontext():
            for name in missing:
                db.execute(f"CREATE {'' if for_good else 'TEMP'} TABLE IF NOT EXISTS {name} ({_LATER_TABLES[name]})")


@contextmanager
def connect(folder: Path, *, create: bool) -> Iterator[sqlite3.Connection]:
    """Without `create`, a folder that has no site reads as an empty one, and stays as it is.

    The journal is the rollback kind, which lets a reader leave no trace and work on a read-only disk.
    """
    path = folder.absolute() / FILE_NAME
    if create:
        make_private(folder)
        touch_private(path)
    if create or path.exists():
        address = f"{path.as_uri()}?mode=rw"
        with closing(sqlite3.connect(address, timeout=_BUSY_S, isolation_level=None, uri=True)) as db:
            db.text_factory = lambda raw: raw.decode(errors="replace")
            db.execute("PRAGMA foreign_keys = ON")
            if create and not _version(db):
                _create(db)
            if _version(db):
                _add_later_tables(db, for_good=create)
                yield db
                return
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        _create(db)
        _add_later_tables(db, for_good=True)
        yield db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.commit()
    finally:
        db.rollback()


def explained(folder: Path, error: OSError | sqlite3.Error) -> InputError:
    path = folder / FILE_NAME
    if isinstance(error, NewerFormat):
        return InputError(f"Cannot use {path}: {error}. Upgrade bandwatch, or give another --data-dir.")
    if type(error) is sqlite3.DatabaseError:
        return InputError(f"{path} is damaged ({error}). Restore it from a backup, or move it away to start afresh.")
    cause = error.strerror if isinstance(error, OSError) else error
    return InputError(f"Cannot use {path}: {cause}. Check the disk and its permissions, or give another --data-dir.")


@contextmanager
def opened(folder: PathLike, *, create: bool = False) -> Iterator[sqlite3.Connection]:
    """For a user's own request, to which a failing disk is an InputError."""
    folder = Path(folder)
    try:
        with connect(folder, create=create) as db:
            yield db
    except (OSError, sqlite3.Error) as error:
        raise explained(folder, error) from error
