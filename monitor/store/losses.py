"""What the history no longer holds, and so from when it is whole."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from monitor.store.ranks import Rank
from monitor.store.records import LATEST_AT

if TYPE_CHECKING:
    from monitor.store.database import Connection

Losses = Mapping[Rank, float]
"""For each rank that has lost a record, the Unix time at which the latest such record ended."""

WHOLE = "The record is whole from its start."

NOTE = "INSERT INTO losses {} ON CONFLICT (rank) DO UPDATE SET until_at = max(until_at, excluded.until_at)"
"""Takes a `VALUES` or a `SELECT` that gives a rank and a time."""

# Version 1 kept no account. It removed the oldest ids of any rank, 16 or more at a time, and spared only rows with an
# emission. So many ids missing before the first row that has none show that the quota has been at work.
OF_VERSION_1 = f"""
    SELECT {Rank.JAMMING}, stop_at FROM records AS first WHERE id = coalesce(
        (SELECT id FROM records NOT INDEXED WHERE emission IS NULL ORDER BY id LIMIT 1), (SELECT min(id) FROM records)
    ) AND id - (SELECT count(*) FROM records WHERE id <= first.id) >= 16
"""


def read(connection: "Connection") -> Losses:
    is_first_version = connection.execute("PRAGMA user_version").fetchone()[0] == 1
    rows = dict(connection.execute(OF_VERSION_1 if is_first_version else "SELECT rank, until_at FROM losses"))
    return {rank: rows[rank] for rank in Rank if isinstance(rows.get(rank), float)}


def _whole_from(losses: Losses, rank: Rank) -> float | None:
    """The Unix time after which no record of this rank or a higher one is missing. None if none ever was."""
    return max((until_at for each, until_at in losses.items() if each >= rank), default=None)


def describe(losses: Losses) -> str:
    routine, alerts, jamming = (_moment(_whole_from(losses, rank)) for rank in Rank)
    sentences = [f"The record is whole from {routine}: earlier records went to the quota or to a failing disk."]
    if alerts != routine:
        sentences.append(f"Alerts are whole from {alerts}.")
    if jamming != alerts:
        sentences.append(f"Jamming alerts are whole from {jamming}.")
    return " ".join(sentences)


def _moment(at: float | None) -> str:
    if at is None:
        return "the start"
    next_second = math.floor(min(max(at, 0), LATEST_AT)) + 1
    return f"{datetime.fromtimestamp(next_second, UTC):%Y-%m-%d %H:%M:%S} UTC"
