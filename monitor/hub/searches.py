"""What the page asks of the store. Every list is bounded, and is found through an index."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any

import msgspec

from monitor.core.errors import InputError
from monitor.hub.tables import INDEXES, STANDING
from monitor.schema.messages import Emission, gravity
from monitor.store import History, Query
from monitor.store.export import label_of
from monitor.store.stored import Stored

PATIENCE_S = 10.0

Place = tuple[float, int]
"""A record's `stop_at` and id, by which the history is listed."""

_MOST_SORTED = 20_000
_ALERT_COLUMNS = "incident, raised_at, until_at, body"


def statements(history: History, query: Query, before: Place | None, count: int) -> list[tuple[str, list[object]]]:
    """Together they select the places of the latest records. Each goes through one index.

    Here `until_s` is the time by which a record must have ended.
    """
    where, values = replace(query, since_s=None, until_s=None, sensors=()).where()
    terms: list[tuple[str, Sequence[object]]] = [(where, values)]
    if query.sensors:
        terms.append((f"sensor IN ({', '.join('?' * len(query.sensors))})", query.sensors))
    if query.since_s is not None:
        terms.append(("stop_at >= ?", [query.since_s]))
    if before:
        terms.append(("stop_at <= ? AND (stop_at < ? OR id < ?)", [before[0], *before]))
    elif query.until_s is not None:
        terms.append(("stop_at <= ?", [query.until_s]))
    where, values = " AND ".join(term for term, _ in terms), [value for _, each in terms for value in each]
    return [
        (
            f"SELECT stop_at, id FROM records INDEXED BY {index} WHERE {term}{where}"
            " ORDER BY stop_at DESC, id DESC LIMIT ?",
            [*first, *values, count],
        )
        for index, term, first in _ways(history, query)
    ]


def _ways(history: History, query: Query) -> list[tuple[str, str, list[str]]]:
    """Each index to walk, with its condition. The filter that is likely to select least is chosen."""
    only_alerts = query.types == ("alert",)
    pairs = [("emitter", each) for each in query.emitters] or [("protocol", each) for each in query.protocols]
    pairs = [("kind", each) for each in query.alert_kinds] if only_alerts else pairs or query.label_columns()
    if only_alerts and not pairs:
        return [("alerts_by_time", "kind IS NOT NULL AND ", [])]
    pairs = pairs or [("sensor", each) for each in query.sensors]
    if pairs:
        return [(INDEXES[column], f"{column} = ? AND ", [value]) for column, value in pairs]
    # PostgreSQL chooses by its statistics. In SQLite, a band that few records are in must not be sought in all of time.
    if query.band_hz and query.since_s is None and isinstance(history.connection, sqlite3.Connection):
        many = "SELECT 1 FROM records INDEXED BY by_band WHERE high_hz >= ? AND low_hz <= ? LIMIT 1 OFFSET ?"
        if not history.connection.execute(many, (*query.band_hz, _MOST_SORTED)).fetchone():
            return [("by_band", "", [])]
    return [("by_time", "", [])]


def latest(history: History, query: Query, before: Place | None, count: int) -> tuple[list[Stored], Place | None]:
    """The latest first, and where the next page begins."""
    with _in_time(history):
        selects = statements(history, query, before, count)
        found = {tuple(row) for each in selects for row in history.connection.execute(*each)}
    places = sorted(found, reverse=True)[:count]
    records = history.read([row for _, row in places])
    return [records[row] for _, row in places if row in records], places[-1] if len(places) == count else None


def history_page(history: History, query: Query, before: Place | None, count: int) -> dict[str, object]:
    found, following = latest(history, query, before, count)
    return {
        "records": list(map(_record, found)),
        "before": following and f"{following[0]!r}:{following[1]}",
        "caveats": history.caveats(),
    }


