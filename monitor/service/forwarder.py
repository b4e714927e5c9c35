"""Publishes a sensor's messages to an MQTT broker, and sends on from the history what the broker has missed."""

import logging
import math
import threading
import time
import uuid
from collections import deque
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec

from monitor.core.errors import InputError
from monitor.schema import messages
from monitor.schema.frames import Frame
from monitor.schema.messages import SCHEMA, Message, Status, is_stored
from monitor.service.forwarding_history import Progress, entries_of
from monitor.store.stored import Stored
from monitor.transport import home_assistant, ledger, traces
from monitor.transport.ledger import Ledger, Mark, Resend
from monitor.transport.mqtt import Broker, Link, topic_of

if TYPE_CHECKING:
    from paho.mqtt.client import MQTTMessageInfo

QUEUE_LIMIT = 10_000
"""Messages that wait for the forwarder's thread. Beyond it the oldest goes, and is sent on later if it is stored."""
LEDGER_S = 2.0

_SAVE_S = 5.0
_PRESENCE_S = 30.0
_CLOSE_S = 5.0
_POLL_S = 0.02
# The thread shares the interpreter with the engine, so a backlog leaves at no more than 2,000 records a second.
_RECORD_S = 0.0005
_MOST_PAGES_UNACKNOWLEDGED = 4
_MOST_REMEMBERED = 200_000

logger = logging.getLogger(__name__)


