"""The hub's work on its store, one transaction for each round."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from monitor.core.stream import timestamp
from monitor.hub import incidents
from monitor.hub.intake import UNREADABLE, Arrival
from monitor.hub.ledgers import Ledgers
from monitor.hub.recording import Recorder, Round
from monitor.hub.sensors import Sensors
from monitor.hub.tables import HubStore
from monitor.schema import messages
from monitor.schema.messages import Alert
from monitor.store.database import Connection

STALE_S = 86400.0
"""No one is told of an older alert from a run that is over, as when a sensor first sends its whole history."""

_SAVE_S = 5.0


class Filer:
    """`stored` counts the records that were new, and `unreadable` the messages that were left out."""

    def __init__(self, store: HubStore, sensors: Sensors) -> None:
        self.stored = self.unreadable = 0
        self.ledgers = Ledgers()
        self._store, self._sensors, self._recorder = store, sensors, Recorder(sensors)
        self._saved_at, self._has_led, self._silences_differ = -math.inf, False, True
        with store.transaction() as connection:
            sensors.load(connection, list(incidents.standing_silences(connection).values()))

    def file(self, arrivals: Sequence[Arrival], *, is_last: bool = False) -> list[Alert]:
        """Gives the alerts that people should be told of. If it fails, the same arrivals can be given again."""
        sensors, leads = self._sensors, self._store.is_leader
        self._silences_differ |= bool(sensors.fleet.check())
        if leads and not self._has_led:
            sensors.unreconciled.update(member.name for member in sensors.fleet.members.values())
            self._silences_differ = True
        self._has_led = leads
        must_save = is_last or time.monotonic() - self._saved_at >= _SAVE_S
        news = []
        if arrivals or must_save or sensors.unreconciled or self._silences_differ or self.ledgers.are_waiting:
            try:
                with self._store.transaction() as connection:
                    found = self._recorder.read(connection, arrivals, leads)
                    news = self._file_alerts(connection, found, leads)
                    stored = self._recorder.store(connection, found)
                    self.ledgers.settle(connection, found.ledgers)
                    if leads and must_save:
                        sensors.save(connection)
            except BaseException:
                self._recorder.forget_runs()
                raise
            self.stored, self.unreadable = self.stored + stored, self.unreadable + found.unreadable
            self._silences_differ = False
            sensors.unreconciled.clear()
        if must_save:
            self._saved_at = time.monotonic()
            sensors.forget_old()
        return news

    def _file_alerts(self, connection: Connection, found: Round, leads: bool) -> list[Alert]:
        sensors, news = self._sensors, []
        sensors.unreconciled.update(alert.sensor for _, alert, _ in found.alerts)
        if sensors.unreconciled or self._silences_differ:
            self._store.lock_alerts(connection)
        if leads and self._silences_differ:
            for alert in self._changed_silences(connection):
                self._recorder.add(connection, found, alert, messages.encode(alert).decode())
        for run, alert, body in found.alerts:
            told = incidents.file_alert(connection, run, alert, body)
            if told and (sensors.fleet.of_run(run.id) or time.time() - run.sent_at(alert) < STALE_S):
                news.append(told)
        for member in sensors.fleet.members.values():
            if member.name in sensors.unreconciled and member.status:
                with suppress(*UNREADABLE):
                    run = self._recorder.run_of(connection, member.status)
                    news += incidents.reconcile(connection, run, member.status, sensors.ended_at)
        return news

    def _changed_silences(self, connection: Connection) -> list[Alert]:
        """The table is compared with the fleet, since an earlier hub or another leader may have raised one."""
        filed, now = incidents.standing_silences(connection), time.time()
        standing = {each.silence.run: each.silence for each in self._sensors.fleet.members.values() if each.silence}
        return [alert for run, alert in standing.items() if run not in filed] + [
            msgspec.structs.replace(alert, state="cleared", seq=round(now * 1e3), time=timestamp(now, 0.0))
            for run, alert in filed.items()
            if run not in standing
        ]
