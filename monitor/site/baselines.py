"""Saved noise floors, one for each receiver, tuning and gain."""

import sqlite3
import time
from datetime import UTC, datetime

import msgspec
import numpy as np

from models.core.arrays import Array
from models.core.paths import PathLike
from monitor.site import channels
from monitor.site.damage import readable, vectors_in
from monitor.site.database import opened, transaction

PARTS = 32
"""A baseline has a level for each of so many equal parts of the span."""


class Baseline(msgspec.Struct, frozen=True):
    receiver: str
    saved_at: datetime
    noise_dbfs: float


def load(db: sqlite3.Connection) -> dict[str, Array]:
    rows = db.execute("SELECT receiver, levels FROM baselines").fetchall()
    return dict(readable("baseline", rows, lambda receiver, blob: (receiver, _levels(blob))))


def _levels(blob: object) -> Array:
    if (levels := vectors_in(blob, PARTS)) is None or len(levels) != 1 or levels.min() < 0:
        raise ValueError("these are no levels")
    return levels.ravel()


def lower(db: sqlite3.Connection, floors: dict[str, Array]) -> None:
    """A baseline only ever falls, whatever any run has heard."""
    saved = load(db)
    for receiver, levels in floors.items():
        lowest = np.minimum(levels, saved.get(receiver, levels)).astype("<f4")
        db.execute("REPLACE INTO baselines VALUES (?, ?, ?)", (receiver, time.time(), lowest.tobytes()))
    db.execute(
        "DELETE FROM baselines WHERE receiver IN (SELECT receiver FROM baselines ORDER BY saved_at DESC "
        "LIMIT -1 OFFSET ?)",
        (channels.MOST_RECEIVERS,),
    )


def list_baselines(data_dir: PathLike) -> list[Baseline]:
    with opened(data_dir) as db:
        rows = db.execute("SELECT receiver, saved_at, levels FROM baselines ORDER BY saved_at").fetchall()
    return list(readable("baseline", rows, _listed))


def _listed(receiver: str, saved_at: float, blob: object) -> Baseline:
    noise_dbfs = round(10 * float(np.log10(_levels(blob).sum())), 1)
    return Baseline(receiver, datetime.fromtimestamp(saved_at, UTC), noise_dbfs)


def forget_baselines(data_dir: PathLike, receivers: list[str]) -> None:
    """Also who uses their channels."""
    with opened(data_dir) as db, transaction(db):
        db.executemany("DELETE FROM baselines WHERE receiver = ?", [(receiver,) for receiver in receivers])
        channels.forget(db, receivers)
