"""What arrives at a hub: its queues, and the checks that make each message safe to store."""

import threading
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import msgspec

from monitor.schema import messages
from monitor.schema.messages import SCHEMA, Emission, Message, Status
from monitor.store.records import Run
from monitor.store.stored import are_dates
from monitor.transport.ledger import Ledger, Request
from monitor.transport.mqtt import LONGEST_PAYLOAD

MOST_BYTES = 64 << 20
"""Of each queue. What does not fit is dropped and counted. A sensor on MQTT is asked for it again."""
LONGEST_NAME = 256

UNREADABLE = (msgspec.DecodeError, ValueError, OverflowError, RecursionError)

_OVERHEAD_BYTES = 200
_ledgers = msgspec.json.Decoder(Ledger)


class Source(Protocol):
    def request(self, sensor: str, request: Request) -> None: ...


class Arrival(NamedTuple):
    type: str
    payload: bytes
    source: Source
    is_retained: bool = False


class Queue:
    def __init__(self) -> None:
        self.dropped = 0
        self._arrivals: deque[Arrival] = deque()
        self._bytes, self._lock = 0, threading.Lock()

    def __len__(self) -> int:
        return len(self._arrivals)

    def put(self, arrival: Arrival) -> None:
        with self._lock:
            if self._bytes >= MOST_BYTES:
                self.dropped += 1
            else:
                self._arrivals.append(arrival)
                self._bytes += len(arrival.payload) + _OVERHEAD_BYTES

    def take(self, most_bytes: int = MOST_BYTES) -> list[Arrival]:
        taken = []
        with self._lock:
            least_left = self._bytes - most_bytes
            while self._arrivals and self._bytes > least_left:
                taken.append(arrival := self._arrivals.popleft())
                self._bytes -= len(arrival.payload) + _OVERHEAD_BYTES
        return taken


class Inbox:
    """Statuses and alerts have queues of their own, so that they never wait behind emissions.

    Attributes:
        unreadable: Counts what was malformed, too long, or of a later schema.
        has_alert: Set when one arrives.
    """

    def __init__(self) -> None:
        self.statuses, self.alerts, self.others = Queue(), Queue(), Queue()
        self.unreadable = 0
        self.has_alert = threading.Event()

    @property
    def dropped(self) -> int:
        return self.alerts.dropped + self.others.dropped

    def put(self, arrival: Arrival) -> None:
        if len(arrival.payload) > LONGEST_PAYLOAD:
            self.unreadable += 1
        elif arrival.type == "alert":
            self.alerts.put(arrival)
            self.has_alert.set()
        else:
            (self.statuses if arrival.type == "status" else self.others).put(arrival)


def read_message(payload: bytes) -> tuple[Message, str]:
    """The message, and its JSON on one line. Raises one of `UNREADABLE`."""
    message, body = messages.decode(payload), payload.decode()
    names: list[str | None] = [message.sensor, message.run]
    numbers: list[int | None] = [message.seq]
    if isinstance(message, Emission):
        names += [message.group, message.protocol, message.emitter]
        names += [each.label for each in (message.waveform, message.jamming) if each]
        numbers.append(message.id)
    else:
        for alert in message.open_alerts if isinstance(message, Status) else (message,):
            names += [alert.kind, alert.label]
            numbers += [alert.id, alert.emission]
    _check(message.schema, names, numbers)
    return message, body.replace("\n", " ").replace("\r", " ").strip()


def read_ledger(payload: bytes) -> tuple[Ledger, list[Run]]:
    """The ledger, and the run of each of its entries. Raises one of `UNREADABLE`."""
    ledger = _ledgers.decode(payload)
    marks, entries = (ledger.after, ledger.through), ledger.entries
    names = [ledger.sensor, ledger.origin, *(each.run for each in marks), *(each.run for each in entries)]
    _check(ledger.schema, names, [*(each.row for each in marks), *(seq for each in entries for seq in each.seqs)])
    if not are_dates(*(each.epoch_s for each in entries)):
        raise ValueError("a run needs a date")
    return ledger, [
        Run(each.run, ledger.sensor, each.source.replace("\0", ""), each.epoch_s, each.dated) for each in entries
    ]


def _check(schema: int, names: Iterable[str | None], numbers: Iterable[int | None]) -> None:
    """PostgreSQL stores no NUL, and indexes no long text."""
    if schema != SCHEMA:
        raise ValueError("another schema")
    for name in names:
        if name and (len(name) > LONGEST_NAME or "\0" in name):
            raise ValueError("a name cannot be stored")
    for number in numbers:
        if number and not 0 <= number < 1 << 63:
            raise ValueError("a number cannot be stored")
