"""Where a hub's messages come from. Each source has a thread of its own, which only queues them."""

import hashlib
import math
import threading
import time
from collections.abc import Callable

import msgspec

from monitor.core.errors import InputError
from monitor.hub.intake import UNREADABLE, Arrival, Inbox
from monitor.schema import messages
from monitor.schema.frames import Frame
from monitor.transport import ledger, traces
from monitor.transport.ledger import Request, Watch
from monitor.transport.mqtt import ROOT, Link, parse_broker, topic_of
from monitor.transport.subscriber import Subscriber
from monitor.transport.traces import Trace, Tracer

_POLL_S = 0.1


class MqttSource:
    """It has two connections, so that alerts and statuses never wait at the broker behind emissions.

    The broker is asked to keep messages while the hub is away. Where hubs share the emissions it is not asked to keep
    those, since it would go on setting a share aside for a hub that has gone.
    """

    def __init__(self, url: str, inbox: Inbox, on_trace: Callable[[Trace], None]) -> None:
        self._broker, self._inbox, self._on_trace = parse_broker(url), inbox, on_trace
        self.name = self._broker.name
        self._group: str | None = None
        self._urgent = Link(self._broker, self._subscribe_urgent, self._take, takes_floods=True)
        self._bulk = Link(self._broker, self._subscribe_bulk, self._take, takes_floods=True, is_quiet=True)

    def start(self, identity: str, group: str | None) -> None:
        self._group, self._urgent.keeps_session, self._bulk.keeps_session = group, True, group is None
        for number, link in enumerate((self._bulk, self._urgent)):
            link.start(f"bandwatch-{hashlib.sha256(identity.encode()).hexdigest()[:12]}{number}")

    def share(self, group: str | None) -> None:
        if group != self._group:
            self._group, self._bulk.keeps_session = group, group is None
            self._bulk.reconnect()

    def request(self, sensor: str, request: Request) -> None:
        self._urgent.publish(topic_of(sensor, ledger.REQUEST_TOPIC), msgspec.json.encode(request))

    def describe(self) -> dict[str, object]:
        problems = [link.problem or "connecting" for link in (self._urgent, self._bulk) if not link.is_subscribed]
        return {"name": self.name, "problem": next(iter(problems), None), "missed": 0}

    def close(self) -> None:
        self._urgent.close()
        self._bulk.close()

    def _subscribe_urgent(self) -> None:
        self._urgent.subscribe([(f"{ROOT}/+/{each}", 1) for each in ("status", "alert", traces.TOPIC)])

    def _subscribe_bulk(self) -> None:
        share = f"$share/{self._group}/" if self._group else ""
        self._bulk.subscribe([(f"{ROOT}/+/{ledger.TOPIC}", 1), (f"{share}{ROOT}/+/emission", 1)])

    def _take(self, topic: str, payload: bytes, is_retained: bool) -> None:
        message_type = topic.rpartition("/")[2]
        if message_type == traces.TOPIC:
            try:
                self._on_trace(msgspec.json.decode(payload, type=Trace))
            except UNREADABLE:
                self._inbox.unreadable += 1
        # An empty payload is how a retained message is removed.
        elif payload:
            self._inbox.put(Arrival(message_type, payload, self, is_retained))


class ZeroMqSource:
    """One sensor. Its socket takes no requests, so what is missed stays missed, and is counted."""

    def __init__(self, endpoint: str, inbox: Inbox, on_trace: Callable[[Trace], None]) -> None:
        self.name, self._inbox, self._on_trace = endpoint, inbox, on_trace
        self._subscriber = Subscriber([endpoint], on_ledger=lambda body: inbox.put(Arrival(ledger.TOPIC, body, self)))
        self._missed, self._is_heard, self._watched_at = 0, False, -math.inf
        self._closing = False
        self._thread = threading.Thread(target=self._receive_all, name="zeromq", daemon=True)

    def start(self, identity: str, group: str | None) -> None:
        self._thread.start()

    def share(self, group: str | None) -> None:
        """Each hub has endpoints of its own."""

    def request(self, sensor: str, request: Request) -> None:
        if isinstance(request, Watch):
            self._watched_at = time.monotonic()

    def describe(self) -> dict[str, object]:
        problem = None if self._is_heard else "nothing has come from it yet"
        return {"name": self.name, "problem": problem, "missed": self._missed}

    def close(self) -> None:
        self._closing = True
        if self._thread.is_alive():
            self._thread.join()
        self._subscriber.close()

    def _receive_all(self) -> None:
        subscriber, tracer = self._subscriber, Tracer()
        while not self._closing:
            subscriber.want_frames(time.monotonic() - self._watched_at < traces.WATCH_S)
            received = subscriber.receive(_POLL_S)
            if subscriber.unreadable:
                self._inbox.unreadable, subscriber.unreadable = self._inbox.unreadable + subscriber.unreadable, 0
            if isinstance(received, Frame):
                try:
                    if trace := tracer.add(received):
                        self._on_trace(trace)
                except (*UNREADABLE, ArithmeticError):
                    self._inbox.unreadable += 1
            elif received:
                self._missed, self._is_heard = self._missed + received.missed, True
                self._inbox.put(Arrival(messages.topic(received.message), received.payload, self))


def open_source(address: str, inbox: Inbox, on_trace: Callable[[Trace], None]) -> MqttSource | ZeroMqSource:
    if address.startswith(("mqtt://", "mqtts://")):
        return MqttSource(address, inbox, on_trace)
    if address.startswith(("tcp://", "ipc://")) and "@" not in address.removeprefix("ipc://@"):
        return ZeroMqSource(address, inbox, on_trace)
    raise InputError("A hub's SOURCE is a broker, like mqtt://HOST:1883, or a sensor, like tcp://HOST:5580.")
