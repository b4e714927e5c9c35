"""What a hub holds in memory of its sensors: their health, and the spectra of those that someone is watching."""

import base64
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from monitor.client.fleet import Fleet, Member
from monitor.core.stream import Tuning
from monitor.hub.intake import UNREADABLE, Arrival, Source, read_message
from monitor.schema import messages
from monitor.schema.frames import unpack_trace
from monitor.schema.messages import Alert, Message, Status
from monitor.store.database import Connection
from monitor.store.records import Band
from monitor.store.stored import are_dates
from monitor.transport import traces
from monitor.transport.ledger import Watch
from monitor.transport.traces import Trace

FORGET_S = 7 * 86400.0
"""A sensor that has not been heard for so long leaves the list."""
WATERFALL_ROWS = 150


@dataclass
class _Seen:
    """`heard_at` is a Unix time. `state` is what the table of alerts was last reconciled with."""

    heard_at: float
    source: Source | None = None
    state: object = None
    is_saved: bool = False


@dataclass
class _Waterfall:
    asked_at: float = 0.0
    rows: deque[tuple[int, Trace]] = field(default_factory=lambda: deque(maxlen=WATERFALL_ROWS))


class Sensors:
    """The hub's loop changes it. The page's threads call `describe` and `spectrum`, and the sources' `take_trace`.

    Attributes:
        unreconciled: The names of those whose standing alerts may differ from the table's.
    """

    def __init__(self, silent_s: float) -> None:
        self.fleet = Fleet(silent_s)
        self.unreconciled: set[str] = set()
        self._seen: dict[str, _Seen] = {}
        self._waterfalls: dict[str, _Waterfall] = {}

    def take_status(self, arrival: Arrival) -> None:
        """Raises one of `UNREADABLE`."""
        status, _ = read_message(arrival.payload)
        sent_at = datetime.fromisoformat(status.time).timestamp() if status.time else time.time()
        if not (isinstance(status, Status) and are_dates(sent_at, sent_at - status.stream_s)):
            raise ValueError("not a status")
        if not arrival.is_retained:
            self.hear(status, arrival)
            return
        # The broker has kept it, perhaps for days, so it is no sign of life.
        known = self.fleet.members.get(status.sensor)
        is_old = known and (status.run in known.past_runs or (known.run == status.run and status.state != "ended"))
        if not is_old and (known or time.time() - sent_at < FORGET_S):
            self._note(status, arrival.source, min(sent_at, time.time()))

    def hear(self, message: Message, arrival: Arrival) -> None:
        if not arrival.is_retained:
            self._note(message, arrival.source, time.time())

    def span_hz(self, run: str) -> Band | None:
        status = member.status if (member := self.fleet.of_run(run)) else None
        return Tuning(status.sample_rate_hz, status.center_hz).span_hz if status else None

    def ended_at(self, run: str) -> float | None:
        """When it was last heard, or 0 if it never was. None while it is a sensor's present run."""
        return None if self.fleet.of_run(run) else seen.heard_at if (seen := self._seen.get(run)) else 0.0

    def load(self, connection: Connection, silences: list[Alert]) -> None:
        silent = {alert.sensor: alert for alert in silences}
        for name, heard_at, body in connection.execute("SELECT name, heard_at, status FROM sensors").fetchall():
            with suppress(*UNREADABLE):
                if member := self._note(messages.decode(body), None, heard_at):
                    member.silence = silent.get(name)

    def save(self, connection: Connection) -> None:
        """Keeps the list for the next start."""
        rows = []
        for member in self.fleet.members.values():
            if member.status and member.title == member.name and not (seen := self._seen[member.run]).is_saved:
                rows.append((member.name, seen.heard_at, messages.encode(member.status).decode()))
                seen.is_saved = True
        for row in rows:
            connection.execute(
                "INSERT INTO sensors VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE"
                " SET heard_at = excluded.heard_at, status = excluded.status",
                row,
            )
        connection.execute("DELETE FROM sensors WHERE heard_at < ?", (time.time() - FORGET_S,))

    def forget_old(self) -> None:
        for member in list(self.fleet.members.values()):
            if time.time() - self._seen[member.run].heard_at > FORGET_S:
                self.fleet.forget(member)
        if not self.unreconciled:
            self._seen = {member.run: self._seen[member.run] for member in self.fleet.members.values()}
        for title, waterfall in list(self._waterfalls.items()):
            if time.monotonic() - waterfall.asked_at > traces.WATCH_S:
                self._waterfalls.pop(title, None)

    def describe(self, behind: set[str]) -> list[dict[str, object]]:
        members = sorted(self.fleet.members.copy().values(), key=lambda each: each.title.casefold())
        return [
            {
                "name": member.title,
                "sensor": member.name,
                "run": member.run,
                "health": member.health,
                "heard_at": seen.heard_at,
                "quiet_s": round(max(time.time() - seen.heard_at, 0.0), 1),
                "position": member.status and member.status.position,
                "is_catching_up": member.name in behind,
                "status": member.status,
            }
            for member in members
            if (seen := self._seen.get(member.run))
        ]

    def take_trace(self, trace: Trace) -> None:
        if (member := self.fleet.of_run(trace.run)) and (waterfall := self._waterfalls.get(member.title)):
            waterfall.rows.append((time.time_ns() // 1000, trace))

    def spectrum(self, title: str, after: int) -> dict[str, object] | None:
        """The latest trace, and the rows since the one with that number. Asking keeps the sensor sending them."""
        if (member := self.fleet.members.get(title)) is None:
            return None
        waterfall, seen = self._waterfalls.setdefault(title, _Waterfall()), self._seen.get(member.run)
        again_s = traces.WATCH_S / 3 if waterfall.rows else 1.0
        if seen and seen.source and time.monotonic() - waterfall.asked_at > again_s:
            waterfall.asked_at = time.monotonic()
            seen.source.request(member.name, Watch())
        if not (rows := [row for row in waterfall.rows.copy() if row[0] > after]):
            return {"after": after, "rows": []}
        number, latest = rows[-1]
        grid = (latest.low_hz, latest.high_hz, len(latest.peak))
        peaks = [each.peak for _, each in rows if (each.low_hz, each.high_hz, len(each.peak)) == grid]
        return {
            "after": number,
            "low_hz": latest.low_hz,
            "high_hz": latest.high_hz,
            "tuned": latest.tuned,
            "rows": [base64.b64encode(peak).decode() for peak in peaks],
            "mean": unpack_trace(latest.mean).astype(float).round(1).tolist(),
            "floor": unpack_trace(latest.floor).astype(float).round(1).tolist(),
        }

    def _note(self, message: Message, source: Source | None, at: float) -> Member | None:
        if (member := self.fleet.take(message)) is None:
            return None
        seen = self._seen.get(member.run) or self._seen.setdefault(member.run, _Seen(at))
        seen.heard_at, seen.source, seen.is_saved = at, source, False
        if isinstance(message, Status):
            state = (message.state == "ended", *(alert.id for alert in message.open_alerts))
            if state != seen.state:
                seen.state = state
                self.unreconciled.add(member.name)
        return member
