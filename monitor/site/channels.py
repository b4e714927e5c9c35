"""Who uses each channel, as it is kept from run to run: one record for each receiver, tuning and gain."""

import sqlite3
import time
from typing import Annotated, Literal

import msgspec

from monitor.site.damage import readable

MOST_RECEIVERS = 500

_Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e12)]


class ChannelUser(msgspec.Struct):
    """One kind of signal on one channel. Times are in observed seconds, and frequencies are offsets from the tuning.

    Attributes:
        power_dbfs: While on, at the gain with which the run began.
        stay_s: The longest that it has been on without a pause.
        on_s: How long it has been on in all.
        first_s, last_s: When it was first and last heard. In a saved record 0 is the time of saving.
    """

    label: str
    offset_hz: Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]
    bandwidth_hz: Annotated[float, msgspec.Meta(gt=0, le=1e12)]
    power_dbfs: Annotated[float, msgspec.Meta(ge=-1e3, le=1e3)]
    first_s: float
    last_s: float
    stay_s: _Seconds = 0.0
    on_s: _Seconds = 0.0
    sightings: Annotated[int, msgspec.Meta(ge=0)] = 0


class _Record(msgspec.Struct):
    version: Literal[1]
    users: list[ChannelUser]


def load(db: sqlite3.Connection) -> dict[str, bytes]:
    return dict(db.execute("SELECT receiver, users FROM channels"))


def encode(users: list[ChannelUser]) -> bytes:
    return msgspec.msgpack.encode(_Record(1, users))


def decode(receiver: str, record: bytes) -> list[ChannelUser]:
    def parse(_: str, blob: bytes) -> list[ChannelUser]:
        return msgspec.msgpack.decode(blob, type=_Record).users

    return next(readable("channel memory", [(receiver, record)], parse), [])


def save(db: sqlite3.Connection, records: dict[str, bytes]) -> None:
    db.executemany("REPLACE INTO channels VALUES (?, ?, ?)", [(key, time.time(), records[key]) for key in records])
    db.execute(
        "DELETE FROM channels WHERE rowid IN (SELECT rowid FROM channels ORDER BY saved_at DESC LIMIT -1 OFFSET ?)",
        (MOST_RECEIVERS,),
    )


def forget(db: sqlite3.Connection, receivers: list[str]) -> None:
    db.executemany("DELETE FROM channels WHERE receiver = ?", [(receiver,) for receiver in receivers])
