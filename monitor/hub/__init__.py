"""Collects many sensors into one store, and serves a page about them. It imports no torch, numba or Qt to start.

sources -> intake -> recording (records), incidents (alerts), ledgers (what is missing) -> tables <- searches <- web
"""

import logging
import socket
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from monitor.core.errors import InputError
from monitor.core.stream import timestamp
from monitor.core.text import printable
from monitor.hub.api import Api
from monitor.hub.filing import Filer
from monitor.hub.intake import UNREADABLE, Arrival, Inbox
from monitor.hub.sensors import Sensors
from monitor.hub.sources import open_source
from monitor.hub.tables import HubStore
from monitor.hub.web import WebServer
from monitor.notify import Notifier
from monitor.schema.messages import Alert, AlertState
from monitor.schema.settings import HubSettings, Notify, Storage
from monitor.store import History
from monitor.store.filters import KINDS

ROUND_S = 0.1
"""What arrives in so long is stored in one transaction. An alert begins the next at once."""
RETRY_S = 1.0

_ROUND_BYTES = 2 << 20
_MANY = 1000
_MEET_S = 1.0
_CLOSE_S = 5.0
# A shorter failure, such as a restart of the database, wakes no one.
_TELL_AFTER_S = 10.0

logger = logging.getLogger(__name__)


class Hub:
    """Call `step` until it is time to stop. `on_alert` gets what the notification services get.

    Attributes:
        problem: Why the store fails. Messages wait in memory meanwhile.
    """

    def __init__(
        self,
        settings: HubSettings,
        folder: Path,
        storage: Storage | None = None,
        notify: Sequence[Notify] = (),
        on_alert: Callable[[Alert], None] = lambda alert: None,
    ) -> None:
        if settings.keep_days and not settings.database:
            raise InputError("--keep-days is for PostgreSQL. For a data folder, set history_mb under [storage].")
        self.problem: str | None = None
        self._on_alert, self._inbox, self._sensors = on_alert, Inbox(), Sensors(settings.silent_s)
        self._held: list[Arrival] = []
        self._met_at, self._failed_at = time.monotonic(), 0.0
        self._trouble: Alert | None = None
        with ExitStack() as stack:
            self._notifier = stack.enter_context(Notifier(notify))
            self.web = WebServer(settings.bind, settings.port, settings.token)
            stack.callback(self.web.close)
            self.sources = []
            for address in dict.fromkeys(settings.sources):
                self.sources.append(open_source(address, self._inbox, self._sensors.take_trace))
                stack.callback(self.sources[-1].close)
            self.store = HubStore(folder, settings.database, storage or Storage(), settings.keep_days)
            stack.callback(self.store.close)
            self._filer = Filer(self.store, self._sensors)
            for source in self.sources:
                source.start(f"{self.store.id} {socket.gethostname()} {self.web.port}", self._group)
            api = Api(self._sensors, self._filer.ledgers.behind, self.describe)
            self.web.start(api, lambda: History(folder, settings.database))
            self._stack = stack.pop_all()

    def step(self) -> None:
        """Takes up to a round's time if little has come."""
        began = time.monotonic()
        if self._store_round() and len(self._inbox.others) > _MANY:
            return
        if self.problem:
            time.sleep(RETRY_S)
        else:
            self._inbox.has_alert.wait(began + ROUND_S - time.monotonic())

    def describe(self) -> dict[str, object]:
        return {
            "store": self.store.name,
            "problem": self.problem,
            "kinds": KINDS,
            "hubs": self.store.hubs,
            "sources": [source.describe() for source in self.sources],
            "stored": self._filer.stored,
            "waiting": len(self._inbox.others) + len(self._inbox.alerts) + len(self._held),
            "dropped": self._inbox.dropped,
            "unreadable": self._inbox.unreadable + self._filer.unreadable,
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *rest: object) -> None:
        """What has arrived is still stored."""
        with self._stack:
            for source in self.sources:
                source.close()
            deadline = time.monotonic() + _CLOSE_S
            while not error_type and self._store_round(is_last=True) and len(self._inbox.others):
                if time.monotonic() > deadline:
                    break

    @property
    def _group(self) -> str | None:
        return f"bandwatch-{self.store.id}" if self.store.hubs > 1 else None

    def _store_round(self, *, is_last: bool = False) -> bool:
        inbox = self._inbox
        inbox.has_alert.clear()
        # Taken first, so that no status in this round knows less than an alert in it does.
        self._held = self._held or inbox.alerts.take() + inbox.others.take(_ROUND_BYTES)
        for arrival in inbox.statuses.take():
            try:
                self._sensors.take_status(arrival)
            except UNREADABLE:
                inbox.unreadable += 1
        try:
            if time.monotonic() - self._met_at >= _MEET_S:
                self._met_at = time.monotonic()
                self.store.meet_others()
                for source in self.sources:
                    source.share(self._group)
            news = self._filer.file(self._held, is_last=is_last)
            self._held = []
            for alert in news:
                self._tell(alert)
            self.store.tidy()
        except (sqlite3.Error, OSError) as error:
            self._note_failure(error)
            return False
        self._note_success()
        return True

    def _note_failure(self, error: Exception) -> None:
        now = time.time()
        if isinstance(error, sqlite3.DataError):
            # Trying the same again would stop everything for good.
            self._inbox.unreadable, self._held = self._inbox.unreadable + len(self._held), []
        if self.problem is None:
            self.problem, self._failed_at = printable(f"Cannot store in {self.store.name}: {error}."), now
            logger.warning("%s It is tried again each second.", self.problem)
        elif self._trouble is None and now - self._failed_at >= _TELL_AFTER_S:
            self._trouble = self._storage_alert(
                f"{self.problem} Sensors' alerts are not passed on meanwhile.", "raised"
            )
            self._tell(self._trouble)

    def _note_success(self) -> None:
        if self.problem:
            logger.warning("Storing in %s has resumed.", self.store.name)
        if self._trouble:
            self._tell(self._storage_alert(self._trouble.message, "cleared"))
        self.problem = self._trouble = None

    def _storage_alert(self, text: str, state: AlertState) -> Alert:
        envelope: dict[str, Any] = {"sensor": "hub", "run": self.store.id, "seq": 0, "stream_s": 0.0}
        time_text = timestamp(time.time(), 0.0)
        return Alert(**envelope, time=time_text, id=0, kind="storage", state=state, emission=None, message=text)

    def _tell(self, alert: Alert) -> None:
        self._notifier.take(alert)
        self._on_alert(alert)
