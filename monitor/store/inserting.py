"""Adds records to a history, in the caller's transaction. A sensor's writer and a hub both do it this way."""

import sqlite3
from collections.abc import Iterable, Sequence

from monitor.store.database import Connection
from monitor.store.records import Record, Run

MOST_ROWS = 200
"""Of one statement."""

_COLUMNS = (*Record._fields, "sensor", "rank")
_INSERT = f"INSERT INTO records ({', '.join(_COLUMNS)}) VALUES "
_ROW = f"({', '.join('?' * len(_COLUMNS))})"
_OUTDATED = (
    "DELETE FROM records INDEXED BY on_air WHERE type = 'on-air' AND run = ? AND EXISTS ("
    " SELECT 1 FROM records AS later INDEXED BY by_run WHERE later.run = records.run"
    " AND later.emission = records.emission AND later.id > records.id AND later.type != 'alert')"
)


def insert_runs(connection: Connection, runs: Iterable[Run]) -> None:
    """A run that the history has already stays as it is."""
    # In order, so that two hubs cannot wait for each other.
    rows = sorted((run.id, run.sensor, run.source, run.epoch_s, run.dated) for run in runs)
    for first in range(0, len(rows), MOST_ROWS):
        batch = rows[first : first + MOST_ROWS]
        statement = f"INSERT INTO runs VALUES {', '.join(['(?, ?, ?, ?, ?)'] * len(batch))} ON CONFLICT DO NOTHING"
        connection.execute(statement, [value for row in batch for value in row])


def insert_records(connection: Connection, records: Sequence[Record]) -> int:
    """Gives the number that were new. Only a hub's history has the unique index that tells repeats."""
    count = 0
    # Many rows in one statement: each statement costs a wait for the interpreter's lock, or for a server.
    for first in range(0, len(records), MOST_ROWS):
        batch = records[first : first + MOST_ROWS]
        statement = f"{_INSERT}{', '.join([_ROW] * len(batch))} ON CONFLICT DO NOTHING"
        if isinstance(connection, sqlite3.Connection):
            values = [value for each in batch for value in (each.run.id, *each[1:], each.run.sensor, each.rank)]
            count += connection.execute(statement, values).rowcount
        else:
            binary = [value for each in batch for value in _with_binary_body(each)]
            count += connection.execute(statement, binary, prepare=len(batch) == MOST_ROWS).rowcount
    return count


def remove_outdated(connection: Connection, run_ids: Iterable[str]) -> None:
    """Of these runs, removes each `on-air` record that a later one of its emission has replaced."""
    for run_id in run_ids:
        connection.execute(_OUTDATED, (run_id,))


def _with_binary_body(record: Record) -> tuple[object, ...]:
    body = record.body.encode() if isinstance(record.body, str) else record.body
    return (record.run.id, record.type, body, *record[3:], record.run.sensor, int(record.rank))
