"""The ZeroMQ socket that a run's messages and frames leave by."""

import errno
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import zmq

from monitor.core.errors import InputError
from monitor.schema import frames, messages
from monitor.schema.messages import Message
from monitor.schema.settings import DEFAULT_ENDPOINT

QUEUE_LIMIT = 4000
"""For each subscriber. Beyond it ZeroMQ drops the newest, which the subscriber counts from the holes in `seq`."""

_SETTLE_S = 0.25
_LINGER_MS = 2000
_LONGEST_SUBSCRIPTION = 1024


class Publisher:
    def __init__(self, endpoints: Sequence[str]) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.sndhwm = QUEUE_LIMIT
        self._socket.maxmsgsize = _LONGEST_SUBSCRIPTION
        self._subscriptions: set[bytes] = set()
        self.endpoints: list[str] = []
        for endpoint in endpoints:
            try:
                _refuse_to_replace_a_file(endpoint)
                self._socket.bind(endpoint)
            except zmq.ZMQError as error:
                self.close()
                raise InputError(_explain(endpoint, error)) from None
            self.endpoints.append(self._socket.getsockopt_string(zmq.LAST_ENDPOINT))

    def send(self, message: Message) -> None:
        self._socket.send_multipart([messages.topic(message).encode(), messages.encode(message)])

    def send_frame(self, frame: frames.Frame) -> None:
        self._socket.send_multipart([frames.TOPIC.encode(), frames.encode(frame)])

    def wants_frames(self) -> bool:
        self._read_subscriptions(0)
        return any(frames.TOPIC.encode().startswith(prefix) for prefix in self._subscriptions)

    def wait_for_subscriber(self, stopped: Callable[[], bool]) -> None:
        while not self._subscriptions and not stopped():
            self._read_subscriptions(100)
        # A subscriber's topics arrive one at a time, and nothing says which is its last.
        time.sleep(_SETTLE_S)

    def close(self) -> None:
        """Gives what is queued two seconds to leave."""
        self._context.destroy(linger=_LINGER_MS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _read_subscriptions(self, timeout_ms: int) -> None:
        while self._socket.poll(timeout_ms):
            event = self._socket.recv()
            if event[:1] == b"\x01":
                self._subscriptions.add(event[1:])
            elif event[:1] == b"\x00":
                self._subscriptions.discard(event[1:])
            timeout_ms = 0


def _refuse_to_replace_a_file(endpoint: str) -> None:
    """ZeroMQ deletes whatever is at an `ipc://` path before it binds there."""
    path = Path(endpoint.removeprefix("ipc://"))
    if endpoint.startswith("ipc://") and path.exists() and not path.is_socket():
        raise zmq.ZMQError(errno.EEXIST)


def _explain(endpoint: str, error: zmq.ZMQError) -> str:
    if error.errno == errno.EADDRINUSE:
        return (
            f"{endpoint} is already in use, perhaps by another bandwatch. "
            "Stop that program, or choose another port with --publish tcp://127.0.0.1:PORT."
        )
    return (
        f"Cannot publish on {endpoint}: {zmq.strerror(error.errno or 0)}. "
        f"Give --publish an address of this machine, such as {DEFAULT_ENDPOINT}."
    )