def emitters(history: History, query: Query, count: int, is_running: Callable[[str], bool]) -> list[dict[str, object]]:
    """Of the latest `count` emissions."""
    from monitor.emitters import Summary, sentence

    found, _ = latest(history, replace(query, types=("emission", "on-air"), alert_kinds=()), None, count)
    summary = Summary()
    for each in reversed(found):
        if isinstance(emission := each.message(), Emission):
            summary.add(emission, each.run.started_at(emission), each.run.stopped_at(emission))
    for run in {each.run.id for each in found if not is_running(each.run.id)}:
        summary.end_run(run)
    return [emitter.as_json() | {"sentence": sentence(emitter)} for emitter in summary.emitters()]


def alerts(history: History, sensors: Sequence[str], only_standing: bool, count: int) -> list[dict[str, Any]]:
    """Those that stand come first, the gravest and latest at the top. Then come those that cleared last."""
    of_sensors = f"AND sensor IN ({', '.join('?' * len(sensors))})" if sensors else ""
    with _in_time(history):
        rows = history.connection.execute(
            f"SELECT {_ALERT_COLUMNS} FROM alerts WHERE until_at >= ? {of_sensors}"
            " ORDER BY until_at DESC, raised_at DESC LIMIT ?",
            [STANDING if only_standing else -STANDING, *sensors, count],
        ).fetchall()
    return sorted(map(_alert, rows), key=lambda each: -gravity(each["kind"]) if each["standing"] else 1)


def incidents(history: History, count: int) -> list[dict[str, Any]]:
    """Those that stand, and the latest others. Each lists its alerts, the strongest first."""
    with _in_time(history):
        rows = history.connection.execute(
            f"SELECT {_ALERT_COLUMNS} FROM alerts WHERE incident IN ("
            " SELECT incident FROM alerts ORDER BY until_at DESC, raised_at DESC LIMIT ?) ORDER BY incident",
            (count,),
        ).fetchall()
    found = [_incident(number, list(map(_alert, group))) for number, group in groupby(rows, lambda row: row[0])]
    return sorted(found, key=lambda each: (each["standing"], each["raised_at"]), reverse=True)


def _record(stored: Stored) -> dict[str, object]:
    if isinstance(message := stored.message(), Emission):
        return {
            "ended_at": stored.run.stopped_at(message),
            "label": label_of(message),
            "message": msgspec.Raw(stored.body),
        }
    return {"ended_at": stored.run.sent_at(message), "label": message.label, "message": msgspec.Raw(stored.body)}


def _alert(row: tuple[int, float, float, str]) -> dict[str, Any]:
    incident, raised_at, until_at, body = row
    cleared_at = None if until_at == STANDING else until_at
    state = {"state": "cleared" if cleared_at else "raised", "standing": cleared_at is None}
    return msgspec.json.decode(body) | state | {"raised_at": raised_at, "cleared_at": cleared_at, "incident": incident}


def _incident(number: int, members: list[dict[str, Any]]) -> dict[str, Any]:
    """Levels in dBFS and in dBm cannot be compared, so dBm counts only where every alert has it."""
    unit = "power_dbm" if all(each.get("power_dbm") is not None for each in members) else "power_dbfs"
    members.sort(key=lambda each: (each.get(unit) is not None, each.get(unit) or 0), reverse=True)
    gravest, is_standing = (
        max(members, key=lambda each: gravity(each["kind"])),
        any(each["standing"] for each in members),
    )
    return {
        "id": number,
        **{name: gravest.get(name) for name in ("kind", "label", "center_hz", "offset_hz", "bandwidth_hz", "message")},
        "standing": is_standing,
        "raised_at": min(each["raised_at"] for each in members),
        "cleared_at": None if is_standing else max(each["cleared_at"] for each in members),
        "alerts": members,
    }


@contextmanager
def _in_time(history: History) -> Iterator[None]:
    """A search that must read much of a large store is stopped."""
    connection, deadline = history.connection, time.monotonic() + PATIENCE_S
    try:
        if isinstance(connection, sqlite3.Connection):
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 1_000_000)
        else:
            connection.execute(f"SET statement_timeout = {round(PATIENCE_S * 1000)}")
        yield
    except sqlite3.Error:
        if time.monotonic() < deadline:
            raise
        raise InputError(f"The search took over {PATIENCE_S:g} s. Give a shorter period.") from None
    finally:
        if isinstance(connection, sqlite3.Connection):
            connection.set_progress_handler(None, 0)
