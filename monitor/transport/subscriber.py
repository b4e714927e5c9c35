"""Receives the messages of one or several sensors, and notices those that never came."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import msgspec
import zmq

from monitor.core.errors import InputError
from monitor.schema import frames, messages
from monitor.schema.messages import Message
from monitor.schema.settings import DEFAULT_ENDPOINT
from monitor.transport import ledger
from monitor.transport.publisher import QUEUE_LIMIT

_TOPICS = ("emission", "alert", "status")
_LONGEST_MESSAGE = 16 << 20
_RUNS_REMEMBERED = 1024


@dataclass(frozen=True)
class Received:
    """
    Attributes:
        payload: The JSON as it was sent, with any fields that this version does not know.
        missed: How many messages of this run were lost just before this one.
        joined: This is the first message seen of its run, so `seq` messages went before.
    """

    message: Message
    payload: bytes
    missed: int
    joined: bool


class Subscriber:
    """`unreadable` counts what arrived but was no bandwatch message; it is skipped, as is an unknown topic."""

    def __init__(
        self, endpoints: Sequence[str], *, with_frames: bool = False, on_ledger: Callable[[bytes], None] | None = None
    ) -> None:
        self.unreadable = 0
        self._on_ledger, self._has_frames = on_ledger, False
        self._next_seq: dict[tuple[str, str], int] = {}
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.SUB)
        self._socket.rcvhwm = QUEUE_LIMIT
        # A sensor that loses power never closes its connection; probes find that out, and ZeroMQ then reconnects.
        self._socket.tcp_keepalive = 1
        self._socket.tcp_keepalive_idle = self._socket.tcp_keepalive_intvl = 5
        for topic in (*_TOPICS, ledger.TOPIC) if on_ledger else _TOPICS:
            self._socket.subscribe(topic)
        self.want_frames(with_frames)
        for endpoint in dict.fromkeys(endpoints):
            try:
                self._socket.connect(endpoint)
            except zmq.ZMQError:
                self.close()
                raise InputError(f"{endpoint!r} is not a ZeroMQ endpoint. Write it like {DEFAULT_ENDPOINT}.") from None

    def want_frames(self, is_wanted: bool) -> None:
        """A sensor makes them only while someone wants them."""
        if is_wanted != self._has_frames:
            (self._socket.subscribe if is_wanted else self._socket.unsubscribe)(frames.TOPIC)
            self._has_frames = is_wanted

    def receive(self, timeout_s: float) -> Received | frames.Frame | None:
        """None where nothing readable came in time."""
        if not self._socket.poll(round(timeout_s * 1000)):
            return None
        first, *body = self._socket.recv_multipart()
        # A subscription also brings every topic that begins like it.
        if (topic := first.decode(errors="replace")) not in (*_TOPICS, frames.TOPIC, ledger.TOPIC):
            return None
        try:
            (payload,) = body
            # ZeroMQ's own limit would close the connection, and never open it again.
            if len(payload) > _LONGEST_MESSAGE:
                raise ValueError("too long")
            if topic == frames.TOPIC:
                return frames.decode(payload)
            if topic == ledger.TOPIC and self._on_ledger:
                self._on_ledger(payload)
                return None
            return self._place(messages.decode(payload), payload)
        except (msgspec.DecodeError, ValueError, RecursionError):
            self.unreadable += 1
            return None

    def close(self) -> None:
        self._context.destroy(linger=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _place(self, message: Message, payload: bytes) -> Received:
        run = (message.sensor, message.run)
        expected = self._next_seq.pop(run, None)
        self._next_seq[run] = message.seq + 1
        if len(self._next_seq) > _RUNS_REMEMBERED:
            del self._next_seq[next(iter(self._next_seq))]
        missed = 0 if expected is None else max(message.seq - expected, 0)
        return Received(message, payload, missed, joined=expected is None)
