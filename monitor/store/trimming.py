"""Keeps the history within its quota."""

import json
import sqlite3
from collections.abc import Callable

from monitor.store import losses
from monitor.store.ranks import Rank

Kept = Callable[[], set[tuple[str, int]]]
"""Gives the run and id of each emission whose records must stay."""

# The newest row stays, or SQLite would give its id to another while a reader still holds it.
OLDEST = """
    SELECT id FROM records WHERE rank = :rank AND id < (SELECT max(id) FROM records)
    AND (emission IS NULL OR run || ':' || emission NOT IN (SELECT value FROM json_each(:kept)))
    ORDER BY id LIMIT :rows
"""
_NOTE_LOSS = losses.NOTE.format(
    f"SELECT rank, max(stop_at) FROM records WHERE id IN ({OLDEST}) AND typeof(stop_at) = 'real' GROUP BY +rank"
)
_REMOVE = f"DELETE FROM records WHERE id IN ({OLDEST})"
_REMOVE_EMPTY_RUNS = "DELETE FROM runs WHERE NOT EXISTS (SELECT 1 FROM records WHERE records.run = runs.run)"


def split_quota(quota_bytes: int, most_log_bytes: int) -> tuple[int, int]:
    """The bytes for the log, and for the records. The log can overshoot by a transaction, and they by a batch."""
    log_bytes = min(quota_bytes // 8, most_log_bytes)
    return log_bytes, quota_bytes - 3 * log_bytes


def trim(connection: sqlite3.Connection, most_bytes: int, slack_bytes: int, rows: int, kept: Kept) -> bool:
    """Removes up to `rows` records if they take more than `most_bytes`. True if there may be more to do.

    The file itself shrinks only while it is more than `slack_bytes` too large, as after the quota was lowered.
    Otherwise new records take the free pages.
    """
    used, free = _sizes(connection)
    if used > most_bytes:
        return _remove(connection, most_bytes, rows, kept) > 0
    if free and used + free > most_bytes + slack_bytes:
        connection.executescript(f"PRAGMA incremental_vacuum({rows // 2})")
        return _sizes(connection)[1] < free
    return False


def _remove(connection: sqlite3.Connection, most_bytes: int, rows: int, kept: Kept) -> int:
    spared, removed = json.dumps([f"{run}:{emission}" for run, emission in kept()]), 0
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for rank in Rank:
            values = {"rank": rank, "kept": spared, "rows": rows - removed}
            connection.execute(_NOTE_LOSS, values)
            removed += connection.execute(_REMOVE, values).rowcount
            if removed == rows or _sizes(connection)[0] <= most_bytes:
                break
        connection.execute(_REMOVE_EMPTY_RUNS)
    return removed


def _sizes(connection: sqlite3.Connection) -> tuple[int, int]:
    """The bytes in use, and those in free pages."""
    used, free = connection.execute(
        "SELECT (page_count - freelist_count) * page_size, freelist_count * page_size"
        " FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
    ).fetchone()
    return used, free
