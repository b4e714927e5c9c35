"""Turns the messages that arrive into the history's records."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from monitor.hub.intake import UNREADABLE, Arrival, Source, read_ledger, read_message
from monitor.hub.sensors import Sensors
from monitor.schema.messages import Alert, Emission, Message, Status
from monitor.store import records, stored
from monitor.store.database import Connection
from monitor.store.inserting import insert_records, insert_runs, remove_outdated
from monitor.store.records import Record, Run
from monitor.transport import ledger
from monitor.transport.ledger import Ledger

ON_AIR_FIRST_S, ON_AIR_AGAIN_S = 1.0, 20.0
"""An emission that goes on is stored once it has lasted so long, and again each time that it lasts so much more."""

_MOST_RUNS, _MOST_ON_AIR = 20_000, 50_000


@dataclass
class Round:
    """What one transaction files."""

    records: list[Record] = field(default_factory=list)
    alerts: list[tuple[Run, Alert, str]] = field(default_factory=list)
    ledgers: list[tuple[Ledger, Source]] = field(default_factory=list)
    outdated: set[str] = field(default_factory=set)
    unreadable: int = 0


class Recorder:
    def __init__(self, sensors: Sensors) -> None:
        self._sensors = sensors
        self._runs: dict[tuple[str, str], Run] = {}
        # The latest message of each open emission, and its `stop_s` when it was last stored.
        self._on_air: dict[tuple[str, int], tuple[Emission, float | None]] = {}

    def read(self, connection: Connection, arrivals: Sequence[Arrival], is_leader: bool) -> Round:
        found = Round()
        for arrival in arrivals:
            try:
                if arrival.type == ledger.TOPIC:
                    self._take_ledger(connection, found, arrival, is_leader)
                else:
                    message, body = read_message(arrival.payload)
                    self.add(connection, found, message, body)
                    if not isinstance(message, Status):
                        self._sensors.hear(message, arrival)
            except UNREADABLE:
                found.unreadable += 1
        return found

    def add(self, connection: Connection, found: Round, message: Message, body: str) -> None:
        """Raises one of `UNREADABLE` for a time that cannot be stored."""
        if isinstance(message, Status):
            return
        run = self.run_of(connection, message)
        if isinstance(message, Alert):
            about = self._on_air.get((message.run, message.emission or -1))
            record = records.of_alert(run, message, about[0] if about else self._sensors.span_hz(run.id), body)
        elif self._is_to_store(found, message):
            record = records.of_emission(run, message, body)
        else:
            return
        if not stored.are_dates(record.start_at, record.stop_at):
            raise ValueError("not a date")
        found.records.append(record)
        if isinstance(message, Alert):
            found.alerts.append((run, message, body))

    def store(self, connection: Connection, found: Round) -> int:
        """Gives the number of records that were new."""
        insert_runs(connection, {record.run for record in found.records})
        # The readers are quickest on stretches of one run. The sort is stable.
        count = insert_records(connection, sorted(found.records, key=lambda record: record.run.id))
        remove_outdated(connection, found.outdated)
        return count

    def run_of(self, connection: Connection, message: Message) -> Run:
        """Until a ledger describes it, a run has no source, and one with no date began when it was first heard."""
        if run := self._runs.get((message.run, message.sensor)):
            return run
        statement = f"SELECT {stored.RUN_COLUMNS} FROM runs WHERE run = ? AND sensor = ?"
        row = connection.execute(statement, (message.run, message.sensor)).fetchone()
        sent_at = datetime.fromisoformat(message.time).timestamp() if message.time else time.time()
        if not (
            run := stored.parse_run(row or (message.run, message.sensor, "", sent_at - message.stream_s, message.time))
        ):
            raise ValueError("not a date")
        return self._remember(run)

    def forget_runs(self) -> None:
        """After a failure, the store may not have what was remembered of them."""
        self._runs.clear()

    def _take_ledger(self, connection: Connection, found: Round, arrival: Arrival, is_leader: bool) -> None:
        stretch, runs = read_ledger(arrival.payload)
        for entry, run in zip(stretch.entries, runs, strict=True):
            if self._runs.get((run.id, run.sensor)) != run:
                connection.execute(
                    "INSERT INTO runs VALUES (?, ?, ?, ?, ?) ON CONFLICT (run) DO UPDATE"
                    " SET source = excluded.source, epoch_s = excluded.epoch_s, dated = excluded.dated",
                    (run.id, run.sensor, run.source, run.epoch_s, run.dated),
                )
                self._remember(run)
            if is_leader or not stretch.origin:
                self._take_contents(connection, found, entry, run)
        if is_leader and stretch.origin:
            found.ledgers.append((stretch, arrival.source))

    def _take_contents(self, connection: Connection, found: Round, entry: ledger.Entry, run: Run) -> None:
        for payload in entry.messages:
            try:
                self.add(connection, found, *read_message(bytes(payload)))
            except UNREADABLE:
                found.unreadable += 1
        for body in entry.periods:
            if period := stored.parse_body(run, "occupancy", body):
                record = records.of_occupancy(run, period.occupancy())
                found.records.append(record._replace(body=body, seq=records.period_seq(body)))
            else:
                found.unreadable += 1

    def _is_to_store(self, found: Round, emission: Emission) -> bool:
        key = (emission.run, emission.id)
        _, stored_s = self._on_air.pop(key, (None, None))
        due_s = emission.start_s + ON_AIR_FIRST_S if stored_s is None else stored_s + ON_AIR_AGAIN_S
        is_due = emission.state == "end" or emission.stop_s >= due_s
        if is_due and stored_s is not None:
            found.outdated.add(emission.run)
        if emission.state != "end":
            self._on_air[key] = emission, emission.stop_s if is_due else stored_s
            if len(self._on_air) > _MOST_ON_AIR:
                del self._on_air[next(iter(self._on_air))]
        return is_due

    def _remember(self, run: Run) -> Run:
        if len(self._runs) >= _MOST_RUNS:
            self._runs.clear()
        self._runs[run.id, run.sensor] = run
        return run
