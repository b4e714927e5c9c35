"""The table of alerts: when each stood, and which are one incident."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from monitor.core.stream import timestamp
from monitor.hub.tables import STANDING
from monitor.schema import messages
from monitor.schema.messages import Alert, OpenAlert, Status, gravity
from monitor.store.database import Connection
from monitor.store.records import Band, Run
from monitor.store.stored import are_dates

SLACK_S = 5.0
"""For the sensors' clocks, and for the time that each takes to be sure."""
NEWS_S = 60.0
"""An alert that joins an incident so long after its last one is told to people as well."""

_LEAST_OVERLAP = 0.5
_MOST_WIDTH_RATIO = 4.0
# A distant sensor sees only a part of an attack, or only its floor rise.
_HARMS = ("jamming", "floor-rise")
_MOST_COMPARED = 500
_KEY = "run = ? AND id = ? AND sensor = ?"


class _Fellow(NamedTuple):
    incident: int
    kind: str
    raised_at: float
    low_hz: float
    high_hz: float


def file_alert(connection: Connection, run: Run, alert: Alert, body: str) -> Alert | None:
    """Gives what people should be told, if anything. Messages may come twice, and in any order."""
    key, at, is_raised = (alert.run, alert.id, alert.sensor), run.sent_at(alert), alert.state == "raised"
    row = connection.execute(f"SELECT seq, raised_at, until_at, incident FROM alerts WHERE {_KEY}", key).fetchone()
    if row is None:
        return _insert(connection, alert, body, at, STANDING if is_raised else at, at)
    seq, raised_at, until_at, incident = row
    if is_raised:
        connection.execute(f"UPDATE alerts SET raised_at = ?, body = ? WHERE {_KEY}", (at, body, *key))
        return None
    # One that is sent on late may have lasted into an incident that began after it.
    is_alone = connection.execute("SELECT count(*) FROM alerts WHERE incident = ?", (incident,)).fetchone()[0] == 1
    if is_alone and (fellows := _fellows(connection, alert, raised_at, at)):
        incident = fellows[0].incident
    statement = f"UPDATE alerts SET seq = ?, until_at = ?, incident = ? WHERE {_KEY}"
    connection.execute(statement, (max(seq, alert.seq), at, incident, *key))
    return alert if until_at == STANDING else None


def reconcile(connection: Connection, run: Run, status: Status, ended_at: Callable[[str], float | None]) -> list[Alert]:
    """Makes a sensor's standing alerts those of its status. Gives what people should be told.

    `ended_at` gives the time at which another run of this sensor was last heard, or None while that run goes on.
    """
    at, news = run.sent_at(status), []
    listed = {} if status.state == "ended" else {alert.id: alert for alert in status.open_alerts}
    statement = "SELECT run, id, seq, raised_at FROM alerts WHERE until_at = ? AND sensor = ? AND kind != 'silent'"
    for run_id, alert_id, seq, raised_at in connection.execute(statement, (STANDING, status.sensor)).fetchall():
        if run_id != run.id:
            until_at = ended_at(run_id)
        else:
            until_at = None if listed.pop(alert_id, None) or seq > status.seq else at
        if until_at is not None:
            key = (run_id, alert_id, status.sensor)
            connection.execute(f"UPDATE alerts SET until_at = ? WHERE {_KEY}", (max(until_at, raised_at), *key))
    for standing in listed.values():
        key, raised_at = (run.id, standing.id, status.sensor), at - (status.stream_s - standing.raised_s)
        if connection.execute(f"SELECT 1 FROM alerts WHERE {_KEY}", key).fetchone():
            connection.execute(f"UPDATE alerts SET until_at = ? WHERE {_KEY} AND seq < ?", (STANDING, *key, status.seq))
        elif are_dates(raised_at):
            alert = _as_alert(standing, status, raised_at)
            if told := _insert(connection, alert, messages.encode(alert).decode(), raised_at, STANDING, at):
                news.append(told)
    return news


def standing_silences(connection: Connection) -> dict[str, Alert]:
    """By their run, which is the same for all `silent` alerts of one sensor."""
    rows = connection.execute("SELECT run, body FROM alerts WHERE until_at = ? AND kind = 'silent'", (STANDING,))
    return {run: msgspec.json.decode(body, type=Alert) for run, body in rows.fetchall()}


def _insert(
    connection: Connection, alert: Alert, body: str, raised_at: float, until_at: float, seen_at: float
) -> Alert | None:
    if fellows := _fellows(connection, alert, raised_at, seen_at):
        incident = fellows[0].incident
    else:
        incident = (connection.execute("SELECT max(incident) FROM alerts").fetchone()[0] or 0) + 1
    times, band_hz = (raised_at, until_at), _band_hz(alert) or (None, None)
    values = (alert.sensor, alert.run, alert.id, alert.seq, alert.kind, *times, *band_hz, incident, body)
    connection.execute("INSERT INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
    is_told = any(gravity(each.kind) >= gravity(alert.kind) and raised_at - each.raised_at < NEWS_S for each in fellows)
    return None if is_told else msgspec.structs.replace(alert, state="raised")


def _fellows(connection: Connection, alert: Alert, from_at: float, to_at: float) -> list[_Fellow]:
    """Other sensors' alerts for the same time and band, the nearest in time first."""
    if (band_hz := _band_hz(alert)) is None:
        return []
    rows = connection.execute(
        f"SELECT {', '.join(_Fellow._fields)} FROM alerts WHERE until_at >= ? AND raised_at <= ?"
        " AND high_hz >= ? AND low_hz <= ? AND sensor != ? ORDER BY until_at LIMIT ?",
        (from_at - SLACK_S, to_at + SLACK_S, *band_hz, alert.sensor, _MOST_COMPARED),
    )
    fellows = [each for each in map(_Fellow._make, rows.fetchall()) if _is_same_band(alert.kind, band_hz, each)]
    return sorted(fellows, key=lambda each: abs(each.raised_at - from_at))


def _is_same_band(kind: str, band_hz: Band, other: _Fellow) -> bool:
    narrow_hz, wide_hz = sorted((band_hz[1] - band_hz[0], other.high_hz - other.low_hz))
    overlap_hz = min(band_hz[1], other.high_hz) - max(band_hz[0], other.low_hz)
    is_one_attack = kind in _HARMS and other.kind in _HARMS
    return overlap_hz >= _LEAST_OVERLAP * narrow_hz and (is_one_attack or wide_hz <= _MOST_WIDTH_RATIO * narrow_hz)


def _band_hz(alert: Alert) -> Band | None:
    """Two tuners can differ by 20 ppm, which is more than a carrier's width, so no band is narrower than twice that."""
    if alert.center_hz is None or alert.bandwidth_hz is None:
        return None
    half_hz = max(alert.bandwidth_hz / 2, 20e-6 * abs(alert.center_hz))
    return alert.center_hz - half_hz, alert.center_hz + half_hz


def _as_alert(standing: OpenAlert, status: Status, raised_at: float) -> Alert:
    fields = msgspec.structs.asdict(standing)
    envelope = {"sensor": status.sensor, "run": status.run, "seq": status.seq, "stream_s": fields.pop("raised_s")}
    return Alert(**envelope, **fields, state="raised", time=status.time and timestamp(raised_at, 0.0))
