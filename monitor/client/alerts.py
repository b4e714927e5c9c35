"""The alerts of a run, and which of them the user has seen."""

from collections.abc import Iterable
from dataclasses import dataclass

from monitor.schema.messages import Alert, OpenAlert, gravity
from monitor.schema.settings import Band

LIMIT = 1000
"""Alerts kept. Those that have cleared go first, the least grave and then the oldest, and `forgotten` counts them."""


@dataclass
class Record:
    """`band_hz` is on the frequency axis: radio frequencies, or offsets where the tuning is unknown."""

    id: int
    kind: str
    raised_s: float
    emission: int | None
    message: str
    band_hz: Band | None = None
    standing: bool = True
    acknowledged: bool = False


class Alerts:
    """`raised` counts all that ever were; `revision` changes whenever anything does."""

    def __init__(self) -> None:
        self.records: dict[int, Record] = {}
        self.raised = 0
        self.forgotten = 0
        self.revision = 0

    def update(self, alert: Alert) -> None:
        record = self._record(alert, alert.stream_s)
        record.standing = alert.state == "raised"
        self.revision += 1

    def reconcile(self, standing: Iterable[OpenAlert]) -> None:
        """Catches up from a status, after joining late or missing messages."""
        ids = {self._record(alert, alert.raised_s).id for alert in standing}
        for record in self.records.values():
            if record.standing != (record.id in ids):
                record.standing = not record.standing
                self.revision += 1

    def acknowledge(self, records: Iterable[Record]) -> None:
        for record in records:
            record.acknowledged = True
        self.revision += 1

    def unacknowledged(self) -> list[Record]:
        """The most urgent first. One that came and went unseen still waits here."""
        return sorted(
            (record for record in self.records.values() if not record.acknowledged),
            key=lambda record: (not record.standing, -gravity(record.kind), -record.id),
        )

    def _record(self, alert: Alert | OpenAlert, raised_s: float) -> Record:
        if alert.id not in self.records:
            if len(self.records) >= LIMIT:
                del self.records[min(self.records.values(), key=_worth).id]
                self.forgotten += 1
            self.records[alert.id] = Record(
                alert.id, alert.kind, raised_s, alert.emission, alert.message, _band_hz(alert)
            )
            self.raised += 1
            self.revision += 1
        return self.records[alert.id]


def _band_hz(alert: Alert | OpenAlert) -> Band | None:
    middle_hz = alert.offset_hz if alert.center_hz is None else alert.center_hz
    if middle_hz is None or alert.bandwidth_hz is None:
        return None
    return middle_hz - alert.bandwidth_hz / 2, middle_hz + alert.bandwidth_hz / 2


def _worth(record: Record) -> tuple[bool, int, int]:
    return record.standing, gravity(record.kind), record.id