class Forwarder:
    """The engine's thread calls `send`, `send_frame` and `wants_frames`, which never wait.

    Each message goes out at once if there is a connection. The history is read behind that: each stretch of it is
    announced in a ledger, and those of its messages that have not gone out on this connection follow.
    """

    def __init__(self, broker: Broker, sensor: str, folder: Path | None) -> None:
        self._sensor = sensor
        self._progress = Progress(folder, sensor, broker.name) if folder else None
        self._live: deque[Message | traces.Trace] = deque(maxlen=QUEUE_LIMIT)
        self._requests: deque[Resend] = deque(maxlen=16)
        self._tracer, self._watched_at = traces.Tracer(), -math.inf
        self._latest: Message | None = None
        self._status: Status | None = None
        self._connection = 0
        self._sent: set[tuple[str, int]] = set()
        self._announced, self._has_more, self._problem = Mark(), False, ""
        self._unacknowledged: deque[tuple[MQTTMessageInfo, Mark]] = deque()
        self._ledger_at = self._present_at = self._saved_at = self._asked_at = -math.inf
        self._wake, self._closing_at = threading.Event(), math.inf
        will = (self._topic(home_assistant.PRESENCE), self._presence("lost"))
        self._link = Link(broker, self._wake.set, self._take_request, will=will)
        self._thread = threading.Thread(target=self._forward_all, name="forwarder", daemon=True)
        self._link.start(f"bandwatch-{uuid.uuid4().hex[:12]}")
        self._thread.start()

    def send(self, message: Message) -> None:
        self._live.append(message)
        self._wake.set()

    def wants_frames(self) -> bool:
        return time.monotonic() - self._watched_at < traces.WATCH_S

    def send_frame(self, frame: Frame) -> None:
        if self.wants_frames() and (trace := self._tracer.add(frame)):
            self._live.append(trace)
            self._wake.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """A broker that is there gets a few seconds to take the rest."""
        self._closing_at = time.monotonic()
        self._wake.set()
        self._thread.join(_CLOSE_S + 2)
        self._link.close()

    def _forward_all(self) -> None:
        while True:
            self._wake.clear()
            now = time.monotonic()
            is_last = now >= self._closing_at
            if (connection := self._link.connection) != self._connection:
                self._begin(connection)
            self._send_live()
            if connection and (progress := self._progress):
                self._note_acknowledged(progress, now)
                self._send_from_history(progress, now)
            if connection and now - self._present_at >= _PRESENCE_S:
                # The will of an earlier connection may come after this one has begun.
                self._say_presence("online")
            is_busy = connection and (self._has_more or self._unacknowledged or now - self._asked_at < 1.0)
            if is_last and (not is_busy or now - self._closing_at > _CLOSE_S):
                break
            self._wake.wait(_POLL_S if is_busy else LEDGER_S / 4)
        if self._progress:
            self._progress.save()
        if info := self._say_presence("offline"):
            with suppress(RuntimeError):
                info.wait_for_publish(1.0)

    def _begin(self, connection: int) -> None:
        """What the last connection left unacknowledged counts as not sent."""
        self._connection, self._ledger_at = connection, -math.inf
        self._sent.clear()
        self._unacknowledged.clear()
        self._announced = self._progress.through if self._progress else Mark()
        if connection:
            self._link.subscribe([(self._topic(ledger.REQUEST_TOPIC), 0)])
            self._say_presence("online")
            if prefix := self._link.broker.discovery:
                for topic, config in home_assistant.discovery(prefix, self._sensor):
                    self._link.publish(topic, config, retain=True)
            if self._status:
                self._publish("status", messages.encode(self._status), retain=True)

    def _send_live(self) -> None:
        for _ in range(len(self._live)):
            message = self._live.popleft()
            if isinstance(message, traces.Trace):
                self._publish(traces.TOPIC, msgspec.json.encode(message))
                continue
            self._latest, is_status = message, isinstance(message, Status)
            if isinstance(message, Status):
                self._status = message
            if not self._connection:
                continue
            must_arrive = is_stored(message) or (isinstance(message, Status) and message.state == "ended")
            info = self._publish(messages.topic(message), messages.encode(message), must_arrive, is_status)
            if info and must_arrive and self._progress and len(self._sent) < _MOST_REMEMBERED:
                self._sent.add((message.run, message.seq))

    def _send_from_history(self, progress: Progress, now: float) -> None:
        is_due = now >= self._ledger_at or self._ledger_at - LEDGER_S < self._closing_at <= now
        try:
            self._answer(progress)
            if is_due and len(self._unacknowledged) < _MOST_PAGES_UNACKNOWLEDGED:
                self._ledger_at = now + LEDGER_S
                self._has_more = self._announce(progress)
        except InputError as error:
            if str(error) != self._problem:
                self._problem = str(error)
                logger.warning("Only new messages go to the broker. %s", error)

    def _announce(self, progress: Progress) -> bool:
        """Sends the next ledger. True if more records wait."""
        page, has_more = progress.page(self._announced)
        page = list(takewhile(lambda each: not self._is_yet_to_come(each[1]), page))
        through, resent = page[-1][0] if page else self._announced, 0
        entries = entries_of((stored for _, stored in page), with_messages=False)
        info = self._send_ledger(bool(page), after=self._announced, through=through, entries=entries)
        for _, stored in page:
            if stored.type == "occupancy":
                continue
            if (key := (stored.run.id, stored.message().seq)) in self._sent:
                self._sent.remove(key)
            elif info:
                info, resent = self._publish(stored.type, stored.body, True), resent + 1
        if info and page:
            self._announced = through
            # A broker acknowledges in order, so the last message stands for all before it.
            self._unacknowledged.append((info, through))
            if has_more:
                self._ledger_at = time.monotonic() + resent * _RECORD_S
        return has_more

    def _is_yet_to_come(self, stored: Stored) -> bool:
        """A message is stored a moment before the engine's thread hands it over."""
        latest = self._latest
        if latest is None or latest.run != stored.run.id or stored.type == "occupancy":
            return False
        return stored.message().seq > latest.seq

    def _note_acknowledged(self, progress: Progress, now: float) -> None:
        with suppress(RuntimeError):
            while self._unacknowledged and self._unacknowledged[0][0].is_published():
                progress.through = self._unacknowledged.popleft()[1]
        if now - self._saved_at >= _SAVE_S:
            self._saved_at = now
            progress.save()

    def _answer(self, progress: Progress) -> None:
        """The last answer ends where the next ledger begins."""
        while self._requests:
            if (request := self._requests.popleft()).origin == progress.origin:
                page, has_more = progress.page(request.after, self._announced)
                has_more, self._asked_at = has_more and bool(page), time.monotonic()
                self._send_ledger(
                    False,
                    after=request.after,
                    through=page[-1][0] if has_more else self._announced,
                    entries=entries_of((stored for _, stored in page), with_messages=True),
                    is_answer=True,
                    has_more=has_more,
                )
                time.sleep(len(page) * _RECORD_S / 10)

    def _take_request(self, topic: str, payload: bytes, is_retained: bool) -> None:
        try:
            request = msgspec.json.decode(payload[:4096], type=ledger.Request)
        except (msgspec.DecodeError, ValueError, RecursionError):
            return
        if not isinstance(request, Resend):
            self._watched_at = time.monotonic()
        elif 0 <= request.after.row < 1 << 63:
            self._requests.append(request)
            self._wake.set()

    def _send_ledger(self, must_arrive: bool, **fields: object) -> "MQTTMessageInfo | None":
        assert self._progress
        stretch = Ledger(sensor=self._sensor, origin=self._progress.origin, **fields)  # type: ignore[arg-type]
        return self._publish(ledger.TOPIC, msgspec.json.encode(stretch), must_arrive)

    def _say_presence(self, state: str) -> "MQTTMessageInfo | None":
        self._present_at = time.monotonic()
        return self._publish(home_assistant.PRESENCE, self._presence(state), True, True)

    def _presence(self, state: str) -> bytes:
        fields = {"type": home_assistant.PRESENCE, "schema": SCHEMA, "sensor": self._sensor, "state": state}
        return msgspec.json.encode(fields)

    def _publish(
        self, message_type: str, payload: bytes, must_arrive: bool = False, retain: bool = False
    ) -> "MQTTMessageInfo | None":
        """Nothing goes out on a connection that has not been begun, or its acknowledgement would vouch for too much."""
        if self._link.connection != self._connection:
            return None
        return self._link.publish(self._topic(message_type), payload, int(must_arrive), retain)

    def _topic(self, message_type: str) -> str:
        return topic_of(self._sensor, message_type)
